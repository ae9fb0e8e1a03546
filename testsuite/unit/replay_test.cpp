#include <algorithm>
#include <initializer_list>
#include <random>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "replay/metrics.hpp"
#include "replay/simulate.hpp"
#include "replay/slurm_facts.hpp"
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
  Needs needs = {};
};

/// A cluster, and the jobs for it.
struct Trial {
  Trial(std::int32_t processors, const std::vector<Spec>& jobs) : cluster(flat_pool(processors)) {
    take(jobs);
  }

  Trial(Cluster machine, const std::vector<Spec>& jobs) : cluster(std::move(machine)) {
    take(jobs);
  }

  Trial(const std::string& slurm_conf, const std::vector<Spec>& jobs,
        const std::string& dovetail_conf = "")
      : settings(parse_settings(dovetail_conf)),
        cluster(cluster_from(parse_slurm_conf(slurm_conf), settings)),
        priorities(priorities_from(parse_slurm_conf(slurm_conf))),
        slurm(parse_slurm_conf(slurm_conf)) {
    take(jobs);
  }

  void take(const std::vector<Spec>& jobs) {
    for (const Spec& job : jobs) {
      log.jobs.push_back({.line = static_cast<std::uint32_t>(log.jobs.size() + 1),
                          .submit = job.submit,
                          .run = job.run,
                          .limit = std::max(job.limit, job.run),
                          .cpus = job.cpus,
                          .memory_mb = job.memory_mb,
                          .user = log.users.number(job.account),
                          .account = log.accounts.number(job.account),
                          .partition = log.partitions.number(job.partition),
                          .needs = static_cast<std::uint32_t>(log.needs.size())});
      log.needs.push_back(job.needs);
    }
    workload = fit_to(cluster, log);
  }

  /// With what sacctmgr says.
  Trial& under(std::string_view text) {
    Accounts accounts;
    accounts.read(TextFile::of(text));
    workload = fit_to(cluster, log, accounts);
    return *this;
  }

