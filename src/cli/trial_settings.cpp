#include "cli/trial_settings.hpp"

#include <algorithm>
#include <map>
#include <stdexcept>
#include <tuple>

#include "config/slurm_conf.hpp"
#include "explain/scorer.hpp"
#include "replay/accounts.hpp"
#include "replay/ranking.hpp"
#include "text/words.hpp"

namespace dovetail::cli {
namespace {

void take_weights(const SlurmConf& conf, Facts& facts) {
  const replay::Priorities priorities = replay::priorities_from(conf);
  facts.priorities = {.multifactor = true, .settings = priorities.settings};
  for (std::size_t i = 0; i < priorities.tres_names.size(); ++i)
    facts.priorities.tres_weights[priorities.tres_names[i]] = priorities.tres_weights[i];
  for (const SlurmPartition& each : conf.partitions) {
    const auto own = std::ranges::find(facts.partitions, each.name, &PartitionFacts::name);
    if (own == facts.partitions.end()) continue;
    own->job_factor = priorities.partition_levels.at(each.name).value;
    own->tier = static_cast<std::uint32_t>(
        each.options.number("PriorityTier", each.options.number("Priority", 1)));
  }
}

void take_shares(const std::string& path, Facts& facts) {
  replay::Accounts accounts;
  accounts.read(path);
  const auto key_of = [](const AssociationFacts& each) {
    return std::tuple(text::lower(each.account), each.user, each.partition);
  };
  std::map<std::tuple<std::string, std::string, std::string>, AssociationFacts*> known;
  for (AssociationFacts& each : facts.associations) {
    if (each.parent != 0) known[key_of(each)] = &each;
  }
  bool any = false;
  for (const AssociationFacts& each : accounts.associations) {
    const auto own = known.find(key_of(each));
    if (own == known.end()) continue;
    own->second->shares = each.shares;
    own->second->uses_parent = each.uses_parent;
    any = true;
  }
  for (const QosFacts& each : accounts.qos) {
    const auto own = std::ranges::find(facts.qos, each.name, &QosFacts::name);
    if (own == facts.qos.end()) continue;
    own->priority = each.priority;
    any = true;
  }
  if (!any) throw std::runtime_error(path + " names no account, user or QOS of this cluster");
}

}  // namespace

Facts scored_under(const Facts& facts, const std::string& slurm_conf, const Names& account_files) {
  if (facts.hides_the_queue() || (facts.hides("usage") && !account_files.empty()))
    throw std::runtime_error("PrivateData hides the jobs or the shares that would be scored again");
  const auto has_factors = [](const JobFacts& job) { return !job.factors.empty(); };
  if (!facts.priorities.multifactor && std::ranges::any_of(facts.jobs, has_factors))
    throw std::runtime_error("this snapshot does not hold the cluster's weights; save a new one");
  Facts trial = facts;
  trial.verdicts.clear();
  if (!slurm_conf.empty()) take_weights(load_slurm_conf(slurm_conf), trial);
  for (const std::string& path : account_files) take_shares(path, trial);
  explain::score_again(facts, trial);
  return trial;
}

}  // namespace dovetail::cli
