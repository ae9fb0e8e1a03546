// why's numbers and advice, when, the comparison of two jobs, trials of priorities, and status.
#include <algorithm>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "explain/agenda.hpp"
#include "explain/comparison.hpp"
#include "explain/openings.hpp"
#include "explain/status.hpp"
#include "explain/trial.hpp"
#include "explain/when.hpp"
#include "unit/explain_cluster.hpp"
#include "unit/test.hpp"

namespace dovetail::explain {
namespace {

/// Two nodes of 24 cores: one with four a100, and one with four v100.
ExampleFacts gpu_cluster() {
  ExampleFacts facts = cluster({24, 24});
  facts.config.books_memory = true;
  facts.partitions[0].default_memory = {1000, true};
  facts.nodes[0].devices = {{"gpu", 4}, {"gpu:a100", 4}};
  facts.nodes[1].devices = {{"gpu", 4}, {"gpu:v100", 4}};
  return facts;
}

JobFacts& with_memory(JobFacts& job, std::int64_t memory_mb) {
  job.geometry.memory_mb = memory_mb;
  job.geometry.memory_given = true;
  return job;
}

void hold_a100(ExampleFacts& facts, std::int64_t gpus, Seconds minutes) {
  facts.run(0, 1, minutes);
  facts.jobs.back().holdings[0].devices = {{"gpu", gpus}, {"gpu:a100", gpus}};
}

Draft draft_of(std::int64_t tasks, Seconds minutes) {
  Draft draft;
  draft.job.geometry.tasks = tasks;
  draft.job.time_limit = minutes * kMinute;
  return draft;
}

Why why_last(PlannedCluster& cluster) {
  return explain_job(cluster, {&cluster.facts().jobs.back()});
}

std::int64_t idle_cores(const Facts& facts, IdleCause cause) {
  PlannedCluster cluster(facts);
  return idleness_of(cluster).by_cause.at(static_cast<std::size_t>(cause)).cores;
}

std::string error_of(const auto& action) {
  try {
    action();
  } catch (const std::runtime_error& error) {
    return error.what();
  }
  return "";
}

}  // namespace

TEST(a_lack_of_gpus_is_given_in_numbers_with_another_type_to_take) {
  ExampleFacts facts = gpu_cluster();
  hold_a100(facts, 2, 60);
  with_memory(facts.submit(1, 30), 1000).geometry.devices = {{"gpu", "a100", 0, 4}};
  PlannedCluster cluster(facts);
  const Why why = why_last(cluster);
  const Scarcity& lack = why.obstacles.scarcity.value();
  ck_assert(lack.kind == "gpu:a100" && lack.need == 4 && lack.nodes == 1 && lack.free == 2);
  ck_assert_int_eq(lack.enough_at, kNow + kHour);
  ck_assert(why.advice.gpu_type == "v100");
}

TEST(a_lack_of_memory_is_given_in_numbers_with_the_most_that_would_start) {
  ExampleFacts facts = cluster({24});
  facts.config.books_memory = true;
  facts.run(0, 1, 60);
  facts.jobs[0].holdings[0].memory_mb = 130000;
  with_memory(facts.submit(1, 30), 64 * 1024);
  PlannedCluster cluster(facts);
  const Why why = why_last(cluster);
  const Scarcity& lack = why.obstacles.scarcity.value();
  ck_assert(lack.resource == Scarcity::Resource::memory_mb && lack.free == 60000);
  ck_assert(why.advice.memory_mb == 56 * 1024);
}

TEST(a_long_job_is_not_told_to_become_a_very_short_one) {
  for (const Seconds minutes : {600, 2880}) {
    ExampleFacts facts = cluster({24, 24});
    facts.run(0, 24, 29);
    facts.submit(48, 60);
    facts.submit(24, minutes);
    PlannedCluster cluster(facts);
    ck_assert(why_last(cluster).advice.time_limit.value_or(0) ==
              (minutes == 600 ? 28 * kMinute : 0));
  }
}

TEST(a_limit_above_a_year_is_within_a_partition_that_has_none) {
  ExampleFacts facts = cluster({24});
  ck_assert(starts_now(facts, facts.submit(1, 2 * kYear / kMinute).id));
  ck_assert(!PlannedCluster(facts).is_too_long(facts.jobs[0]));
}

TEST(the_job_that_decides_a_start_is_named_however_far_ahead_it_lies) {
  ExampleFacts facts = cluster({24});
  facts.run(0, 24, 60);
  for (int i = 0; i < 12; ++i) facts.submit(24, 60);
  PlannedCluster cluster(facts);
  const Why why = why_last(cluster);
  ck_assert(why.obstacles.blockers.back().job == 12 && why.obstacles.blockers.back().decides);
  ck_assert_uint_eq(why.obstacles.jobs_ahead, 11);
}

TEST(a_jobs_other_partitions_are_its_own) {
  ExampleFacts facts = cluster({24, 24, 24});
  facts.partitions[0].nodes = {0};
  facts.partitions.push_back({.name = "second", .nodes = {1, 2}});
  facts.run(0, 24, 30);
  facts.run(1, 24, 60);
  facts.submit(48, 60).partitions = {"second"};
  facts.submit(24, 600).partitions = {"batch", "second"};
  PlannedCluster cluster(facts);
  const Why why = why_last(cluster);
  ck_assert(why.nodes_in_other_partitions == 2 && why.excluded_nodes.empty());
  ck_assert(why.advice.time_limit == 59 * kMinute);
}

TEST(a_chain_of_dependencies_is_followed_to_its_start_or_to_a_broken_link) {
  ExampleFacts facts = cluster({24});
  facts.run(0, 1, 60);
  for (JobId id = 1; id < 4; ++id) {
    JobFacts& job = facts.submit(1, 5);
    job.reason = "Dependency";
    job.dependency = "afterok:" + std::to_string(id) + "(unfulfilled)";
  }
  PlannedCluster whole(facts);
  ck_assert(why_last(whole).chain.job->id == 1 && why_last(whole).chain.steps == 3);
  facts.jobs[1].reason = "DependencyNeverSatisfied";
  PlannedCluster broken(facts);
  ck_assert_uint_eq(why_last(broken).chain.job->id, 2);
}

TEST(each_task_of_an_array_has_its_own_name_and_start) {
  ExampleFacts facts = cluster({24});
  facts.run(0, 24, 60);
  JobFacts& array = facts.submit(24, 60);
  array.array_id = array.id;
  array.array_task = 3;
  array.copies = 4;
  array.array_tasks = "3-7:2,20%9";
  ck_assert(label_of(array) == "2_[3-7:2,20%9]");
  PlannedCluster cluster(facts);
  Names labels;
  for (const Item& item : agenda_of(cluster).waiting) labels.push_back(item.label());
  ck_assert(labels == (Names{"2_3", "2_5", "2_7", "2_20"}));
  ck_assert_int_eq(explain_job(cluster, find_job(facts, "2_7")).slot->time.start, kNow + 3 * kHour);
  ck_assert(error_of([&] { find_job(facts, "2_4"); }).starts_with("there is no job 2_4"));
}

TEST(jobs_that_a_filter_leaves_out_still_take_their_nodes) {
  ExampleFacts facts = cluster({24});
  facts.run(0, 24, 60).account = "biology";
  facts.submit(24, 60);
  facts.submit(24, 60).user = "bob";
  facts.jobs.back().account = "biology";
  PlannedCluster cluster(facts);
  for (const auto& [filter, job] :
       {std::pair(JobFilter{.users = "bob,eve"}, 3U),
        std::pair(JobFilter{.partitions = "batch", .accounts = "Physics"}, 2U)}) {
    const Agenda agenda = agenda_of(cluster, filter);
    ck_assert(agenda.waiting.size() == 1 && agenda.waiting[0].job->id == job);
    ck_assert_uint_eq(agenda.others.size(), 2);
  }
}

TEST(when_gives_the_start_that_the_job_gets_and_each_alternative_holds) {
  int alternatives = 0;
  for (unsigned seed = 0; seed < 20; ++seed) {
    const ExampleFacts facts = busy_cluster(seed);
    const auto start_of = [&](const JobFacts& form) {
      ExampleFacts changed = facts;
      changed.submit(static_cast<std::int32_t>(form.geometry.tasks), form.time_limit / kMinute);
      PlannedCluster after(changed);
      return why_last(after).slot->time.start;
    };
    PlannedCluster cluster(facts);
    const Draft draft = draft_of(12 * (1 + seed % 4), 300);
    const When when = foresee(cluster, draft);
    ck_assert_int_eq(when.best.start(), start_of(draft.job));
    for (const Prospect& each : when.alternatives) {
      ck_assert_int_eq(each.start(), start_of(each.job));
      ck_assert_int_le(2 * (each.start() - kNow), when.best.start() - kNow);
      ++alternatives;
    }
  }
  ck_assert_int_gt(alternatives, 5);
}

TEST(when_starts_the_components_of_a_heterogeneous_job_together) {
  ExampleFacts facts = gpu_cluster();
  facts.partitions[0].is_default = true;
  hold_a100(facts, 2, 60);
  PlannedCluster cluster(facts);
  Draft draft = draft_of(4, 30);
  draft.later_components = {draft_of(1, 30)};
  draft.later_components[0].job.geometry.devices = {{"gpu", "a100", 0, 4}};
  const When when = foresee(cluster, draft);
  ck_assert_uint_eq(when.components.size(), 2);
  for (const NodeIndex component : {0U, 1U}) {
    ck_assert_int_eq(when.components[component].start(), kNow + kHour);
    ck_assert_uint_eq(when.components[component].slot->layout.at(0).node, 1 - component);
  }
  ck_assert(when.why.obstacles.scarcity.value().kind == "gpu:a100");

  draft.later_components.push_back(draft_of(1, 30));
  ck_assert(error_of([&] { foresee(cluster, draft); }).ends_with("each on nodes of its own"));
  draft.later_components.back() = draft_of(49, 30);
  ck_assert(error_of([&] { foresee(cluster, draft); }).starts_with("component 2 of the job"));
}

TEST(when_names_the_reason_that_a_job_would_never_start) {
  ExampleFacts facts = gpu_cluster();
  facts.partitions[0].max_time = kDay;
  PlannedCluster cluster(facts);
  Draft many = draft_of(1, 5);
  many.job.geometry.devices = {{"gpu", "", 0, 5}};
  Draft unknown = draft_of(1, 5);
  unknown.job.geometry.devices = {{"gpu", "h100", 0, 1}};
  for (const auto& each :
       {std::pair(draft_of(49, 5), "cannot hold it"), std::pair(many, "cannot hold it"),
        std::pair(draft_of(1, 1441), "1440 minutes"), std::pair(unknown, "no node has gpu:h100")}) {
    const std::string error = error_of([&] { foresee(cluster, each.first); });
    ck_assert_msg(error.find(each.second) != std::string::npos, "%s: %s", each.second,
                  error.c_str());
  }
}

TEST(a_new_job_is_ranked_by_the_clusters_weights) {
  ExampleFacts facts = cluster({24, 24});
  facts.priorities = {.multifactor = true, .settings = {.weights = {.qos = 1000}}};
  facts.qos = {
      {.name = "normal", .priority = 1}, {.name = "high", .priority = 10}, {.name = "staff"}};
  facts.associations = {{.id = 1, .account = "root"},
                        {.id = 2,
                         .parent = 1,
                         .account = "root",
                         .user = "ann",
                         .is_default = true,
                         .default_qos = "normal",
                         .allowed_qos = {"normal", "high"}}};
  facts.run(0, 24, 30);
  facts.submit(48, 60).priority = 500;
  PlannedCluster cluster(facts);
  Draft draft = draft_of(24, 120);
  ck_assert(find_openings(cluster, draft).empty());
  ck_assert_int_eq(foresee(cluster, draft).best.start(), kNow + 90 * kMinute);
  draft.job.qos = "high";
  ck_assert_int_eq(find_openings(cluster, draft).at(0).tasks, 24);
  ck_assert_int_eq(foresee(cluster, draft).best.start(), kNow);
  draft.job.qos = "staff";
  ck_assert(error_of([&] { find_openings(cluster, draft); }).find("may not use") !=
            std::string::npos);

  JobFacts& job = facts.submit(24, 120);
  job.association = 2;
  job.qos = "normal";
  job.priority = 100;
  PlannedCluster queued(facts);
  ck_assert(why_last(queued).advice.qos == "high");
}

TEST(other_shares_move_jobs_and_the_same_shares_move_none) {
  ExampleFacts facts = cluster({24});
  facts.priorities = {.multifactor = true, .settings = {.weights = {.fairshare = 1000}}};
  facts.associations = {{.id = 1, .account = "root", .usage = 30},
                        {.id = 2, .parent = 1, .account = "root", .user = "ann", .usage = 10},
                        {.id = 3, .parent = 1, .account = "root", .user = "bob", .usage = 20}};
  facts.run(0, 24, 60);
  for (const std::uint32_t association : {2U, 3U}) {
    JobFacts& job = facts.submit(24, 120);
    job.association = association;
    job.user = facts.associations[association - 1].user;
    job.priority = association == 2 ? 1000 : 500;
    job.factors = {{"batch", {.fairshare = static_cast<double>(job.priority)}}};
  }
  PlannedCluster today(facts);
  const Comparison both = compare_jobs(today, {&facts.jobs[2]}, {&facts.jobs[1]});
  ck_assert(both.ahead.why.job->user == "ann" && both.ground == Comparison::Ground::priority);
  ck_assert(both.behind.level->name == "user bob");

  Facts trial = facts;
  score_again(facts, trial);
  ck_assert(trial.jobs == facts.jobs);
  trial.associations[2].shares = 10;
  score_again(facts, trial);
  PlannedCluster tried(trial);
  const std::vector<Shift> shifts = shifts_between(agenda_of(today), agenda_of(tried));
  ck_assert(shifts.at(0).user == "bob" && shifts[0].gain == 2 * kHour);
  ck_assert(shifts.at(1).user == "ann" && shifts[1].gain == -2 * kHour);
}

TEST(the_idle_causes_add_up_to_what_no_job_holds) {
  for (unsigned seed = 0; seed < 40; ++seed) {
    ExampleFacts facts = busy_cluster(seed);
    facts.nodes[seed % 6].usable = seed % 3 != 0;
    std::int64_t left = 180;
    for (const JobFacts& job : facts.jobs) left -= job.holdings.empty() ? 0 : job.holdings[0].cpus;
    PlannedCluster cluster(facts);
    for (const CoresAndGpus& each : idleness_of(cluster).by_cause) left -= each.cores;
    ck_assert_msg(left == 0, "seed %u", seed);
  }
}

TEST(idle_cores_are_counted_under_their_cause) {
  ExampleFacts base = cluster({24});
  base.config.books_memory = true;
  base.run(0, 4, 60);
  ck_assert_int_eq(idle_cores(base, IdleCause::no_demand), 20);

  ExampleFacts facts = base;
  with_memory(facts.submit(24, 60), 1000);
  ck_assert_int_eq(idle_cores(facts, IdleCause::kept), 20);
  facts.jobs[0].holdings[0].memory_mb = 189500;
  ck_assert_int_eq(idle_cores(facts, IdleCause::stranded_by_memory), 20);

  facts = base;
  facts.licences = {{"matlab", 1, 1}};
  facts.jobs[0].licences = {{"matlab", 1}};
  with_memory(facts.submit(8, 60), 1000).licences = {{"matlab", 1}};
  ck_assert_int_eq(idle_cores(facts, IdleCause::limit), 8);
  ck_assert_int_eq(idle_cores(facts, IdleCause::no_demand), 12);

  facts = base;
  facts.reservations = {
      {.name = "works", .start = kNow + 2 * kHour, .end = kNow + kDay, .nodes = {0}}};
  with_memory(facts.submit(8, 600), 1000);
  ck_assert_int_eq(idle_cores(facts, IdleCause::reserved), 20);
}

TEST(a_plan_is_stale_only_if_a_job_has_come_since) {
  ExampleFacts facts = cluster({24});
  facts.run(0, 24, 60);
  facts.submit(24, 60).eligible_time = kNow - 10 * kMinute;
  PlannedCluster cluster(facts);
  const Status well = status_of(cluster, Cycles{.last_at = kNow - 10 * kMinute});
  ck_assert(well.problems.empty() && well.gate_closed);
  const Status stale = status_of(cluster, Cycles{.last_at = kNow - 11 * kMinute});
  ck_assert(stale.problems.size() == 1 && !stale.gate_closed);
}

}  // namespace dovetail::explain
