#include "replay/ranking.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "priority/usage.hpp"
#include "replay/values.hpp"
#include "text/words.hpp"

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

std::vector<double> tres_weights_in(const SlurmOptions& options) {
  const SlurmOptions::Entry* entry = options.find("PriorityWeightTRES");
  if (entry == nullptr) return {};
  const std::string list = text::lower(entry->value);
  std::vector<double> weights;
  for (const std::string_view name : kTresNames) {
    const std::string_view value = tres_value(list, name);
    const std::optional<double> weight = value.empty() ? 0.0 : parse_number(value);
    if (!weight) {
      throw ConfigError(entry->file, entry->line, entry->key,
                        text::quote(value) + " is not a number");
    }
    weights.push_back(*weight);
  }
  return weights;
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
                   .normalize_tres = !flag("NO_NORMAL_TRES") && !flag("NO_NORMAL_ALL")},
      .tres_weights = tres_weights_in(options),
      .calc_period = std::max<Seconds>(1, duration_in(options, "PriorityCalcPeriod", 5 * kMinute))};

  if (weight("Assoc") != 0) result.ignored.emplace_back("PriorityWeightAssoc");
  if (weight("QOS") != 0) result.ignored.emplace_back("PriorityWeightQOS");
  if (std::ranges::any_of(conf.partitions, [](const SlurmPartition& partition) {
        return partition.options.find("TRESBillingWeights") != nullptr;
      })) {
    result.ignored.emplace_back("TRESBillingWeights");
  }
  return result;
}

Ranking::Ranking(const Workload& workload, const Cluster& cluster, const Priorities& priorities,
                 std::uint32_t responsive_weight)
    : workload_(&workload),
      cluster_(&cluster),
      settings_(priorities.settings),
      responsive_weight_(responsive_weight) {
  settings_.weights.tres = priorities.tres_weights;
  const Log& log = workload.log;
  Accounts accounts = priorities.accounts;
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::size_t> known;
  for (const LoggedJob& job : log.jobs) {
    const auto [found, added] = known.try_emplace({job.account, job.user});
    if (added) {
      found->second =
          accounts.association_of(log.accounts.all()[job.account], log.users.all()[job.user]);
    }
    associations_.push_back(static_cast<std::uint32_t>(found->second));
  }
  tree_ = accounts.tree();
  uses_.resize(tree_.size());
}

bool Ranking::changes_with_time() const {
  return responsive_weight_ != 0 || settings_.weights.age != 0 || settings_.weights.fairshare != 0;
}

void Ranking::Use::advance_to(Seconds now) {
  cpu_seconds += static_cast<double>(cpus) * static_cast<double>(now - since);
  since = now;
}

void Ranking::job_started(std::size_t job, Seconds now) {
  Use& use = uses_[associations_[job]];
  use.advance_to(now);
  use.cpus += workload_->log.jobs[job].cpus;
}

void Ranking::job_left(std::size_t job, Seconds now, bool finished) {
  Use& use = uses_[associations_[job]];
  use.advance_to(now);
  use.cpus -= workload_->log.jobs[job].cpus;
  if (finished && responsive_weight_ != 0) finished_.push_back(job);
}

void Ranking::recalculate(Seconds now) {
  if (settings_.weights.fairshare != 0) charge_usage(now);
  for (const std::size_t index : finished_) {
    const LoggedJob& job = workload_->log.jobs[index];
    history_.record(job.user, job.limit, job.run);
  }
  finished_.clear();
}

void Ranking::charge_usage(Seconds now) {
  const double left = priority::decay_over(now - charged_until_, settings_.half_life);
  const bool reset = charged_until_ < start_of_period(now, settings_.reset_period);
  priority::decay(tree_, reset ? 0 : left);
  for (std::size_t index = 0; index < uses_.size(); ++index) {
    uses_[index].advance_to(now);
    const double used = std::exchange(uses_[index].cpu_seconds, 0);
    if (used > 0) priority::charge(tree_, index, used * left);
  }
  charged_until_ = now;
  standings_.clear();
}

double Ranking::fairshare_of(std::size_t job) {
  if (settings_.weights.fairshare == 0) return 0;
  if (standings_.empty()) standings_ = standings_of(tree_, settings_);
  return standings_[associations_[job]].factor;
}

Rank Ranking::rank_of(std::size_t index, Seconds now) {
  const LoggedJob& job = workload_->log.jobs[index];
  const Request& request = workload_->request_of(index);
  const PartitionTerms& partition = cluster_->partitions[request.partition];
  const auto cpus = static_cast<std::uint32_t>(job.cpus);
  const auto nodes = static_cast<std::uint32_t>(request.min_nodes);
  const Tres tres = {cpus, static_cast<std::uint64_t>(job.memory_mb), nodes,
                     static_cast<std::uint64_t>(job.gpus)};
  // Each processor of a flat pool counts as a node.
  const auto all_cpus = static_cast<std::uint32_t>(cluster_->cpus);
  const priority::ClusterSize size{
      .nodes = cluster_->component > 0 ? all_cpus
                                       : static_cast<std::uint32_t>(cluster_->empty.nodes.size()),
      .cpus = all_cpus};
  priority::JobFacts facts{.age = now - job.submit,
                           .fairshare = fairshare_of(index),
                           .partition = partition.job_factor,
                           .nodes = cluster_->component > 0 ? cpus : nodes,
                           .cpus = cpus,
                           .time_limit_minutes = static_cast<std::uint32_t>(
                               std::min(job.limit + kMinute - 1, kYear) / kMinute),
                           .tres = tres,
                           .partition_tres = partition.tres};
  if (responsive_weight_ != 0) {
    facts.site =
        priority::responsive_points({.cpus = cpus,
                                     .cluster_cpus = all_cpus,
                                     .expected_run = history_.expected_run(job.user, job.limit),
                                     .age = facts.age},
                                    responsive_weight_);
  }
  return {.tier = partition.tier,
          .priority = priority_of(points_of(facts, size, settings_)),
          .submit_time = job.submit,
          .id = static_cast<JobId>(index + 1)};
}

}  // namespace dovetail::replay
