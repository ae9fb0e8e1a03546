// A plan that makes its starts first, against one that is made in the queue's order.
#include <algorithm>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "plan/planner.hpp"
#include "plan/recent_plans.hpp"
#include "unit/plan_checker.hpp"
#include "unit/scenario.hpp"

using namespace dovetail;
using namespace dovetail::test;

namespace {

struct Seen {
  int cut_short = 0;
  int out_of_turn = 0;
};

std::string trial(Dice& dice, Size size, Seen& seen) {
  const Scenario scenario(dice, Variety::everything, size, 30);
  Snapshot snapshot = scenario.submitted();
  apply_classes(snapshot);
  const BackfillPolicy policy{.reservation_depth = dice.one_in(4) ? 3U : 0U,
                              .max_jobs_per_user = dice.one_in(8) ? 4U : 0U,
                              .max_starts = dice.one_in(8) ? 2U : 0U};
  Planner planner(snapshot, policy);
  planner.plan_starts(1);
  const std::vector<Booking> head = planner.plan().bookings;
  const Plan plan = planner.finish();
  seen.cut_short += head.size() < plan.bookings.size() ? 1 : 0;
  const bool out_of_turn =
      std::ranges::mismatch(head, plan.bookings, {}, &Booking::entry, &Booking::entry).in1 !=
      head.end();
  seen.out_of_turn += out_of_turn ? 1 : 0;

  const Plan in_order = make_plan(snapshot, policy);
  const auto when = [](const Booking& each) {
    return std::tie(each.job, each.entry, each.time.start, each.guaranteed, each.started);
  };
  const auto [own, other] =
      std::ranges::mismatch(plan.bookings, in_order.bookings, [&](const auto& a, const auto& b) {
        return when(a) == when(b) && a.time == b.time && a.layout == b.layout;
      });
  if (own == plan.bookings.end())
    return scenario.with(other != in_order.bookings.end() ? fault_of(*other, "is missing") : "");
  // After a start out of turn, a job may choose other nodes that are as early. Two searches go by
  // the nodes that they choose, and may then find another time.
  const std::vector<Component>& parts = snapshot.alternative_at(own->entry).components;
  const auto by_layout = [](const Claim& claim) { return claim.measure != Claim::Measure::fixed; };
  const bool goes_by_nodes = parts.size() > 1 || std::ranges::any_of(parts[0].claims, by_layout);
  const bool is_as_early = other != in_order.bookings.end() && when(*own) == when(*other);
  const bool is_a_tie = out_of_turn && (goes_by_nodes || is_as_early);
  return scenario.with(is_a_tie ? "" : fault_of(*own, "differs"));
}

/// Has had enough once, after so many starts.
class Tiring : public Starter {
 public:
  explicit Tiring(int starts) : left(starts) {}

  Outcome start(std::span<const Proposal> proposals) override {
    if (proposals.front().layout.empty()) return {Outcome::Kind::pending};
    return {left-- == 0 ? Outcome::Kind::enough : Outcome::Kind::started};
  }
  bool carry_on() override { return true; }

  int left;
};

std::multiset<JobId> started_by(Tiring& starter, const Snapshot& snapshot) {
  Planner planner(snapshot, {}, {}, &starter);
  planner.plan_starts();
  std::multiset<JobId> jobs;
  for (const Booking& booking : planner.plan().bookings) {
    if (booking.started) jobs.insert(booking.job);
  }
  return jobs;
}

Plan plan_of(std::initializer_list<std::pair<JobId, Seconds>> starts) {
  Plan plan;
  for (const auto& [job, start] : starts)
    plan.bookings.push_back({.job = job, .time = {start, start + 1}});
  return plan;
}

Seconds start_of(const RecentPlans& plans, JobId job) {
  const std::vector<Booking>& slots = plans.latest().as_previous().plan->bookings;
  ck_assert_int_eq(std::ranges::count(slots, job, &Booking::job), 1);
  return std::ranges::find(slots, job, &Booking::job)->time.start;
}

}  // namespace

TEST(starts_that_are_made_first_are_those_of_the_whole_plan) {
  Seen seen;
  check_trials(600, [&](Dice& dice) { return trial(dice, Size::small, seen); });
  check_trials(30, [&](Dice& dice) { return trial(dice, Size::large, seen); });
  ck_assert_int_gt(seen.cut_short, 300);
  ck_assert_int_gt(seen.out_of_turn, 30);
}

TEST(a_job_is_not_passed_over_because_one_layout_would_pass_its_limit) {
  Cluster cluster("1x6,leaf=2 1x6,leaf=0 1x8,busy=4 1x6,busy=6");
  cluster.load("pool c 12; -w3 --begin=600; -n9 --exclusive --preempts -Lc:cpus; -N2 -n2");
  Planner planner(cluster.snapshot, {});
  planner.plan_starts(1);
  const std::vector<Booking>& head = planner.plan().bookings;
  ck_assert(head.size() > 1 && head[1].job == 2 && head[1].started);
}

TEST(only_jobs_that_would_start_anyway_start_beside_a_burst) {
  int beside = 0;
  check_trials(600, [&](Dice& dice) {
    const Scenario scenario(dice, Variety::everything, Size::small, 30);
    Snapshot snapshot = scenario.submitted();
    apply_classes(snapshot);
    Tiring tireless(-1);
    Tiring tiring(dice.one_in(2) ? 0 : 2);
    const bool is_part =
        std::ranges::includes(started_by(tireless, snapshot), started_by(tiring, snapshot));
    beside += tiring.left < -1 ? 1 : 0;
    return scenario.with(is_part ? "" : "a job has started that should wait");
  });
  ck_assert_int_gt(beside, 10);
}

TEST(the_next_plan_keeps_to_the_latest_slot_of_each_job) {
  RecentPlans plans;
  const auto finish = [&](Plan plan) {
    plans.note_whole(std::make_shared<WholePlan>(WholePlan{{}, std::move(plan)}));
  };
  finish(plan_of({{1, 10}, {2, 10}, {3, 10}}));
  plans.note_head(plan_of({{1, 20}, {2, 20}}), false);
  plans.note_head(plan_of({{1, 30}}), true);
  ck_assert(std::tuple(start_of(plans, 1), start_of(plans, 2), start_of(plans, 3)) ==
            std::tuple(30, 20, 10));
  finish(plan_of({{1, 20}, {2, 20}, {3, 20}}));
  ck_assert(std::tuple(start_of(plans, 1), start_of(plans, 3)) == std::tuple(30, 20));
  ck_assert_ptr_null(plans.latest().as_previous().snapshot);
  finish(plan_of({{1, 40}}));
  ck_assert_int_eq(start_of(plans, 1), 40);
  ck_assert_ptr_nonnull(plans.latest().as_previous().snapshot);
}
