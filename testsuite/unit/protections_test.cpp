// Promises, overdue jobs, and jobs that stand by for a preemptor.
#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include "classes/apply_classes.hpp"
#include "plan/delays.hpp"
#include "plan/planner.hpp"
#include "plan/promises.hpp"
#include "unit/cluster_builder.hpp"
#include "unit/test.hpp"

using namespace dovetail;
using namespace dovetail::test;

namespace {

struct Promising {
  Promising(const std::string& nodes, const std::string& script) : cluster(nodes) {
    cluster.load(script);
  }

  /// The plan's starts.
  std::string cycle(Seconds slack_minutes) {
    order_queue(cluster.snapshot);
    broken = keep_promises(cluster.snapshot, slack_minutes * kMinute, promises);
    return describe_starts(make_plan(cluster.snapshot, {.reservation_depth = 1}));
  }
  [[nodiscard]] Seconds promised(JobId job) const {
    return (promises.by_job.at(job).front().promised - kPromiseMargin - kNow) / kMinute;
  }

  Cluster cluster;
  Promises promises;
  std::vector<BrokenPromise> broken;
};

bool has(const std::string& starts, const std::string& one) {
  return (" " + starts + " ").find(" " + one + " ") != std::string::npos;
}

/// Each arrival takes the node for an hour, ahead of all that wait.
struct Trickle {
  explicit Trickle(const std::string& waiting) { cluster.load(waiting); }

  void cycle() {
    for (WaitingJob& job : cluster.snapshot.waiting) job.overdue = delays.overdue.contains(job.id);
    order_queue(cluster.snapshot);
    plan = make_plan(cluster.snapshot, {});
    delays.note(cluster.snapshot, plan, 3 * kHour);
  }
  void arrive(int jobs) {
    for (cycle(); jobs > 0; --jobs, cycle()) cluster.submit("-n8 -t60 --priority=100 --user=9");
  }

  Cluster cluster{"1x8,busy=8"};
  Delays delays;
  Plan plan;
};

}  // namespace

TEST(a_promise_leaves_the_slack_for_others_and_no_more) {
  Promising site("1x8,busy=8,for=10", "-n8 -t600");
  ck_assert(site.cycle(60) == "1@10");
  ck_assert_int_eq(site.promised(1), 60);
  site.cluster.load("-n8 -t50 --priority=9");
  ck_assert(site.cycle(60) == "2@10 1@60");
  site.cluster.load("-n8 -t51 --priority=20");
  ck_assert(has(site.cycle(60), "1@60"));
  ck_assert(site.promised(1) == 60 && site.promised(2) == 661 && site.promised(3) == 712);
  ck_assert(site.broken.empty());
}

TEST(a_job_may_start_into_its_own_fallback) {
  Promising site("2x8", "pool a 1; -n16 -t600 -La:1");
  ck_assert(site.cycle(60) == "1@0");
}

TEST(all_jobs_that_are_due_start_in_one_plan) {
  Promising site("1x8,busy=8,for=30",
                 "-n1 -t600 --array=4; -n2 -t600; -n2 -t600; -n8 -t10 --priority=9");
  site.cluster.snapshot.waiting.back().alternatives[0].components[0].not_before = minute(31);
  site.cluster.snapshot.waiting.back().alternatives[0].components[0].protection =
      Protection::estimated;
  site.cycle(0);
  site.cluster.snapshot.now = minute(30);
  site.cluster.snapshot.running.clear();
  keep_promises(site.cluster.snapshot, 0, site.promises);
  const Plan plan = make_plan(site.cluster.snapshot, {.max_jobs_per_user = 1});
  ck_assert_int_eq(std::ranges::count_if(plan.bookings, &Booking::started), 6);
}

TEST(a_promise_moves_up_when_room_comes_free) {
  Promising site("1x8,busy=8,for=600", "-n8 -t60");
  site.cycle(60);
  ck_assert_int_eq(site.promised(1), 600);
  site.cluster.snapshot.running[0].end = minute(5);
  site.cycle(60);
  ck_assert_int_eq(site.promised(1), 60);
}

