// Run times, likely starts, and the starts of dependent jobs.
#include "forecast/forecast.hpp"

#include <map>
#include <stdexcept>
#include <string>

#include "facts/outlook.hpp"
#include "forecast/forward_run.hpp"
#include "forecast/saved.hpp"
#include "unit/cluster_builder.hpp"
#include "unit/example_facts.hpp"
#include "unit/test.hpp"

using namespace dovetail;
using namespace dovetail::test;

namespace {

/// "1@10 2@30", when jobs run for these many minutes in all.
std::string starts_after(const Snapshot& snapshot, const std::map<JobId, Seconds>& minutes,
                         std::size_t plans = 200) {
  const auto run_time = [&](JobId job, Seconds /*elapsed*/) { return minutes.at(job) * kMinute; };
  const auto starts = run_forward(snapshot, {.run_time = run_time, .plans = plans});
  std::string text;
  for (const auto& [job, start] : std::map(starts.begin(), starts.end()))
    text += (text.empty() ? "" : " ") + std::to_string(job) + "@" +
            std::to_string((start - kNow) / kMinute);
  return text;
}

/// One job has held the node for an hour of its ten, and another waits.
struct OneNode {
  explicit OneNode(Seconds usual_run) {
    cluster.load("run on=0 cores=8 for=540; -n8 -t600");
    for (int run = 0; run < 20; ++run) learning.history.record({kTraits, usual_run});
  }
  [[nodiscard]] Forecast forecast() const {
    return forecast_starts(cluster.snapshot, learning, {.jobs = {{1001, kTraits}, {1, kTraits}}})
        .at(1);
  }

  static constexpr JobTraits kTraits{1, 10 * kHour, 8};
  Cluster cluster{"1x8"};
  Learning learning;
};

/// In minutes, of all its tasks.
std::string dependent_starts(const Facts& facts, JobId job) {
  const Planned planned(facts);
  std::string text;
  for (const Booking& booking : planned.plan.after_dependencies) {
    if (booking.job == job)
      text +=
          (text.empty() ? "" : " ") + std::to_string((booking.time.start - facts.now) / kMinute);
  }
  return text;
}

JobFacts& submit_after(ExampleFacts& site, const std::string& dependency, Seconds minutes = 30) {
  JobFacts& job = site.submit(1, minutes);
  job.dependency = dependency;
  job.reason = "Dependency";
  return job;
}

template <typename State>
bool is_refused(const std::string& text) {
  try {
    State state;
    load_text(text, state);
  } catch (const std::runtime_error&) {
    return true;
  }
  return false;
}

/// It is read back whole, and no part of it is taken for the whole.
template <typename State>
void expect_round_trip(const State& state) {
  const std::string text = saved_text(state);
  State loaded;
  load_text(text, loaded);
  ck_assert(saved_text(loaded) == text);
  for (std::size_t size = 0; size + 1 < text.size(); ++size)
    ck_assert(is_refused<State>(text.substr(0, size)));
  std::string later = text;
  later.replace(later.find(" 1\n"), 3, " 2\n");
  ck_assert(is_refused<State>(later));
}

}  // namespace

TEST(a_user_without_history_is_taken_at_their_word) {
  RunHistory history;
  history.record({{1, kHour}, kMinute});
  ck_assert_double_eq(history.expected_run({2, kHour}), kHour);
}

