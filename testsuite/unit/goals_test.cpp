#include "classes/goals.hpp"

#include <cstdlib>
#include <ctime>
#include <string>

#include "classes/goal_outlook.hpp"
#include "unit/class_builder.hpp"
#include "unit/table.hpp"

namespace {

using namespace dovetail;
using namespace dovetail::test;
using Kind = Goal::Kind;
using State = GoalOutlook::State;

void use_zone(const char* zone) {
  setenv("TZ", zone, 1);  // NOLINT(concurrency-mt-unsafe)
  tzset();
}

/// The first whole minute that is at least so far away.
Goal due_in(Seconds minutes) {
  return {Kind::deadline, static_cast<std::int32_t>((minute(minutes) + 40) % kDay)};
}

GoalOutlook outlook_of(const Snapshot& plain) {
  Snapshot planned = plain;
  apply_classes(planned);
  return goal_outlooks(plain, planned, make_plan(planned, {})).at(0).at(0);
}

/// The class with the goal has had far more than its turn.
Snapshot outranked(const std::string& nodes, const std::string& script, const Goal& goal) {
  return condominium(nodes, script, {{.goals = {goal}}, {.shares = 1000}});
}

/// kNow is a Tuesday, 22:13:20 in UTC.
TEST(a_window_goes_by_local_days_and_may_span_midnight) {
  constexpr std::uint32_t kTuesday = 2;
  ck_assert(is_open({kTuesday, 22 * kHour, 23 * kHour}, kNow, {}));
  ck_assert(!is_open({kTuesday, 8 * kHour, 18 * kHour}, kNow, {}));
  ck_assert(!is_open({WeeklyWindow::kEveryDay & ~kTuesday}, kNow, {}));
  ck_assert(is_open({kTuesday, 22 * kHour, 6 * kHour}, kNow + 7 * kHour, {}));
  ck_assert(!is_open({kTuesday, 22 * kHour, 6 * kHour}, kNow - 17 * kHour, {}));
  ck_assert(is_open({1U << 6U, 22 * kHour, 6 * kHour}, kNow - 41 * kHour, {}));
  ck_assert(is_open({kTuesday, 8 * kHour, 18 * kHour}, kNow, {-5 * kHour}));
}

TEST(a_deadline_keeps_its_time_of_day_when_summer_time_ends) {
  use_zone("CET-1CEST,M3.5.0,M10.5.0/3");
  constexpr Seconds kSaturdayNoon = 1'698'487'200;
  const LocalTime local = local_time_from(kSaturdayNoon);
  ck_assert(local == (LocalTime{2 * kHour, kSaturdayNoon + 15 * kHour, kHour}));
  use_zone("EST5");
  ck_assert_int_eq(due_time({Kind::deadline, 6 * kHour}, kSaturdayNoon, local),
                   kSaturdayNoon + 19 * kHour);
  ck_assert_int_eq(due_time({Kind::deadline, 13 * kHour}, kSaturdayNoon, local),
                   kSaturdayNoon + kHour);
}

TEST(a_goal_takes_the_fewest_jobs_that_meet_it) {
  const Backlog six{{}, std::vector<Seconds>(6, 5 * kMinute), 30 * kMinute};
  ck_assert_int_eq(jobs_needed(due_in(30), six, kNow, {}), 1);
  ck_assert_int_eq(jobs_needed(due_in(29), six, kNow, {}), 2);
  // Three at a time would do, if jobs could be cut.
  ck_assert_int_eq(jobs_needed(due_in(9), {{}, std::vector<Seconds>(5, 300), 1500}, kNow, {}), 5);
  ck_assert_int_eq(jobs_needed({Kind::throughput, 12}, six, kNow, {}), 1);
  ck_assert_int_eq(jobs_needed({Kind::throughput, 13}, six, kNow, {}), 2);
  ck_assert_int_eq(jobs_needed({Kind::throughput, 2}, {{}, std::vector(9, 2 * kHour)}, kNow, {}),
                   4);
}

TEST(a_velocity_goes_first_with_no_more_than_its_goal) {
  const std::string script =
      "run on=0 cores=24 user=1; -n24 --user=2 --array=9; -n24 --user=1 --array=9";
  check_text(starts(outranked("4x24", script, {Kind::velocity, 3})),
             "2 on 1:24; 2 on 2:24; 1 on 3:24");
  const Snapshot closed = outranked("4x24", script, {Kind::velocity, 3, {.closes = kHour}});
  check_text(starts(closed), "1 on 1:24; 1 on 2:24; 1 on 3:24");
  ck_assert(outlook_of(closed).state == State::inactive);
}

TEST(a_deadline_books_its_jobs_one_after_another) {
  const Snapshot snapshot =
      outranked("2x24", "-n24 --user=2 --array=2; -n24 -t5 --user=1 --array=6", due_in(30));
  check_text(planned_starts(snapshot), "2@0 2@5 2@10 2@15 2@20 2@25 1@0 1@30");
  ck_assert(outlook_of(snapshot).state == State::on_time);
}

TEST(a_goal_preempts_nobody_and_takes_no_owned_node) {
  const Goal two{Kind::velocity, 2};
  check_text(starts(outranked("1x24", "run on=0 cores=24; -n24 --user=1", two)), "");
  check_text(
      starts(condominium("3x24", "run on=0 cores=24 user=1; -n24; -n24 --user=1 --array=2",
                         {{.goals = {{Kind::velocity, 3}}}, {.nodes = {"1"}, .owns_all = true}})),
      "2 on 2:24; 1 on 1:24");
}

TEST(the_plan_says_by_how_much_a_goal_is_missed) {
  const GoalOutlook late = outlook_of(
      outranked("1x24", "run on=0 cores=24 for=20; -n24 -t5 --user=1 --array=6", due_in(30)));
  ck_assert(late.state == State::delayed);
  ck_assert_int_eq(late.late_by, minute(50) - late.due);
  // It has its job now, but the next must wait for a second node.
  const GoalOutlook gap = outlook_of(
      outranked("2x24", "run on=0 cores=24 user=1 for=10; run on=1 cores=24 for=45; -n48 --user=1",
                {Kind::velocity, 1}));
  ck_assert(gap.state == State::delayed);
  ck_assert(gap.due == minute(10) && gap.late_by == 35 * kMinute);
}

}  // namespace
