// What the builder makes of jobs, nodes and reservations.
#include <cstdlib>
#include <ctime>

#include "facts/saved.hpp"
#include "unit/example_facts.hpp"
#include "unit/test.hpp"

namespace dovetail::test {
namespace {

Seconds seconds_left(const Facts& facts) {
  return Planned(facts).snapshot.running[0].end - facts.now;
}

TEST(an_overdue_job_is_expected_to_end_with_overtimelimit) {
  ExampleFacts site(1);
  JobFacts& job = site.run(0, 8, 10);
  site.partitions[0].over_time_limit = 30 * kMinute;
  ck_assert_int_eq(seconds_left(site), 10 * kMinute);
  job.end_time = site.now - 20 * kMinute;
  ck_assert_int_eq(seconds_left(site), 10 * kMinute);
  site.partitions[0].over_time_limit = kNever;
  ck_assert_int_eq(seconds_left(site), 20 * kMinute);
  site.partitions[0].over_time_limit = 0;
  ck_assert_int_eq(seconds_left(site), 5);
}

TEST(a_completing_node_is_expected_to_take_as_long_again) {
  ExampleFacts site(1);
  JobFacts& leaving = site.run(0, 1, 10);
  leaving.state = JobFacts::State::completing;
  leaving.end_time = site.now - 3 * kMinute;
  const JobFacts& job = site.submit(1, 10);
  ck_assert_int_eq(Planned(site).start_of(job), 3);
}

TEST(a_job_with_a_begin_time_gets_an_estimate_and_holds_nothing) {
  ExampleFacts site(1);
  JobFacts& later = site.submit(8, 60);
  later.eligible_time = site.now + 10 * kMinute;
  const JobFacts& behind = site.submit(8, 30);
  const Planned planned(site);
  ck_assert_int_eq(planned.start_of(behind), 0);
  ck_assert_int_eq(planned.start_of(later), 30);
  ck_assert(!planned.booking_of(later)->guaranteed);
}

/// A wide job, and behind it a heterogeneous one whose small component is in a higher tier.
struct MixedTiers : ExampleFacts {
  MixedTiers() : ExampleFacts(3) {
    partition("urgent").tier = 9;
    for (NodeIndex node = 0; node < 3; ++node) run(node, 8, 10);
    submit(24, 60);
    submit(1, 60).partitions = {"urgent"};
    submit(16, 60);
    jobs[4].group = jobs[5].group = jobs[4].id;
  }
  [[nodiscard]] Seconds start_of_the_wide_job() const { return Planned(*this).start_of(jobs[3]); }
};

TEST(a_heterogeneous_job_ranks_as_its_least_favoured_component) {
  MixedTiers site;
  ck_assert_int_eq(site.start_of_the_wide_job(), 10);
  site.config.scheduler_parameters = "bf_hetjob_prio=min";
  ck_assert_int_eq(site.start_of_the_wide_job(), 10);
  site.config.scheduler_parameters = "bf_hetjob_prio=max";
  ck_assert_int_eq(site.start_of_the_wide_job(), 70);
}

TEST(a_heterogeneous_job_stays_whole_under_service_classes) {
  ExampleFacts site(3);
  site.settings.classes = {{.name = "physics", .accounts = {"physics"}, .own = 1}};
  site.run(1, 8, 20).association = ExampleFacts::kRoot;
  site.run(2, 8, 20).association = ExampleFacts::kRoot;
  JobFacts& first = site.submit(8, 60);
  JobFacts& second = site.submit(8, 60);
  first.group = second.group = first.id;
  const Planned planned(site);
  ck_assert_int_eq(planned.start_of(first), 20);
  ck_assert_int_eq(planned.start_of(second), 20);
}

TEST(a_job_counts_once_against_bf_max_job_user_under_classes) {
  ExampleFacts site(2);
  site.settings.classes = {{.name = "physics", .accounts = {"physics"}, .own = 1}};
  site.config.scheduler_parameters = "bf_max_job_user=2";
  site.run(0, 8, 10);
  site.run(1, 8, 10);
  site.submit(8, 10);
  const JobFacts& wide = site.submit(16, 10);
  const Planned planned(site);
  ck_assert_int_eq(planned.start_of(wide), 20);
  ck_assert(planned.booking_of(wide)->guaranteed);
}

TEST(a_job_counts_once_against_bf_max_job_user_beside_a_magnetic_reservation) {
  ExampleFacts site(3);
  site.config.scheduler_parameters = "bf_max_job_user=2";
  site.reservations.push_back({.name = "course",
                               .start = site.now + 600 * kMinute,
                               .end = site.now + 700 * kMinute,
                               .nodes = {2},
                               .magnetic = true,
                               .allowed_users = {"ann"}});
  for (NodeIndex node = 0; node < 3; ++node) site.run(node, 8, 10);
  site.submit(8, 10);
  const JobFacts& wide = site.submit(24, 10);
  const Planned planned(site);
  ck_assert_int_eq(planned.start_of(wide), 20);
  ck_assert(planned.booking_of(wide)->guaranteed);
}

TEST(a_class_admits_only_accounts_that_slurm_has_verified) {
  ExampleFacts site(1);
  site.settings.classes = {{.name = "owners", .accounts = {"science"}, .own = 1}};
  JobFacts& job = site.submit(1, 10);
  const auto class_of_the_job = [&] {
    return Planned(site).snapshot.component_at(0).owner.service_class;
  };
  ck_assert_int_eq(class_of_the_job(), 0);
  // Slurm keeps what the user wrote, and charges the default account.
  job.account = "science";
  job.association = ExampleFacts::kRoot;
  ck_assert_int_eq(class_of_the_job(), kNoClass);
  job.association = 0;
  job.account_unverified = true;
  ck_assert_int_eq(class_of_the_job(), kNoClass);
}

TEST(a_job_with_several_qos_takes_the_one_that_lets_it_start) {
  ExampleFacts site(2);
  site.add_qos("full").limits.group = {{kJobs, 1}};
  site.add_qos("free");
  site.run(0, 1, 30, "full");
  JobFacts& job = site.submit(1, 10, "full");
  ck_assert_int_eq(Planned(site).start_of(job), 30);
  job.qos = "full,free";
  ck_assert_int_eq(Planned(site).start_of(job), 0);
}

TEST(a_job_without_a_limit_has_each_partitions_default) {
  ExampleFacts site(1);
  site.partitions[0].max_time = 120 * kMinute;
  site.partition("short").default_time = 15 * kMinute;
  site.run(0, 4, 30);
  site.submit(8, 60);
  JobFacts& job = site.submit(4, 0);
  job.partitions = {"batch", "short"};
  const Planned planned(site);
  ck_assert_int_eq(planned.start_of(job), 0);
  ck_assert_int_eq(planned.minutes_of(job), 15);
  ck_assert_str_eq(planned.partition_of(job).c_str(), "short");
}

TEST(a_job_without_memory_has_each_partitions_default) {
  ExampleFacts site(1);
  site.config.books_memory = true;
  site.partitions[0].default_memory = {6000};
  site.partition("lean").default_memory = {1000};
  site.run(0, 1, 30).holdings[0].memory_mb = 4000;
  JobFacts& job = site.submit(1, 10);
  job.geometry.memory_mb = 6000;
  ck_assert_int_eq(Planned(site).start_of(job), 30);
  job.partitions = {"batch", "lean"};
  ck_assert_int_eq(Planned(site).start_of(job), 0);
}

TEST(a_partition_may_have_select_type_parameters_of_its_own) {
  ExampleFacts site(1);
  site.nodes[0].cores_per_socket = 4;
  const JobFacts& job = site.submit(1, 10);
  ck_assert_int_eq(Planned(site).booking_of(job)->layout[0].taken.cores, 1);
  site.partitions[0].selects_differently = true;
  site.partitions[0].grain = Grain::socket;
  ck_assert_int_eq(Planned(site).booking_of(job)->layout[0].taken.cores, 4);
}

TEST(allowaccounts_covers_the_accounts_below_where_the_release_says_so) {
  ExampleFacts site(2);
  site.partitions[0].nodes = {0};
  site.partition("owned").allowed_accounts = {"science"};
  site.run(0, 8, 30);
  JobFacts& job = site.submit(1, 10);
  job.partitions = {"batch", "owned"};
  ck_assert_int_eq(Planned(site).start_of(job), 30);
  site.config.accounts_cover_subaccounts = site.config.enforces_associations = true;
  ck_assert_int_eq(Planned(site).start_of(job), 0);
  site.partitions[1].allowed_accounts.clear();
  site.partitions[1].denied_accounts = {"science"};
  ck_assert_int_eq(Planned(site).start_of(job), 30);
}

TEST(a_magnetic_reservation_draws_in_the_jobs_of_its_members) {
  ExampleFacts site(1);
  site.config.enforces_associations = true;
  ReservationFacts& reservation = site.reservations.emplace_back(ReservationFacts{
      .name = "course", .start = site.now, .end = site.now + 60 * kMinute, .nodes = {0}});
  reservation.allowed_accounts = {"science"};
  const JobFacts& job = site.submit(1, 10);
  ck_assert_int_eq(Planned(site).start_of(job), 60);
  reservation.magnetic = true;
  ck_assert_int_eq(Planned(site).start_of(job), 0);
  reservation.denied_users = {"ann"};
  ck_assert_int_eq(Planned(site).start_of(job), 60);
}

TEST(within_lets_a_job_preempt_lower_ones_of_its_own_qos) {
  ExampleFacts site(1);
  site.config.preempts_by_qos = true;
  site.config.preemption = PreemptMode::remove;
  QosFacts& qos = site.add_qos("normal");
  qos.preemption = PreemptMode::remove;
  JobFacts& running = site.run(0, 8, 30, "normal");
  running.priority = 1;
  const JobFacts& job = site.submit(8, 10, "normal");
  ck_assert_int_eq(Planned(site).start_of(job), 30);
  qos.preempt_flags.within = true;
  ck_assert_int_eq(Planned(site).start_of(job), 0);
  running.priority = 5000;
  ck_assert_int_eq(Planned(site).start_of(job), 30);
}

TEST(a_floating_reservation_never_comes_nearer) {
  ExampleFacts site(1);
  site.reservations.push_back({.name = "floating",
                               .start = 60 * kMinute,
                               .end = 120 * kMinute,
                               .nodes = {0},
                               .floats = true});
  site.run(0, 8, 50);
  const JobFacts& brief = site.submit(8, 30);
  const JobFacts& lengthy = site.submit(8, 90);
  const Planned planned(site);
  ck_assert_int_eq(planned.start_of(brief), 50);
  ck_assert_int_eq(planned.start_of(lengthy), Planned::kNone);
}

std::vector<Interval> windows_in_zone(const std::string& saved, const char* zone) {
  setenv("TZ", zone, 1);
  tzset();
  return Planned(load_facts(saved, "saved.json")).snapshot.reservations[0].windows;
}

TEST(a_saved_cluster_has_the_same_reservations_in_any_time_zone) {
  ExampleFacts site(1);
  site.reservations.push_back({.name = "office",
                               .start = site.now,
                               .end = site.now + kMinute,
                               .recurrence = Recurrence::weekdays,
                               .nodes = {0}});
  const std::string saved = save_facts(site);
  const std::vector<Interval> windows = windows_in_zone(saved, "UTC");
  ck_assert_uint_eq(windows.size(), kMaxWindows);
  ck_assert(windows == windows_in_zone(saved, "Pacific/Auckland"));
  ck_assert(windows == windows_in_zone(saved, "America/New_York"));
}

}  // namespace
}  // namespace dovetail::test
