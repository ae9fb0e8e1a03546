#include <algorithm>
#include <initializer_list>
#include <random>
#include <string>
#include <vector>

#include "replay/metrics.hpp"
#include "replay/simulate.hpp"
#include "unit/test.hpp"

using namespace dovetail;
using namespace dovetail::replay;

namespace {

using Starts = std::vector<Seconds>;

struct Spec {
  Seconds submit;
  std::int32_t cpus;
  Seconds run;
  Seconds limit = 0;
  std::string account = "a";
  std::string partition;
  std::int64_t memory_mb = 0;
};

/// A cluster, and the jobs for it.
struct Trial {
  Trial(std::int32_t processors, const std::vector<Spec>& jobs) : cluster(flat_pool(processors)) {
    take(jobs);
  }

  Trial(const std::string& slurm_conf, const std::vector<Spec>& jobs,
        const std::string& dovetail_conf = "")
      : settings(parse_settings(dovetail_conf)),
        cluster(cluster_from(parse_slurm_conf(slurm_conf), settings)),
        priorities(priorities_from(parse_slurm_conf(slurm_conf))) {
    take(jobs);
  }

  void take(const std::vector<Spec>& jobs) {
    Log log;
    for (const Spec& job : jobs) {
      log.jobs.push_back({.line = static_cast<std::uint32_t>(log.jobs.size() + 1),
                          .submit = job.submit,
                          .run = job.run,
                          .limit = std::max(job.limit, job.run),
                          .cpus = job.cpus,
                          .memory_mb = job.memory_mb,
                          .user = log.users.number(job.account),
                          .account = log.accounts.number(job.account),
                          .partition = log.partitions.number(job.partition)});
    }
    workload = fit_to(cluster, log);
  }

  [[nodiscard]] Schedule run(std::string_view policy, const Effort& effort = {}) const {
    return simulate(workload, cluster, priorities, policy_named(policy, settings, priorities),
                    effort);
  }

  void expect(std::string_view policy, const Starts& wanted) const {
    const auto text = [policy](const Starts& starts) {
      std::string result(policy);
      for (const Seconds start : starts) result.append(" ").append(std::to_string(start));
      return result;
    };
    const std::string actual = text(run(policy).starts);
    const std::string expected = text(wanted);
    ck_assert_str_eq(actual.c_str(), expected.c_str());
  }

  Settings settings;
  Cluster cluster;
  Priorities priorities;
  Workload workload;
};

/// Bursts of lookalikes, ties in time, and limits that are far too long.
std::vector<Spec> random_jobs(unsigned seed, std::int32_t processors) {
  std::mt19937 random(seed);
  const auto below = [&](std::int64_t bound) {
    return static_cast<std::int32_t>(random() % bound);
  };
  std::vector<Spec> jobs;
  for (Seconds now = 0; jobs.size() < 60; now += below(4) * 600) {
    Spec job{now, 1 + below(below(3) == 0 ? processors : 4), 0, (1 + below(12)) * kHour / 2,
             below(2) == 0 ? "a" : "b"};
    for (int copies = below(4) == 0 ? 5 : 1; copies > 0; --copies) {
      job.run = below(2) == 0 ? job.limit : 1 + below(job.limit);
      jobs.push_back(job);
    }
  }
  return jobs;
}

std::int32_t most_in_use(const Trial& trial, const Starts& starts) {
  const std::vector<LoggedJob>& jobs = trial.workload.log.jobs;
  std::int32_t most = 0;
  for (const Seconds time : starts) {
    std::int32_t used = 0;
    for (std::size_t job = 0; job < jobs.size(); ++job) {
      if (starts[job] <= time && time < starts[job] + jobs[job].run) used += jobs[job].cpus;
    }
    most = std::max(most, used);
  }
  return most;
}

const std::string kOneNode = "NodeName=n CPUs=4\n";

}  // namespace

