#include "replay/ranking.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "priority/usage.hpp"
#include "replay/slurm_facts.hpp"
#include "snapshot/site.hpp"

namespace dovetail::replay {
namespace {

priority::Algorithm algorithm_in(const SlurmOptions& options) {
  if (has_word(options, "PriorityFlags", "DEPTH_OBLIVIOUS"))
    return priority::Algorithm::depth_oblivious;
  return has_word(options, "PriorityFlags", "NO_FAIR_TREE") ? priority::Algorithm::classic
                                                            : priority::Algorithm::fair_tree;
}

priority::ResetPeriod reset_period_in(const SlurmOptions& options) {
  using enum priority::ResetPeriod;
  constexpr std::array<std::pair<std::string_view, priority::ResetPeriod>, 5> kPeriods = {
      {{"DAILY", daily},
       {"WEEKLY", weekly},
       {"MONTHLY", monthly},
       {"QUARTERLY", quarterly},
       {"YEARLY", yearly}}};
  for (const auto& [word, period] : kPeriods) {
    if (has_word(options, "PriorityUsageResetPeriod", word)) return period;
  }
  return never;
}

std::vector<std::uint64_t> amounts_of(const Counts& tres, const std::vector<std::string>& names) {
  std::vector<std::uint64_t> amounts;
  for (const std::string& name : names)
    amounts.push_back(static_cast<std::uint64_t>(value_or(tres, name, 0)));
  return amounts;
}

}  // namespace

Priorities priorities_from(const SlurmConf& conf) {
  const SlurmOptions& options = conf.options;
  const auto weight = [&](const std::string& factor) {
    return static_cast<std::uint32_t>(options.number("PriorityWeight" + factor, 0));
  };
  const auto flag = [&](const char* word) { return has_word(options, "PriorityFlags", word); };
  Priorities result{
      .settings = {.weights = {.age = weight("Age"),
                               .association = weight("Assoc"),
                               .fairshare = weight("Fairshare"),
                               .job_size = weight("JobSize"),
                               .partition = weight("Partition"),
                               .qos = weight("QOS")},
                   .algorithm = algorithm_in(options),
                   .reset_period = reset_period_in(options),
                   .max_age = duration_in(options, "PriorityMaxAge", priority::kWeek),
                   .half_life = duration_in(options, "PriorityDecayHalfLife", priority::kWeek),
                   .dampening =
                       static_cast<std::uint16_t>(options.number("FairShareDampeningFactor", 1)),
                   .favor_small = has_word(options, "PriorityFavorSmall", "YES"),
                   .size_relative_to_time = flag("SMALL_RELATIVE_TO_TIME"),
                   .normalize_partition = !flag("NO_NORMAL_PART") && !flag("NO_NORMAL_ALL"),
                   .normalize_qos = !flag("NO_NORMAL_QOS") && !flag("NO_NORMAL_ALL"),
                   .normalize_tres = !flag("NO_NORMAL_TRES") && !flag("NO_NORMAL_ALL")},
      .calc_period = std::max<Seconds>(1, duration_in(options, "PriorityCalcPeriod", 5 * kMinute))};

  for (const auto& [name, points] : weights_in(options, "PriorityWeightTRES")) {
    result.tres_names.push_back(name);
    result.tres_weights.push_back(points);
  }
  std::uint32_t highest = 0;
  for (const SlurmPartition& each : conf.partitions) {
    const auto factor = static_cast<std::uint32_t>(
        each.options.number("PriorityJobFactor", each.options.number("Priority", 1)));
    result.partition_levels[each.name].value = factor;
    highest = std::max(highest, factor);
  }
  for (auto& [name, level] : result.partition_levels)
    level = priority::level_of(level.value, highest);
  return result;
}

Ranking::Ranking(const Workload& workload, const Cluster& cluster, const Priorities& priorities,
                 std::uint32_t responsive_weight)
    : workload_(&workload),
      cluster_(&cluster),
      settings_(priorities.settings),
      responsive_weight_(responsive_weight) {
  settings_.weights.tres = priorities.tres_weights;
  const Facts& facts = workload.facts;
  for (const AssociationFacts& each : facts.associations) {
    tree_.push_back({.parent = std::max(1U, each.parent) - 1,
                     .shares = each.shares,
                     .uses_parent = each.uses_parent,
                     .is_user = !each.user.empty()});
  }
  uses_.resize(tree_.size());
  for (const PartitionFacts& each : facts.partitions)
    partition_tres_.push_back(amounts_of(tres_of(facts, each.nodes), priorities.tres_names));
  std::uint32_t highest_qos = 0;
  for (const QosFacts& each : facts.qos) highest_qos = std::max(highest_qos, each.priority);
  for (const Kind& kind : workload.kinds) {
    const Request& request = workload.idle.requests[kind.component.request];
    const auto cpus = static_cast<std::uint32_t>(kind.tres.at("cpu"));
    // Each processor of a flat pool counts as a node.
    facts_.push_back(
        {.partition =
             value_or(priorities.partition_levels, facts.partitions[request.partition].name, {}),
         .qos = priority::level_of(kind.qos_priority, highest_qos),
         .nodes = cluster.component > 0 ? cpus : static_cast<std::uint32_t>(request.min_nodes),
         .cpus = cpus,
         .tres = job_tres_.emplace_back(amounts_of(kind.tres, priorities.tres_names)),
         .partition_tres = partition_tres_[request.partition]});
  }
}

bool Ranking::changes_with_time() const {
  return responsive_weight_ != 0 || settings_.weights.age != 0 || settings_.weights.fairshare != 0;
}

bool Ranking::can_overtake() const {
  const priority::Weights& weights = settings_.weights;
  return responsive_weight_ != 0 || weights.fairshare != 0 || weights.job_size != 0 ||
         weights.partition != 0 || weights.qos != 0 || !weights.tres.empty();
}

void Ranking::Use::advance_to(Seconds now) {
  cost += rate * static_cast<double>(now - since);
  since = now;
}

Ranking::Use& Ranking::use_of(std::size_t job, Seconds now) {
  Use& use = uses_[workload_->kind_of(job).component.association - 1];
  use.advance_to(now);
  return use;
}

void Ranking::job_started(std::size_t job, Seconds now) {
  Use& use = use_of(job, now);
  ++use.jobs;
  use.rate += workload_->kind_of(job).cost;
}

void Ranking::job_left(std::size_t job, Seconds now, bool finished) {
  Use& use = use_of(job, now);
  // Rounding must leave no rate behind, or an idle association would go on being charged.
  use.rate = --use.jobs > 0 ? use.rate - workload_->kind_of(job).cost : 0;
  if (finished && responsive_weight_ != 0) finished_.push_back(job);
}

void Ranking::recalculate(Seconds now) {
  if (settings_.weights.fairshare != 0) charge_usage(now);
  for (const std::size_t index : finished_) {
    const LoggedJob& job = workload_->log.jobs[index];
    history_.record({traits_of(job), job.run});
    expected_runs_.erase(expected_runs_.lower_bound({job.user}),
                         expected_runs_.lower_bound({job.user + 1}));
  }
  finished_.clear();
}

void Ranking::charge_usage(Seconds now) {
  const double left = priority::decay_over(now - charged_until_, settings_.half_life);
  const bool reset = charged_until_ < start_of_period(now, settings_.reset_period);
  priority::decay(tree_, reset ? 0 : left);
  for (std::size_t index = 0; index < uses_.size(); ++index) {
    uses_[index].advance_to(now);
    const double used = std::exchange(uses_[index].cost, 0);
    if (used > 0) priority::charge(tree_, index, used * left);
  }
  charged_until_ = now;
  standings_.clear();
}

double Ranking::fairshare_of(std::size_t job) {
  if (settings_.weights.fairshare == 0) return 0;
  if (standings_.empty()) standings_ = standings_of(tree_, settings_);
  return standings_[workload_->kind_of(job).component.association - 1].factor;
}

double Ranking::expected_run(const JobTraits& job) {
  const auto [known, added] = expected_runs_.try_emplace(job);
  if (added) known->second = history_.expected_run(job);
  return known->second;
}

Rank Ranking::rank_of(std::size_t index, Seconds now) {
  const LoggedJob& job = workload_->log.jobs[index];
  const auto all_cpus = static_cast<std::uint32_t>(cluster_->cpus);
  const priority::ClusterSize size{
      .nodes = cluster_->component > 0 ? all_cpus
                                       : static_cast<std::uint32_t>(cluster_->facts.nodes.size()),
      .cpus = all_cpus};
  priority::JobFacts facts = facts_[workload_->kind_index[index]];
  facts.age = now - job.submit;
  facts.fairshare = fairshare_of(index);
  facts.time_limit_minutes =
      static_cast<std::uint32_t>(std::min(job.limit + kMinute - 1, kYear) / kMinute);
  if (responsive_weight_ != 0) {
    facts.site = priority::responsive_points({.cpus = facts.cpus,
                                              .cluster_cpus = all_cpus,
                                              .expected_run = expected_run(traits_of(job)),
                                              .age = facts.age},
                                             responsive_weight_);
  }
  return {.preempted_by = workload_->kind_of(index).component.rank.preempted_by,
          .tier = workload_->kind_of(index).component.rank.tier,
          .priority = priority_of(points_of(facts, size, settings_)),
          .submit_time = job.submit,
          .id = static_cast<JobId>(index + 1)};
}

}  // namespace dovetail::replay
