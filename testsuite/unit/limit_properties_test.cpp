// The limits that are more than a sum over the running jobs, against their definitions.
#include <algorithm>
#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "plan/planner.hpp"
#include "plan/time_to_run.hpp"
#include "unit/cluster_builder.hpp"
#include "unit/dice.hpp"

using namespace dovetail;
using namespace dovetail::test;

namespace {

struct Run {
  Interval time;
  std::int64_t amount = 0;
};

std::int64_t left_to_run(const std::vector<Run>& runs, Seconds at) {
  std::int64_t sum = 0;
  for (const auto& [time, amount] : runs)
    sum += time.start <= at && at < time.end ? amount * (time.end - at) : 0;
  return sum;
}

std::string time_to_run_trial(Dice& dice) {
  const std::int64_t capacity = dice.roll(160, 600);
  TimeToRun limit(0, capacity);
  std::vector<Run> runs;
  for (int job = 0; job < 25; ++job) {
    const Seconds from = dice.roll(0, 60);
    const Seconds duration = dice.roll(1, 40);
    Run& run = runs.emplace_back(Run{{from, from + duration}, dice.roll(1, 4)});
    const auto is_over = [&](const Run& each) {
      return left_to_run(runs, each.time.start) > capacity;
    };
    while (std::ranges::any_of(runs, is_over)) run.time = {run.time.start + 1, run.time.end + 1};
    const Seconds found = limit.earliest(from, duration, run.amount);
    if (found != run.time.start)
      return std::to_string(found) + " instead of " + std::to_string(run.time.start);
    limit.take(run.time, run.amount);
  }
  return "";
}

/// Of the group's bookings, and one more.
std::int64_t most_nodes_at_once(std::vector<Booking> own, const Booking& more) {
  own.push_back(more);
  std::int64_t most = 0;
  for (const Booking& first : own) {
    std::set<NodeIndex> nodes;
    for (const Booking& other : own) {
      if (other.time.start > first.time.start || other.time.end <= first.time.start) continue;
      for (const Share& share : other.layout) nodes.insert(share.node);
    }
    most = std::max(most, std::ssize(nodes));
  }
  return most;
}

/// User 1 is under the limit.
Snapshot queue_under_node_limit(Dice& dice, std::int64_t limit) {
  std::string script;
  for (int job = 0; job < 40; ++job) {
    script += dice.one_in(5) ? dice.maybe(1, "; -n", 5, 8) : dice.maybe(1, "; -N1 -n", 1, 3);
    script += dice.maybe(1, " -t", 1, 12, 10);
    script += dice.maybe(2, " --user=1");
  }
  Snapshot snapshot = Cluster(std::to_string(dice.roll(6, 24)) + "x4").load(script).snapshot;
  snapshot.pools.push_back({Pool::Kind::limit, "nodes", limit * kNodeParts});
  for_each_component(snapshot, [](Component& job) {
    if (job.owner.user == 1) job.claims = {{0, Claim::Measure::node_parts}};
  });
  return snapshot;
}

/// Whether a job of one node could have started at once, on any node.
bool had_room_now(const Snapshot& snapshot, const std::vector<Timeline>& timelines,
                  const std::vector<Booking>& own, Booking job) {
  const std::int64_t limit = snapshot.pools[0].capacity / kNodeParts;
  job.time = {kNow, kNow + job.time.length()};
  Share& share = job.layout[0];
  for (share.node = 0; share.node < timelines.size(); ++share.node) {
    if (timelines[share.node].room(job.time).holds(share.taken, {}) &&
        most_nodes_at_once(own, job) <= limit)
      return true;
  }
  return false;
}

std::string node_limit_trial(Dice& dice) {
  const int limit = dice.roll(2, 6);
  const Snapshot snapshot = queue_under_node_limit(dice, limit);
  const Plan plan = make_plan(snapshot, {});
  if (plan.bookings.size() != snapshot.waiting.size()) return "a job has no slot";
  std::vector<Timeline> timelines(snapshot.nodes.size(), {kNow, snapshot.nodes[0].capacity});
  std::vector<Booking> own;
  for (const Booking& booking : plan.bookings) {
    if (!snapshot.component_of(booking).claims.empty()) {
      const std::string job = "job " + std::to_string(booking.job);
      if (most_nodes_at_once(own, booking) > limit) return job + " passes the limit";
      if (!booking.started && booking.layout.size() == 1 &&
          had_room_now(snapshot, timelines, own, booking))
        return job + " waits needlessly";
      own.push_back(booking);
    }
    for (const Share& share : booking.layout) timelines[share.node].take(booking.time, share.taken);
  }
  return "";
}

}  // namespace

TEST(a_job_starts_as_soon_as_no_start_passes_the_time_to_run) {
  check_trials(200, time_to_run_trial);
}

TEST(a_group_keeps_its_limit_on_nodes_and_starts_what_fits_on_those_that_it_has) {
  check_trials(300, node_limit_trial);
}
