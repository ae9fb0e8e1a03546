// The hole indexes decide only how fast a search is. A few nodes of a large cluster are searched on
// their timelines, and some more in an index of their own, so other nodes beside them must change
// no plan.
#include <algorithm>
#include <array>
#include <string>

#include "plan/planner.hpp"
#include "unit/cluster_builder.hpp"
#include "unit/dice.hpp"

using namespace dovetail;
using namespace dovetail::test;

namespace {

std::string random_job(Dice& dice, int nodes) {
  std::string job = "; -n" + std::to_string(dice.roll(1, dice.one_in(4) ? 30 : 5));
  job += dice.maybe(1, " -t", 1, dice.one_in(2) ? 4 : 140);
  job += dice.maybe(1, " --user=", 0, 3);
  job += dice.maybe(3, " --mem=", 0, 6, 100);
  job += dice.maybe(5, dice.one_in(2) ? " --gpus-per-node=" : " --shards=", 1, 2);
  job += dice.maybe(5, " --begin=", 1, 600);
  job += dice.maybe(8, " --ptile=", 2, 4);
  job += dice.maybe(10, " -w", 0, nodes - 1);
  for (const char* flag : {" --exclusive-user", " --cr-socket", " --contiguous", " --preempts",
                           " --switches=1 --switches-until=900"}) {
    job += dice.maybe(8, flag);
  }
  return job;
}

/// With times to the second, on both sides of the length up to which the index is exact.
Snapshot random_queue(Dice& dice, int nodes_of_each_kind) {
  std::string nodes;
  for (int kind = 0; kind < 2; ++kind) {
    nodes += " " + std::to_string(nodes_of_each_kind) + "x8,gpus=2,shards=40,sockets=2";
    nodes += dice.maybe(1, ",mem=", 6, 9, 100);
    nodes += dice.maybe(1, ",leaf=", 0, 2);
    nodes += dice.maybe(2, ",max-cpus=6");
    nodes += dice.maybe(2, ",busy=", 2, 8);
  }
  std::string script;
  for (int job = 0; job < 50; ++job) script += random_job(dice, 2 * nodes_of_each_kind);
  Snapshot snapshot = Cluster(nodes).load(script).snapshot;
  for_each_component(snapshot, [&](Component& job) { job.time_limit += dice.roll(0, 59); });
  for (RunningJob& job : snapshot.running) job.end += dice.roll(0, 600);
  return snapshot;
}

std::string planned(const Snapshot& snapshot) {
  std::string text;
  for (const Booking& booking :
       make_plan(snapshot, {.spare_nodes = 2, .first_bookings = 0}).bookings) {
    text += std::to_string(booking.job) + "@" + std::to_string(booking.time.start - kNow) + " " +
            describe(booking.layout) + "\n";
  }
  return text;
}

/// Every job keeps to one of many small switches, or to as few small blocks as it needs.
Snapshot queue_in_areas(Dice& dice, bool has_blocks) {
  Snapshot snapshot = random_queue(dice, 8);
  const int threads = dice.roll(1, 2);
  for (NodeIndex node = 0; node < snapshot.nodes.size(); ++node) {
    snapshot.nodes[node].threads_per_core = threads;
    snapshot.nodes[node].leaf_switch = static_cast<std::int32_t>(node / 4);
    snapshot.nodes[node].topology_block = static_cast<std::int32_t>(1 + node / 2);
  }
  for_each_component(snapshot, [&](Component& job) {
    job.max_switches = has_blocks ? 0 : 1;
    job.switches_until = kNever;
    if (has_blocks) snapshot.requests[job.request].block_sizes = {2, 8};
  });
  return snapshot;
}

Seconds last_jobs_start(const Snapshot& snapshot) {
  const Plan plan = make_plan(snapshot, {.spare_nodes = 2, .first_bookings = 0});
  const auto own = std::ranges::find(plan.bookings, snapshot.waiting.back().id, &Booking::job);
  return own != plan.bookings.end() ? own->time.start : kNever;
}

/// The search for one switch only guesses at the room on most, and that on given nodes does not.
std::string one_switch_trial(Dice& dice) {
  Snapshot snapshot = queue_in_areas(dice, false);
  // A rule gives way if no nodes at all can keep it, and so sooner on given ones.
  snapshot.partitions[0].rules.enabled = false;
  Component& job = snapshot.waiting.back().alternatives[0].components[0];
  Request& own = snapshot.requests.emplace_back(Request(snapshot.requests[job.request]));
  job.request = static_cast<std::uint32_t>(snapshot.requests.size() - 1);
  job.victim_set = -1;
  // Or it would take whole nodes where it fits on none.
  own.confined = true;
  own.required_nodes.clear();
  const Seconds on_any = last_jobs_start(snapshot);
  job.max_switches = 0;
  Seconds earliest = kNever;
  for (NodeIndex leaf = 0; leaf < 4; ++leaf) {
    own.excluded_nodes.clear();
    for (NodeIndex node = 0; node < snapshot.nodes.size(); ++node) {
      if (node / 4 != leaf) own.excluded_nodes.push_back(node);
    }
    earliest = std::min(earliest, last_jobs_start(snapshot));
  }
  return on_any == earliest ? "" : std::to_string(on_any - earliest) + " s late";
}

std::string trial(Snapshot snapshot) {
  const std::string alone = planned(snapshot);
  const std::array kinds{snapshot.nodes.front(), snapshot.nodes.back()};
  for (std::size_t added = 0; added < 700; ++added) snapshot.nodes.push_back(kinds.at(added % 2));
  if (alone.empty()) return "nothing is planned";
  const std::string beside = planned(snapshot);
  return alone == beside ? "" : "alone:\n" + alone + "beside other nodes:\n" + beside;
}

}  // namespace