TEST(the_classic_policies_differ_in_whom_they_protect) {
  // The fourth job would delay the third but not the second. The fifth delays nobody.
  const Trial trial(10, {{0, 6, 100}, {1, 8, 100}, {2, 10, 100}, {3, 2, 250}, {4, 2, 50}});
  trial.expect("fcfs", {0, 100, 200, 300, 300});
  trial.expect("easy", {0, 100, 253, 3, 4});
  trial.expect("conservative", {0, 100, 200, 300, 4});
  trial.expect("default", {0, 100, 200, 300, 4});
}

TEST(completions_come_before_the_pass_of_the_same_second) {
  Trial(4, {{0, 2, 10, 100}, {1, 4, 10}, {10, 2, 20}}).expect("easy", {0, 10, 20});
}

TEST(shortcuts_change_no_start) {
  constexpr std::int32_t kProcessors = 16;
  for (unsigned seed = 1; seed <= 25; ++seed) {
    Trial trial(kProcessors, random_jobs(seed, kProcessors));
    trial.settings.reservation_depth = seed % 4;
    trial.settings.depth_is_given = seed % 2 == 0;
    trial.priorities.settings.weights = {
        .age = seed % 3 * 1000, .fairshare = seed % 5 * 1000, .job_size = 1000};
    for (const std::string_view policy : kPolicyNames) {
      const Schedule quick = trial.run(policy);
      const Schedule thorough = trial.run(policy, {.prunes = false});
      ck_assert_msg(quick.starts == thorough.starts, "seed %u, %s", seed, policy.data());
      ck_assert_int_le(most_in_use(trial, quick.starts), kProcessors);
    }
  }
}

TEST(real_nodes_are_never_overbooked) {
  for (unsigned seed = 1; seed <= 5; ++seed) {
    const Trial trial("NodeName=a[1-2] CPUs=24\nNodeName=b CPUs=36\n", random_jobs(seed, 84));
    ck_assert(trial.workload.log.skipped.empty());
    for (const std::string_view policy : kPolicyNames) {
      ck_assert_int_le(most_in_use(trial, trial.run(policy).starts), 84);
    }
  }
}

TEST(responsive_starts_the_smaller_job_first) {
  const Trial trial(4, {{0, 4, 100}, {1, 4, 5000}, {2, 4, 50}});
  trial.expect("default", {0, 100, 5100});
  trial.expect("responsive", {0, 150, 100});
}

TEST(responsive_learns_whose_limits_are_too_long) {
  Trial(4, {{0, 4, 10, 9000, "quick"}, {10, 4, 990}, {11, 4, 2000}, {12, 4, 10, 9000, "quick"}})
      .expect("responsive", {0, 10, 1010, 1000});
}

TEST(responsive_lets_no_job_starve) {
  std::vector<Spec> jobs = {{0, 1, kHour}, {1, 4, kDay}};
  for (Seconds now = kHour / 2; now < 10 * kDay; now += kHour / 2)
    jobs.push_back({now, 3, kHour / 2});
  ck_assert_int_lt(Trial(4, jobs).run("responsive").starts[1], kDay);
}

TEST(fair_share_favours_the_account_that_has_used_less) {
  const std::vector<Spec> jobs = {{0, 4, 1000, 0, "a"}, {1, 4, 10, 0, "a"}, {2, 4, 500, 0, "b"}};
  const Trial trial(kOneNode + "PriorityWeightFairshare=10000", jobs);
  trial.expect("default", {0, 1500, 1000});
  trial.expect("responsive", {0, 1500, 1000});
  trial.expect("conservative", {0, 1000, 1010});
  Trial(kOneNode + "PriorityWeightFairshare=10000", jobs, "ResponsiveWeight=1000000")
      .expect("responsive", {0, 1000, 1010});
}