TEST(short_overruns_do_not_add_up) {
  Promising site("1x8,busy=8,for=60", "-n8 -t60 --array=6");
  Snapshot& snapshot = site.cluster.snapshot;
  site.cycle(0);
  for (int task = 0; task < 5; ++task) {
    snapshot.now = snapshot.running[0].end + 25;
    snapshot.running.clear();
    ck_assert(keep_promises(snapshot, 0, site.promises).empty());
    const Plan plan = make_plan(snapshot, {});
    ck_assert(plan.bookings[0].started);
    site.promises.note_starts(plan);
    snapshot.running = {{.start = snapshot.now,
                         .end = plan.bookings[0].time.end,
                         .layout = plan.bookings[0].layout}};
    --snapshot.waiting[0].copies;
    order_queue(snapshot);
  }
}

TEST(a_task_that_starts_into_a_later_fallback_gives_up_that_one) {
  Promising site("1x8,busy=8,for=20 1x8,weight=2", "-n8 -t60 --array=4");
  Snapshot& snapshot = site.cluster.snapshot;
  site.cycle(40);
  const Plan plan = make_plan(snapshot, {});
  ck_assert(describe_starts(plan).starts_with("1@20 1@0"));
  site.promises.note_starts(plan);
  site.cluster.run("cores=8 on=1 for=60");
  --snapshot.waiting[0].copies;
  site.cycle(40);
  ck_assert(site.broken.empty());
}

TEST(an_array_that_loses_tasks_keeps_its_earliest_promises) {
  Promising site("1x8,busy=8,for=60", "-n8 -t60 --array=6");
  site.cycle(0);
  site.cluster.snapshot.waiting[0].copies = 2;
  site.cycle(600);
  ck_assert(site.promised(1) == 60 && site.promises.by_job.at(1).size() == 2);
}

TEST(a_promise_keeps_off_the_nodes_that_a_class_does_not_lend) {
  Cluster cluster("1x8 1x8,busy=8");
  cluster.submit("-n8 -t60");
  cluster.snapshot.classes.push_back({.nodes = {0}});
  cluster.snapshot.classes[0].settings.own = 1;
  cluster.snapshot.classes[0].settings.lends = false;
  apply_classes(cluster.snapshot);
  Promises promises;
  keep_promises(cluster.snapshot, 0, promises);
  ck_assert_int_eq(promises.by_job.at(1)[0].start, minute(60));
  ck_assert(describe_starts(make_plan(cluster.snapshot, {})) == "1@60");
}

TEST(a_promise_that_breaks_is_reported_and_breaks_no_other) {
  Promising site("2x8,busy=8,for=60", "-n8 -t60; -n8 -t60; -n8 -t60 --on=1");
  site.cycle(0);
  const bool first_is_hit = site.promises.by_job.at(1)[0].parts[0].layout[0].node == 0;
  site.cluster.snapshot.nodes[0].usable = false;
  site.cycle(0);
  ck_assert_uint_eq(site.broken.size(), 1);
  ck_assert_uint_eq(site.broken[0].job, first_is_hit ? 1 : 2);
  ck_assert(site.broken[0].cause == BrokenPromise::Cause::node_is_down);
  ck_assert(site.promised(site.broken[0].job) == 182 && site.promised(3) == 121);
  ck_assert_uint_eq(site.promises.broken, 1);
}

TEST(a_node_that_has_not_answered_yet_breaks_no_promise) {
  Promising site("1x8,busy=8,for=60", "-n8 -t60");
  site.cycle(0);
  site.cluster.snapshot.nodes[0].usable = false;
  ck_assert(keep_promises(site.cluster.snapshot, 0, site.promises, {0}).empty());
  ck_assert_int_eq(site.promised(1), 60);
}

