// The hole indexes decide only how fast a search is. A few nodes of a large cluster are searched on
// their timelines, and some more in an index of their own, so other nodes beside them must change
// no plan.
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

std::string trial(Dice& dice, int nodes_of_each_kind) {
  Snapshot snapshot = random_queue(dice, nodes_of_each_kind);
  const std::string alone = planned(snapshot);
  const std::array kinds{snapshot.nodes.front(), snapshot.nodes.back()};
  for (std::size_t added = 0; added < 700; ++added) snapshot.nodes.push_back(kinds.at(added % 2));
  if (alone.empty()) return "nothing is planned";
  const std::string beside = planned(snapshot);
  return alone == beside ? "" : "alone:\n" + alone + "beside other nodes:\n" + beside;
}

}  // namespace

TEST(an_index_finds_what_the_timelines_hold) {
  check_trials(150, [](Dice& dice) { return trial(dice, 7); });
}

TEST(an_index_of_a_small_part_finds_what_that_of_the_whole_does) {
  check_trials(30, [](Dice& dice) { return trial(dice, 18); });
}