TEST(shares_come_from_the_account_tree) {
  Trial trial(kOneNode + "PriorityWeightFairshare=10000",
              {{0, 3, 1000, 0, "a"}, {0, 1, 1000, 0, "b"}, {1, 4, 10, 0, "a"}, {2, 4, 10, 0, "b"}});
  trial.expect("default", {0, 0, 1010, 1000});
  trial.priorities.accounts = Accounts::parse("Account|Share\na|9\nb|1\n");
  trial.expect("default", {0, 0, 1000, 1010});
}

TEST(each_weight_of_slurm_conf_can_order_the_queue) {
  const std::string partitions = "PartitionName=p Nodes=n Default=YES\nPartitionName=q Nodes=n ";
  const std::vector<Spec> jobs = {{0, 4, 100}, {1, 3, 10}, {2, 4, 10, 0, "a", "q"}};
  Trial(kOneNode + partitions, jobs).expect("default", {0, 100, 110});
  for (const char* more : {"PriorityTier=2", "PriorityJobFactor=2\nPriorityWeightPartition=100",
                           "\nPriorityWeightJobSize=100", "\nPriorityWeightTRES=CPU=100"}) {
    Trial(kOneNode + partitions + more, jobs).expect("default", {0, 110, 100});
  }
}

TEST(placement_rules_apply_on_real_nodes) {
  const std::string nodes = "NodeName=n[1-2] CPUs=24\n";
  const std::vector<Spec> jobs = {{0, 14, 100}, {0, 14, 100}, {0, 20, 100}};
  Trial(nodes, jobs).expect("default", {0, 0, 100});
  Trial(nodes, jobs, "Rules=no").expect("default", {0, 0, 0});
}

TEST(memory_counts_on_real_nodes) {
  const Trial trial("SelectTypeParameters=CR_Core_Memory\nNodeName=n CPUs=4 RealMemory=1000\n",
                    {{0, 1, 100, 0, "a", "", 600},
                     {0, 1, 100, 0, "a", "", 600},
                     {0, 1, 100, 0, "a", "", 2000},
                     {0, 5, 100}});
  trial.expect("default", {0, 100});
  const std::vector<Remark>& skipped = trial.workload.log.skipped;
  ck_assert(skipped.size() == 2 && skipped[0].first_line == 3 && skipped[1].first_line == 4);
}

TEST(the_first_jobs_are_counted_among_the_usable_ones) {
  const Trial trial(9, {{0, 9, 10}, {1, 1, 10}, {2, 2, 10}, {3, 3, 10}});
  const std::vector<LoggedJob> jobs = fit_to(flat_pool(4), trial.workload.log, 2).log.jobs;
  ck_assert(jobs.size() == 2 && jobs[0].cpus == 1 && jobs[1].cpus == 2);
}

TEST(metrics_follow_their_definitions) {
  const Trial trial(4, {{0, 4, 95, 200, "a"}, {0, 2, 5, 0, "b"}});
  const Schedule schedule = trial.run("easy");
  const Metrics metrics = measure(trial.workload.log, schedule, 4);
  ck_assert_double_eq(metrics.mean_wait, 47.5);
  ck_assert_int_eq(metrics.max_wait, 95);
  ck_assert_double_eq(metrics.bounded_slowdown, (1 + 10) / 2.0);
  ck_assert_double_eq_tol(metrics.utilisation, 390.0 / 400, 1e-12);
  ck_assert_double_eq_tol(metrics.fairness, 121.0 / 202, 1e-12);
  ck_assert_double_eq(metrics.accounts[1].mean_wait, 95);
  ck_assert(metrics.estimates && metrics.estimates->jobs == 1 && metrics.estimates->kept == 1);
  ck_assert_int_eq(metrics.estimates->median_error, 105);

  const Series series = series_of(trial.workload.log, schedule, {0, 100}, 2);
  ck_assert_double_eq_tol(series.busy_cpus[1], 3.8, 1e-9);
  ck_assert_double_eq_tol(series.waiting_jobs[1], 0.9, 1e-9);
}