  [[nodiscard]] Schedule run(std::string_view policy, const Effort& effort = {}) const {
    return simulate(workload, cluster, priorities,
                    policy_named(policy, settings, priorities, slurm), effort);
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
  SlurmConf slurm;
  Log log;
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
    for (const std::string_view policy : kPlannerPolicies) {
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
    for (const std::string_view policy : kPlannerPolicies) {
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
  trial.under("Account|Share\na|9\nb|1\n");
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
  const std::vector<LoggedJob> jobs = fit_to(flat_pool(4), trial.workload.log, {}, 2).log.jobs;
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

TEST(a_wide_job_is_split_into_the_fewest_equal_pieces) {
  ck_assert((pieces_of(10, 4) == std::vector{4, 3, 3} && pieces_of(4, 4) == std::vector{4}));
  ck_assert((parse_cluster_sizes("2x32,64") == std::vector{32, 32, 64}));
  const Trial trial(several_clusters({4, 4}, 3),
                    {{0, 6, 100}, {0, 7, 100}, {1, 2, 100}, {2, 1, 100}});
  ck_assert_uint_eq(trial.workload.log.skipped.front().first_line, 2);
  trial.expect("gs", {0, 100, 100});
  trial.expect("gs-backfill", {0, 100, 2});
}

TEST(local_queues_are_enabled_in_the_order_of_their_policy) {
  // The first job makes the second cluster the emptier, so the next gives that one back first.
  const Trial trial(several_clusters({4, 4, 4}, 4), {{0, 1, 5, 0, "a", "1"},
                                                     {0, 8, 100, 0, "a", "1"},
                                                     {10, 12, 100, 0, "a", "3"},
                                                     {20, 12, 100, 0, "a", "2"},
                                                     {30, 12, 100, 0, "a", "1"}});
  trial.expect("gs", {0, 0, 100, 200, 300});
  trial.expect("ls-or", {0, 0, 300, 200, 100});
  trial.expect("ls-do", {0, 0, 100, 200, 300});
  trial.expect("ls-ro", {0, 0, 300, 100, 200});
}

TEST(a_job_of_one_piece_stays_at_home_except_in_one_global_queue) {
  const Trial trial(several_clusters({4, 4}, 4),
                    {{0, 4, 100, 0, "a", "1"}, {10, 4, 100, 0, "a", "1"}});
  trial.expect("gs", {0, 10});
  for (const char* policy : {"ls-or", "gp", "lp-lf"}) trial.expect(policy, {0, 100});
}

TEST(the_global_queue_goes_first_or_waits_for_an_empty_local_one) {
  std::vector<Spec> jobs = {{0, 8, 100}, {10, 4, 100, 0, "a", "1"}, {20, 8, 100}};
  const Trial trial(several_clusters({4, 4}, 4), jobs);
  trial.expect("gp", {0, 200, 100});
  trial.expect("lp-gf", {0, 200, 100});
  trial.expect("lp-lf", {0, 100, 200});
  std::set<Seconds> by_chance;
  for (Policy policy = policy_named("lp-rd", {}, {}); policy.seed < 9; ++policy.seed) {
    by_chance.insert(simulate(trial.workload, trial.cluster, {}, policy).starts[1]);
  }
  ck_assert((by_chance == std::set<Seconds>{100, 200}));
  jobs.push_back({30, 4, 100, 0, "a", "2"});
  Trial(several_clusters({4, 4}, 4), jobs).expect("lp-gf", {0, 100, 200, 100});
}

TEST(no_policy_overbooks_several_clusters_and_a_seed_fixes_the_random_ones) {
  std::vector<Spec> jobs = random_jobs(1, 32);
  for (std::size_t job = 0; job < jobs.size(); ++job) jobs[job].partition = std::to_string(job % 4);
  const Trial trial(several_clusters({8, 8, 8, 8}, 8), jobs);
  for (const std::string_view name : kQueuePolicies) {
    Policy policy = policy_named(name, {}, {});
    const Starts starts = trial.run(name).starts;
    ck_assert_int_le(most_in_use(trial, starts), 32);
    bool varies = false;
    for (policy.seed = 1; policy.seed < 5; ++policy.seed) {
      const bool same = simulate(trial.workload, trial.cluster, {}, policy).starts == starts;
      ck_assert(same || policy.seed > 1);
      varies = varies || !same;
    }
    ck_assert_msg(name == "lp-rd" || varies == (name == "ls-rd"), "%s", name.data());
  }
}

TEST(smart_starts_the_shelf_with_most_jobs_for_its_length_first) {
  Trial(4, {{0, 4, 512}, {0, 1, 448}, {0, 3, 128}, {0, 1, 128}, {0, 2, 64}, {0, 2, 64}})
      .expect("smart", {640, 192, 64, 64, 0, 0});
}

TEST(gang_lets_jobs_take_turns_up_to_its_depth) {
  const std::vector<Spec> jobs = {{0, 4, 100}, {5, 4, 40}, {6, 4, 10}};
  const Schedule two =
      Trial(kOneNode + "SchedulerTimeSlice=20\nPartitionName=p Nodes=n OverSubscribe=FORCE:2", jobs)
          .run("gang");
  // The first job only fills a gap until 20, so the slice from then is its own.
  ck_assert((two.starts == Starts{0, 40, 120} && two.ends == Starts{150, 100, 130}));
  const Trial four(4, jobs);
  const Schedule schedule = four.run("gang");
  ck_assert((schedule.starts == Starts{0, 60, 90}));
  ck_assert_int_eq(std::ranges::max(schedule.ends), 150);
  ck_assert_double_eq_tol(measure(four.workload.log, schedule, 4).utilisation, 1, 1e-12);
}

TEST(stock_books_whole_nodes_and_backfills_at_its_interval) {
  // The third job fits beside both others, and the fourth ends before the second is due.
  const std::vector<Spec> jobs = {{0, 2, 600}, {1, 3, 600}, {2, 1, 6000}, {3, 1, 60}};
  Trial(kOneNode, jobs).expect("default", {0, 600, 2, 3});
  Trial(kOneNode, jobs).expect("stock", {0, 600, 600, 30});
  Trial(kOneNode + "SchedulerParameters=bf_interval=100", jobs).expect("stock", {0, 600, 600, 100});
  for (const char* none :
       {"SchedulerParameters=bf_max_job_test=2", "SchedulerType=sched/builtin"}) {
    Trial(kOneNode + none, jobs).expect("stock", {0, 600, 600, 1200});
  }
}

TEST(stock_protects_no_job_beyond_its_window) {
  const std::vector<Spec> jobs = {{0, 2, 600}, {1, 4, 600}, {2, 1, 6000}};
  Trial(kOneNode, jobs).expect("stock", {0, 600, 1200});
  Trial(kOneNode + "SchedulerParameters=bf_window=5", jobs).expect("stock", {0, 6030, 30});
}

TEST(a_comparison_names_who_would_wait_longer) {
  const Trial trial(4, {{0, 4, 100, 0, "a"}, {1, 4, 5000, 0, "long"}, {2, 4, 90, 0, "short"}});
  const Schedule before = trial.run("default");
  const Schedule after = trial.run("responsive");
  const Log& log = trial.workload.log;
  const Comparison comparison =
      compare(after, measure(log, after, 4), before, measure(log, before, 4));
  ck_assert(comparison.sooner == 1 / 3.0 && comparison.later == 1 / 3.0);
  ck_assert_uint_eq(comparison.losses.size(), 2);
  const Loss& loss = comparison.losses.front();
  ck_assert(loss.kind == "account" && loss.name == "long" && loss.mean_wait == 189 &&
            loss.baseline_wait == 99);
}

TEST(typed_gpus_features_and_licences_bind_a_job) {
  const std::string conf =
      "Licenses=solver:1\nNodeName=a CPUs=4 Gres=gpu:a100:1 Features=rome\nNodeName=b CPUs=4 "
      "Gres=gpu:v100:1\n";
  const auto twice = [&conf](const Needs& needs, std::int32_t cpus = 1) {
    return Trial(conf, std::vector(2, Spec{.submit = 0, .cpus = cpus, .run = 100, .needs = needs}));
  };
  twice({.tres = {{"gres/gpu", 1}}}).expect("default", {0, 0});
  twice({.tres = {{"gres/gpu", 1}, {"gres/gpu:a100", 1}}}).expect("default", {0, 100});
  twice({.tres = {{"license/solver", 1}}}).expect("default", {0, 100});
  twice({.features = "rome|milan"}, 4).expect("default", {0, 100});
  const Trial unknown = twice({.features = "milan"}, 4);
  unknown.expect("default", {0, 0});
  ck_assert_uint_eq(unknown.workload.log.notes.at(0).count, 2);
}

TEST(limits_hold_jobs_back_only_where_they_are_enforced) {
  const std::vector<Spec> jobs = {{0, 1, 100}, {1, 1, 100}, {2, 1, 100, 0, "b"}};
  const std::string enforced = kOneNode + "AccountingStorageEnforce=limits\n";
  for (const char* limit : {"Account - 'a':GrpTRES=cpu=1\n", "Account - 'a':MaxJobs=1\n",
                            "Name|MaxJobsPU\nnormal|1\n"}) {
    Trial(kOneNode, jobs).under(limit).expect("default", {0, 1, 2});
    for (const char* policy : {"default", "easy", "stock"})
      Trial(enforced, jobs).under(limit).expect(policy, {0, 100, 2});
  }
  ck_assert_uint_eq(Trial(enforced, {{0, 2, 100}})
                        .under("Account - 'a':GrpTRES=cpu=1\n")
                        .workload.log.skipped.size(),
                    1);
}

TEST(shortcuts_change_no_start_under_limits) {
  for (unsigned seed = 1; seed <= 4; ++seed) {
    Trial trial("AccountingStorageEnforce=safe\nNodeName=n CPUs=16\n", random_jobs(seed, 16));
    trial.under("Account - 'a':MaxJobs=2\nAccount - 'b':GrpTRES=cpu=9\n");
    for (const char* policy : {"fcfs", "easy", "default", "stock"}) {
      ck_assert_msg(trial.run(policy).starts == trial.run(policy, {.prunes = false}).starts,
                    "seed %u, %s", seed, policy);
    }
  }
}

TEST(a_higher_tier_or_qos_preempts_and_the_victim_runs_again) {
  std::vector<Spec> jobs = {{0, 4, 1000}, {10, 4, 100, 0, "b", "urgent", 0, {.qos = "high"}}};
  const std::string conf = kOneNode +
                           "PartitionName=p Nodes=n Default=YES\nPartitionName=urgent Nodes=n "
                           "PriorityTier=2\nPreemptMode=REQUEUE\n";
  Trial(conf, jobs).expect("default", {0, 1000});
  Trial by_qos(conf + "PreemptType=preempt/qos", jobs);
  for (const Trial& trial : {Trial(conf + "PreemptType=preempt/partition_prio", jobs),
                             by_qos.under("Name|Preempt\nhigh|normal\nnormal|\n")}) {
    trial.expect("default", {110, 10});
    trial.expect("stock", {110, 10});
    ck_assert_uint_eq(trial.run("default").requeues, 1);
  }
}

TEST(an_owner_waits_for_the_borrowers_grace) {
  const std::vector<Spec> jobs = {{0, 4, 1000}, {10, 4, 100, 0, "b"}};
  const std::string owner = "ServiceClass=lab Users=b Own=1";
  Trial(kOneNode, jobs, owner).expect("default", {110, 10});
  Trial(kOneNode, jobs, owner + " ReclaimGrace=60").expect("default", {170, 70});
  Trial(kOneNode, jobs, owner + " ReclaimGrace=995").expect("default", {0, 1000});
}

TEST(shortcuts_change_no_start_on_nodes_that_leave_no_choice) {
  for (unsigned seed = 1; seed <= 5; ++seed) {
    const Trial trial("NodeName=n CPUs=16\n", random_jobs(seed, 16));
    for (const std::string_view policy : kPlannerPolicies) {
      ck_assert_msg(trial.run(policy).starts == trial.run(policy, {.prunes = false}).starts,
                    "seed %u, %s", seed, policy.data());
    }
  }
}

TEST(a_qos_adds_to_priority) {
  Trial(kOneNode + "PriorityWeightQOS=100",
        {{0, 4, 100}, {1, 4, 10}, {2, 4, 10, 0, "a", "", 0, {.qos = "high"}}})
      .under("Name|Priority\nhigh|5\n")
      .expect("default", {0, 110, 100});
}

TEST(fair_share_charges_by_the_billing_weights) {
  const std::string conf =
      "PriorityWeightFairshare=10000\nNodeName=n CPUs=4 RealMemory=9000\nPartitionName=p Nodes=n ";
  const std::vector<Spec> jobs = {
      {0, 3, 1000, 0, "a"}, {0, 1, 1000, 0, "b", "", 8192}, {1, 4, 10, 0, "a"}, {2, 4, 10, 0, "b"}};
  Trial(conf + "TRESBillingWeights=CPU=1,Mem=0.2G", jobs).expect("default", {0, 0, 1010, 1000});
  Trial(conf + "TRESBillingWeights=CPU=1,Mem=0.3G", jobs).expect("default", {0, 0, 1000, 1010});
}

TEST(a_reservation_keeps_its_nodes_empty) {
  Trial trial(kOneNode,
              {{0, 4, 900}, {1, 4, 60}, {2, 4, 60, 0, "a", "", 0, {.reservation = "course"}}});
  trial.cluster.facts.reservations = read_reservations(
      TextFile::of(
          "Name|TimeStart|TimeEnd|NodeName\ncourse|1970-01-01T00:10:00|1970-01-01T00:20:00|n\n"),
      "UTC", trial.cluster.facts.nodes);
  trial.under("").expect("default", {1200, 1});
  trial.expect("stock", {1200, 30});
  ck_assert_uint_eq(trial.workload.log.skipped.at(0).first_line, 3);
}

TEST(no_job_spans_switches_that_nothing_joins) {
  const std::string leaves = "SwitchName=s1 Nodes=n1\nSwitchName=s2 Nodes=n2\n";
  for (const bool joined : {false, true}) {
    const auto files = [&](const std::string& /*path*/) {
      return (joined ? "SwitchName=top Switches=s[1-2]\n" : "") + leaves;
    };
    Trial trial(
        cluster_from(parse_slurm_conf("TopologyPlugin=topology/tree\nNodeName=n[1-2] CPUs=4\n"), {},
                     "slurm.conf", files),
        {{0, 8, 100}});
    ck_assert_uint_eq(trial.workload.log.jobs.size(), joined ? 1 : 0);
  }
}

TEST(memory_is_for_each_node_where_it_cannot_be_for_each_cpu) {
  const std::string node = "NodeName=n CPUs=4 RealMemory=1000\nPartitionName=p Nodes=n ";
  for (const char* key : {"OverSubscribe=EXCLUSIVE", "Shared=EXCLUSIVE"}) {
    Trial(node + key, std::vector(2, Spec{0, 1, 100, 0, "a", "", 400})).expect("default", {0, 100});
  }
}