TEST(a_job_whose_limit_is_raised_loses_its_own_promise_only) {
  Promising site("1x8,busy=8,for=60", "-n8 -t60; -n8 -t60");
  site.cycle(0);
  site.cluster.snapshot.waiting[0].alternatives[0].components[0].time_limit = 2 * kHour;
  site.cycle(0);
  ck_assert(site.broken.size() == 1 &&
            site.broken[0].cause == BrokenPromise::Cause::job_has_changed);
  ck_assert(site.promised(1) == 121 && site.promised(2) == 60);
}

TEST(a_higher_tier_need_not_respect_a_promise) {
  Promising site("2x8", "run on=0 cores=8; -n16 -t60");
  site.cycle(0);
  site.cluster.submit("-n8 -t600");
  ck_assert(!has(site.cycle(0), "2@0"));
  site.cluster.snapshot.waiting[1].alternatives[0].components[0].rank.tier = 2;
  ck_assert(has(site.cycle(0), "2@0"));
}

TEST(promises_follow_their_nodes_to_new_numbers) {
  Promising site("1x8,busy=8 1x4", "-n8 -t60 -N1");
  site.cycle(0);
  Snapshot& snapshot = site.cluster.snapshot;
  std::swap(snapshot.nodes[0], snapshot.nodes[1]);
  snapshot.running[0].layout[0].node = 1;
  site.cycle(0);
  ck_assert(site.broken.empty() && site.promises.by_job.at(1)[0].parts[0].layout[0].node == 1);
}

TEST(a_job_that_is_pushed_back_by_the_slack_goes_first) {
  Trickle site("-n8 -t60");
  site.arrive(2);
  ck_assert(site.delays.overdue.empty());
  site.arrive(1);
  ck_assert(site.delays.overdue == std::set<JobId>{1});
  site.arrive(2);
  ck_assert(has(describe_starts(site.plan), "1@60"));
}

TEST(a_job_stays_overdue_while_its_nodes_are_away) {
  Trickle site("-n8 -t60");
  site.arrive(3);
  site.cluster.snapshot.nodes[0].usable = false;
  site.cycle();
  site.cluster.snapshot.nodes[0].usable = true;
  site.cycle();
  ck_assert(has(describe_starts(site.plan), "1@60"));
}

TEST(a_delay_that_no_later_arrival_causes_does_not_count) {
  Trickle site("-n8 -t60");
  site.cycle();
  site.cluster.snapshot.running[0].end += kDay;
  site.cycle();
  ck_assert(site.delays.overdue.empty());
}

TEST(a_job_that_books_nothing_is_never_overdue) {
  Trickle site("-n8 -t60 --no-reserve");
  site.arrive(5);
  ck_assert(site.delays.overdue.empty());
}

TEST(one_job_is_overdue_at_a_time_and_a_backlog_gets_one_turn) {
  Trickle site("-n8 -t60 --user=1 --priority=3; -n8 -t60 --user=1 --priority=5; -n8 -t60 --user=2");
  site.arrive(4);
  ck_assert(site.delays.overdue == std::set<JobId>{2});
  dequeue_if(site.cluster.snapshot, [](const Component& job) { return job.id == 2; });
  site.cycle();
  ck_assert(site.delays.overdue == std::set<JobId>{3});
}

TEST(only_one_task_of_an_overdue_array_goes_first) {
  Trickle site("-n8 -t60 --array=3");
  site.arrive(3);
  site.cycle();
  const std::string starts = describe_starts(site.plan);
  ck_assert_str_eq(starts.c_str(), "1@60 2@120 3@180 4@240 1@300 1@360");
}

TEST(a_standby_job_takes_what_is_kept_for_its_preemptor_and_for_nobody_else) {
  Cluster cluster("2x8");
  cluster.load("run on=0 cores=8");
  cluster.submit("-n16 -t60").preemptor = 4;
  cluster.submit("-n8 -t600").yields_to = 0;
  cluster.snapshot.preemptor_sets = {{3}};
  ck_assert(describe_starts(make_plan(cluster.snapshot, {})) == "1@60 2@120");
  cluster.snapshot.preemptor_sets = {{3, 4}};
  ck_assert(describe_starts(make_plan(cluster.snapshot, {})) == "1@60 2@0");
}
