// Which of several nodes the search takes when they give the same start. "3:4" is 4 cores of
// node 3.
#include <cstdint>
#include <string>

#include "plan/planner.hpp"
#include "unit/cluster_builder.hpp"
#include "unit/test.hpp"

using namespace dovetail;
using namespace dovetail::test;

namespace {

void expect_last_layout(const std::string& nodes, const std::string& script,
                        const std::string& expected) {
  const Plan plan = make_plan(Cluster(nodes).load(script).snapshot, {});
  ck_assert(!plan.bookings.empty());
  const std::string layout = describe(plan.bookings.back().layout);
  ck_assert_str_eq(layout.c_str(), expected.c_str());
}

/// The victims of the first job, by their positions among the running jobs.
std::string victims_in(const Snapshot& snapshot) {
  const Plan plan = make_plan(snapshot, {});
  std::string text;
  for (const std::uint32_t victim : plan.bookings.at(0).victims) text += std::to_string(victim);
  return text;
}

}  // namespace

TEST(a_start_now_compares_all_nodes) { expect_last_layout("99x24 1x24,busy=20", "-n4", "99:4"); }

TEST(a_later_start_compares_the_32_lowest_of_equally_early_nodes) {
  expect_last_layout("31x24,busy=24 9x4,busy=4", "-n4", "31:4");
  expect_last_layout("32x24,busy=24 9x4,busy=4", "-n4", "0:4");
}

TEST(cheap_nodes_come_first_among_equally_early_ones) {
  expect_last_layout("50x24,busy=24,weight=2 1x24,busy=24", "-n4", "50:4");
}

TEST(room_that_is_too_small_for_the_job_breaks_no_tie) {
  expect_last_layout("1x24,busy=24 50x24,busy=20", "-n5", "0:5");
}

TEST(a_job_that_waits_for_something_else_gets_the_node_that_came_free_last) {
  expect_last_layout("50x24 1x24,busy=24,for=30 1x24,busy=24,for=20", "-n4 --begin=60", "50:4");
  expect_last_layout("1x24 1x24,busy=24,for=30,weight=2", "-n4 --begin=60", "0:4");
}

TEST(past_the_first_bookings_a_wide_job_compares_32_more_nodes_than_it_needs) {
  const auto last_layout = [](int small_nodes, int bookings_ahead) {
    const std::string nodes =
        "1x1 1x4 " + std::to_string(small_nodes) + "x4,busy=4,for=30,weight=2";
    const std::string ahead = "-n1 --on=0 --array=" + std::to_string(bookings_ahead + 1);
    const Snapshot snapshot = Cluster(nodes).load(ahead + "; -N2 -n8 -x0 --begin=60").snapshot;
    return describe(make_plan(snapshot, {}).bookings.back().layout);
  };
  ck_assert(last_layout(33, 500) == "1-2:4");
  ck_assert(last_layout(34, 500) == "2-3:4");
  ck_assert(last_layout(34, 499) == "1-2:4");
}

TEST(a_throttled_task_follows_the_one_before_it) {
  expect_last_layout("50x24 1x4", "pool throttle 1; -n4 --array=3 -Lthrottle:1", "50:4");
}

TEST(strict_order_takes_the_first_victims_although_a_later_one_would_do_alone) {
  Cluster cluster("2x4");
  cluster.load("run on=0 cores=2; run on=0 cores=2; run on=1 cores=4; -n4 --preempts");
  ck_assert(victims_in(cluster.snapshot) == "2");
  cluster.snapshot.strict_victim_order = true;
  ck_assert(victims_in(cluster.snapshot) == "10");
}

TEST(a_preemptor_takes_the_first_victims_that_make_room_under_one_switch) {
  Cluster cluster("2x4,leaf=1 2x4,leaf=2");
  cluster.load(
      "run on=2 cores=4; run on=0 cores=4; run on=1 cores=4; run on=3 cores=4;"
      "-n8 --switches=1 --switches-until=900 --preempts");
  cluster.snapshot.strict_victim_order = true;
  ck_assert(victims_in(cluster.snapshot) == "21");
}

TEST(a_preemptor_chooses_among_32_nodes_for_its_last_tasks) {
  const std::string job = "-n15 --ptile=12 --preempts";
  expect_last_layout("32x4,busy=4,weight=2 1x4,busy=4 1x12,busy=12", job, "32:3 33:12");
  expect_last_layout("33x4,busy=4,weight=2 1x4,busy=4 1x12,busy=12", job, "0:3 34:12");
}

TEST(a_preemptor_gets_the_node_that_it_names_for_its_last_tasks) {
  expect_last_layout("60x4,busy=4 1x12,busy=12", "-n15 --ptile=12 -w50 --preempts", "50:3 60:12");
}

TEST(a_preemptor_may_be_wider_than_the_nodes_that_its_search_takes_at_once) {
  const Plan plan = make_plan(Cluster("2100x1,busy=1").load("-n2100 --preempts").snapshot, {});
  ck_assert_uint_eq(plan.bookings.at(0).victims.size(), 2100);
}

TEST(a_small_part_of_a_cluster_is_planned_as_if_it_were_the_whole) {
  std::string jobs;
  for (int job = 1; job <= 900; ++job)
    jobs +=
        "-n" + std::to_string(job * job % 29 + 1) + " -t" + std::to_string(job * 7 % 97 + 1) + ";";
  const auto planned = [&](const std::string& nodes) {
    Cluster cluster(nodes);
    cluster.load(jobs).snapshot.node_sets.at(0).resize(12);
    const Plan plan = make_plan(cluster.snapshot, {});
    ck_assert_uint_eq(plan.bookings.size(), 900);
    std::string text = describe_starts(plan);
    for (const Booking& booking : plan.bookings) text += " " + describe(booking.layout);
    return text;
  };
  ck_assert(planned("12x8") == planned("200x8"));
}

TEST(an_exempt_job_is_no_victim_until_its_time_is_up) {
  Cluster cluster("2x4");
  cluster.load("run on=0 cores=4; run on=1 cores=4; -n4 --preempts");
  ck_assert(victims_in(cluster.snapshot) == "0");
  cluster.snapshot.running[0].preemptable_from = minute(20);
  ck_assert(victims_in(cluster.snapshot) == "1");
  cluster.snapshot.running[1].preemptable_from = minute(10);
  ck_assert(describe_starts(make_plan(cluster.snapshot, {})) == "1@10");
}

TEST(cores_that_a_suspended_job_gets_back_are_free_until_then) {
  Cluster cluster("1x4");
  cluster.load("run on=0 cores=4 for=90; -n4 -t31; -n4 -t30");
  cluster.snapshot.running[0].start = minute(30);
  ck_assert(describe_starts(make_plan(cluster.snapshot, {})) == "1@90 2@0");
}