TEST(an_index_finds_what_the_timelines_hold) {
  check_trials(150, [](Dice& dice) { return trial(random_queue(dice, 7)); });
}

TEST(an_index_misses_no_hole_where_all_jobs_are_long) {
  check_trials(100, [](Dice& dice) {
    Snapshot snapshot = random_queue(dice, 7);
    const Seconds shortest = dice.roll(10, 90) * kMinute;
    for_each_component(
        snapshot, [&](Component& job) { job.time_limit = std::max(job.time_limit, shortest); });
    return trial(snapshot);
  });
}

TEST(an_index_misses_no_hole_where_memory_is_more_than_it_counts_exactly) {
  check_trials(50, [](Dice& dice) {
    constexpr std::int32_t kFactor = 1001;
    Snapshot snapshot = random_queue(dice, 7);
    for (Node& node : snapshot.nodes) node.capacity.memory_mb *= kFactor;
    for (Request& request : snapshot.requests) request.footprint.memory_per_node_mb *= kFactor;
    return trial(snapshot);
  });
}

TEST(a_job_from_outside_the_queue_gets_a_hole_that_is_too_short_for_all_in_it) {
  const Snapshot snapshot = Cluster("40x8").load("; -n320 -t60 --begin=10; -n8 -t60").snapshot;
  Planner planner(snapshot, {});
  planner.plan_until(snapshot.queue.size());
  ck_assert_int_eq(planner.plan().bookings.back().time.start, kNow + 70 * kMinute);
  Component job = snapshot.component_at(1);
  job.time_limit = kMinute;
  ck_assert_int_eq(planner.finder().find(job, {}).value().booking.time.start, kNow);
}

TEST(an_index_of_a_small_part_finds_what_that_of_the_whole_does) {
  check_trials(30, [](Dice& dice) { return trial(random_queue(dice, 18)); });
}

TEST(an_index_finds_what_the_timelines_hold_for_jobs_that_keep_to_a_switch_or_block) {
  check_trials(100, [](Dice& dice) { return trial(queue_in_areas(dice, dice.one_in(2))); });
}

TEST(a_job_that_wants_one_switch_starts_as_soon_as_any_has_room) {
  check_trials(200, one_switch_trial);
}