TEST(jobs_with_the_same_limit_predict_best) {
  RunHistory history;
  history.record({{1, 10'000}, 100});
  history.record({{1, 20'000}, 20'000});
  ck_assert_double_lt(history.expected_run({1, 10'000}), 200);
  ck_assert_double_gt(history.expected_run({1, 20'000}), 12'000);
  ck_assert_int_eq(history.run_times({1, 10'000}).quantile(0.5), 100);
}

TEST(a_prediction_lies_between_what_has_passed_and_the_limit) {
  RunHistory history;
  history.record({{1, 600}, 6000});
  history.record({{1, 0}, 600});
  ck_assert_double_eq(history.expected_run({1, 600}), 600);
  for (int run = 0; run < 5; ++run) history.record({{1, 600}, 60});
  const RunTimes times = history.run_times({1, 600});
  ck_assert_int_eq(times.quantile(0.5), 60);
  ck_assert_int_eq(times.quantile(0.5, 60), 600);
  ck_assert_int_eq(times.quantile(1), 600);
  ck_assert_int_eq(times.quantile(0.5, 700), 701);
}

TEST(the_history_is_bounded) {
  RunHistory history;
  for (int run = 0; run < 200; ++run) history.record({{0, kHour}, kMinute});
  ck_assert_uint_eq(history.all().size(), RunHistory::kRunsPerUser);
  for (std::uint32_t user = 1; user <= RunHistory::kMostUsers; ++user)
    history.record({{user, kHour}, kMinute});
  ck_assert_uint_eq(history.all().size(), RunHistory::kMostUsers);
  ck_assert_double_eq(history.expected_run({0, kHour}), kHour);
}

TEST(a_forward_run_starts_each_job_when_the_last_really_ends) {
  const Snapshot snapshot =
      Cluster("1x8,busy=8,for=600").load("-n8 -t600; -n4 -t600 --array=3; -n8 -t60").snapshot;
  for (const std::size_t plans : {1, 3, 200}) {
    const std::string starts =
        starts_after(snapshot, {{1001, 70}, {1, 20}, {2, 100}, {3, 5}}, plans);
    ck_assert_str_eq(starts.c_str(), "1@10 2@30 3@230");
  }
}

TEST(a_forward_run_backfills_by_the_limits) {
  const Snapshot snapshot =
      Cluster("1x8,busy=4,for=100").load("-n8 -t60; -n4 -t600; -n4 -t90").snapshot;
  const std::string starts = starts_after(snapshot, {{1001, 110}, {1, 10}, {2, 1}, {3, 80}});
  ck_assert_str_eq(starts.c_str(), "1@80 2@90 3@0");
}

TEST(the_likely_start_follows_the_history_and_needs_one) {
  OneNode site(3 * kHour);
  const Forecast forecast = site.forecast();
  ck_assert_int_eq(forecast.likely, kNow + 2 * kHour);
  ck_assert(forecast.earliest < forecast.likely && forecast.likely < forecast.latest);
  ck_assert(forecast_starts(site.cluster.snapshot, {}, {}).empty());
}

TEST(a_job_that_has_outlasted_its_kind_is_not_expected_to_end_at_once) {
  ck_assert_int_gt(OneNode(kMinute).forecast().likely, kNow + kHour);
}

TEST(a_users_like_jobs_tend_to_be_all_short_or_all_long) {
  const auto spread_behind_thirty = [](std::uint32_t users) {
    Cluster cluster("1x8");
    std::string queue = "-n8 -t600";
    for (int job = 0; job < 30; ++job) queue += "; -n8 -t600";
    cluster.load(queue);
    Learning learning;
    ForecastQuery query;
    for (std::uint32_t job = 1; job <= 30; ++job) {
      const JobTraits traits{job % users, 10 * kHour, 8};
      query.jobs[job] = traits;
      for (int run = 0; run < 20; ++run)
        learning.history.record({traits, run % 2 == 0 ? kHour : 9 * kHour});
    }
    return forecast_starts(cluster.snapshot, learning, query).at(31).spread;
  };
  ck_assert_double_gt(spread_behind_thirty(1), spread_behind_thirty(30) + 0.2);
}

TEST(the_range_learns_from_the_errors) {
  OneNode site(3 * kHour);
  const Forecast first = site.forecast();
  ck_assert_int_lt(first.latest, kNow + 6 * kHour);
  for (Seconds job = 0; job < 400; ++job)
    site.learning.errors.record(first, kNow + kHour + job % 100 * 6 * kMinute);
  const Forecast later = site.forecast();
  ck_assert(later.earliest > kNow + 110 * kMinute - 10 * kMinute &&
            later.earliest < kNow + 130 * kMinute);
  ck_assert(later.latest > kNow + 9 * kHour && later.latest < kNow + 10 * kHour + kMinute);
}

TEST(a_chain_of_dependencies_gets_its_times_and_books_nothing) {
  ExampleFacts site(1);
  site.run(0, 4, 60);
  submit_after(site, "afterok:1(unfulfilled)").geometry.tasks = 8;
  submit_after(site, "afterany:2(unfulfilled),after:1+200(unfulfilled)");
  submit_after(site, "afterany:3(unfulfilled)?afterany:1(unfulfilled)");
  submit_after(site, "afterany:6(unfulfilled)");
  submit_after(site, "afterok:2(unfulfilled)");
  const JobFacts& other = site.submit(4, 45);
  for (const auto& [job, start] :
       std::map<JobId, std::string>{{2, "60"}, {3, "200"}, {4, "90"}, {5, "120"}, {6, "90"}})
    ck_assert_msg(dependent_starts(site, job) == start, "job %u", job);
  site.jobs.back().time_limit = 600 * kMinute;
  ck_assert_int_eq(Planned(site).start_of(other), 0);
}

TEST(a_dependency_on_an_array_waits_for_the_tasks_that_it_names) {
  ExampleFacts site(1);
  JobFacts& array = site.submit(4, 10);
  array.array_id = array.id;
  array.copies = 4;
  submit_after(site, "afterok:1_*(unfulfilled)");
  JobFacts& second = submit_after(site, "aftercorr:1_*(unfulfilled)");
  second.array_id = second.id;
  second.copies = 4;
  site.nodes.push_back({.name = "spare", .cores = 8, .memory_mb = 8000});
  site.partition("other").nodes = {1};
  second.partitions = {"other"};
  ck_assert(dependent_starts(site, 2) == "20");
  ck_assert(dependent_starts(site, 3) == "10 10 20 20");
}

TEST(singletons_follow_one_another) {
  ExampleFacts site(1);
  site.run(0, 1, 60).name = "daily";
  site.run(0, 1, 500).name = "other";
  for (int job = 0; job < 2; ++job) submit_after(site, "singleton(unfulfilled)").name = "daily";
  ck_assert(dependent_starts(site, 3) == "60" && dependent_starts(site, 4) == "90");
}

TEST(a_job_behind_a_held_or_unknown_one_has_no_time) {
  ExampleFacts site(1);
  site.submit(1, 10).priority = 0;
  for (const char* dependency :
       {"afterok:1(unfulfilled)", "afterok:2(unfulfilled)", "afterok:77(unfulfilled)",
        "afterok:1(failed)", "after:(unfulfilled)"})
    submit_after(site, dependency);
  const Planned planned(site);
  ck_assert(planned.plan.after_dependencies.empty() && planned.plan.bookings.empty());
}

TEST(a_forward_run_follows_dependencies) {
  ExampleFacts site(1);
  site.run(0, 1, 600);
  submit_after(site, "afterok:1(unfulfilled)", 600);
  submit_after(site, "afterok:2(unfulfilled)", 600);
  const std::string starts = starts_after(Planned(site).snapshot, {{1, 10}, {2, 20}, {3, 5}});
  ck_assert_str_eq(starts.c_str(), "2@10 3@30");
}

TEST(an_outlook_leaves_the_rest_of_a_comment_alone) {
  const std::string comment =
      with_outlook("disk full", {.promised = 9, .likely = 5, .overdue = true});
  ck_assert_str_eq(comment.c_str(), "dovetail:1,promised=9,likely=5,overdue\ndisk full");
  const Outlook read = outlook_in(comment);
  ck_assert(read.promised == 9 && read.likely == 5 && read.overdue && read.planned == 0);
  ck_assert(with_outlook(comment, {}) == "disk full");
  ck_assert(with_outlook("dovetail:1,likely=5", {.likely = 6}) == "dovetail:1,likely=6");
  ck_assert_int_eq(outlook_in("likely=5").likely, 0);
}

TEST(state_files_are_read_whole_or_not_at_all) {
  OneNode site(kHour);
  site.learning.errors.record(-0.25);
  expect_round_trip(site.learning);
  Promises promises;
  keep_promises(site.cluster.snapshot, kDay, promises);
  ck_assert_uint_eq(promises.by_job.size(), 1);
  expect_round_trip(promises);
  Promises loaded;
  load_text(saved_text(promises), loaded);
  ck_assert(loaded == promises);
  expect_round_trip(
      Delays{.by_job = {{7, {kNow, 5, true, 2, 3, 4}}}, .overdue = {7}, .noted_at = kNow});
  ck_assert(is_refused<Learning>("dovetail_run_times 1 0 99999999999999 1 2 3"));
}
