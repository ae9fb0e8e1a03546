// What the builder makes of the limits of associations and QOS.
#include "unit/example_facts.hpp"
#include "unit/test.hpp"

namespace dovetail::test {
namespace {

TEST(a_limit_of_a_parent_account_binds_its_users) {
  ExampleFacts site(2);
  site.limits_of(ExampleFacts::kScience).group = {{"cpu", 8}};
  site.run(0, 6, 30);
  const JobFacts& job = site.submit(4, 10);
  ck_assert_int_eq(Planned(site).start_of(job), 30);
  site.config.enforces_limits = false;
  ck_assert_int_eq(Planned(site).start_of(job), 0);
}

TEST(a_limit_of_the_qos_overrides_the_same_limit_of_the_association) {
  ExampleFacts site(2);
  site.limits_of(ExampleFacts::kPhysics).group = {{"cpu", 4}};
  site.add_qos("large").limits.group = {{"cpu", 12}};
  const JobFacts& overriding = site.submit(8, 30, "large");
  const JobFacts& plain = site.submit(1, 10);
  const Planned planned(site);
  ck_assert_int_eq(planned.start_of(overriding), 0);
  // The first job still counts towards the limit that it overrides.
  ck_assert_int_eq(planned.start_of(plain), 30);
}

TEST(the_qos_of_the_partition_comes_first_unless_the_jobs_has_overpartqos) {
  ExampleFacts site(2);
  site.add_qos("of_partition").per_user = {{kJobs, 1}};
  QosFacts& own = site.add_qos("own");
  own.per_user = {{kJobs, 2}};
  site.partitions[0].qos = "of_partition";
  site.run(0, 1, 30, "own");
  const JobFacts& job = site.submit(1, 10, "own");
  ck_assert_int_eq(Planned(site).start_of(job), 30);
  own.overrides_partition_qos = true;
  ck_assert_int_eq(Planned(site).start_of(job), 0);
}

TEST(a_qos_that_is_the_jobs_and_its_partitions_counts_the_job_once) {
  ExampleFacts site(2);
  site.add_qos("both").limits.group = {{"cpu", 8}};
  site.partitions[0].qos = "both";
  site.run(0, 4, 30, "both");
  const JobFacts& job = site.submit(4, 10, "both");
  ck_assert_int_eq(Planned(site).start_of(job), 0);
}

TEST(a_limit_factor_scales_the_associations_limit_for_its_own_jobs) {
  ExampleFacts site(2);
  site.limits_of(ExampleFacts::kPhysics).group = {{"cpu", 4}};
  QosFacts& twice = site.add_qos("twice");
  twice.scales_limits = true;
  twice.limit_factor = 2;
  site.run(0, 4, 30);
  const JobFacts& scaled = site.submit(4, 60, "twice");
  const JobFacts& beyond = site.submit(1, 10, "twice");
  const JobFacts& plain = site.submit(1, 10);
  const Planned planned(site);
  ck_assert_int_eq(planned.start_of(scaled), 0);
  ck_assert_int_eq(planned.start_of(beyond), 30);
  ck_assert_int_eq(planned.start_of(plain), 60);
}

TEST(time_to_run_frees_up_while_jobs_run) {
  ExampleFacts site(2);
  site.limits_of(ExampleFacts::kPhysics).minutes_to_run = {{"cpu", 400}};
  site.run(0, 4, 100);
  const JobFacts& job = site.submit(2, 60);
  const JobFacts& too_large = site.submit(8, 60);
  const Planned planned(site);
  // 120 core-minutes are free once four cores have run for 30 minutes.
  ck_assert_int_eq(planned.start_of(job), 30);
  ck_assert_int_eq(planned.start_of(too_large), Planned::kNone);
}

TEST(a_heterogeneous_job_waits_until_all_its_components_are_within_time_to_run) {
  ExampleFacts site(3);
  site.limits_of(ExampleFacts::kPhysics).minutes_to_run = {{"cpu", 400}};
  site.run(0, 2, 100);
  JobFacts& first = site.submit(2, 75);
  JobFacts& second = site.submit(2, 75);
  first.group = second.group = first.id;
  const Planned planned(site);
  ck_assert_int_eq(planned.start_of(first), 50);
  ck_assert_int_eq(planned.start_of(second), 50);
  second.time_limit = 130 * kMinute;
  ck_assert_int_eq(Planned(site).start_of(first), Planned::kNone);
}

TEST(an_administrator_may_lift_a_limit_for_one_job) {
  ExampleFacts site(2);
  site.limits_of(ExampleFacts::kPhysics).group = {{"cpu", 4}};
  JobFacts& job = site.submit(8, 10);
  ck_assert_int_eq(Planned(site).start_of(job), Planned::kNone);
  job.waived_limits = {"cpu"};
  ck_assert_int_eq(Planned(site).start_of(job), 0);
}

TEST(time_min_grows_past_the_partitions_limit_under_partitiontimelimit) {
  ExampleFacts site(1);
  site.partitions[0].max_time = 60 * kMinute;
  site.add_qos("long").overrides_max_time = true;
  JobFacts& job = site.submit(1, 300, "long");
  job.min_time = 120 * kMinute;
  ck_assert_int_eq(Planned(site).minutes_of(job), 300);

  site.reservations.push_back({.name = "later",
                               .start = site.now + 200 * kMinute,
                               .end = site.now + 250 * kMinute,
                               .nodes = {0}});
  ck_assert_int_eq(Planned(site).start_of(job), 0);
  ck_assert_int_eq(Planned(site).minutes_of(job), 200);

  site.config.scheduler_parameters = "time_min_as_soft_limit";
  const Planned soft(site);
  ck_assert_int_eq(soft.start_of(job), 0);
  ck_assert_int_eq(soft.minutes_of(job), 120);
  ck_assert_int_eq(soft.snapshot.component_at(0).hard_limit, 300 * kMinute);
  job.deadline = site.now + 600 * kMinute;
  ck_assert_int_eq(Planned(site).start_of(job), 250);
  ck_assert_int_eq(Planned(site).minutes_of(job), 300);

  job.qos.clear();
  ck_assert_int_eq(Planned(site).start_of(job), Planned::kNone);
}

TEST(small_jobs_do_not_starve_a_large_one_of_their_common_limit) {
  ExampleFacts site(4);
  site.limits_of(ExampleFacts::kPhysics).group = {{"cpu", 8}};
  site.run(0, 4, 30);
  const JobFacts& large = site.submit(8, 10);
  const JobFacts& lengthy = site.submit(1, 60);
  const JobFacts& brief = site.submit(1, 20);
  const Planned planned(site);
  ck_assert_int_eq(planned.start_of(large), 30);
  ck_assert_int_eq(planned.start_of(lengthy), 40);
  ck_assert_int_eq(planned.start_of(brief), 0);
}

}  // namespace
}  // namespace dovetail::test
