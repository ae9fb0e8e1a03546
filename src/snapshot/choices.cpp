#include "snapshot/choices.hpp"

#include <algorithm>

#include "text/slurm_text.hpp"

namespace dovetail {
namespace {

/// Of all that could keep a job out of the queue, Slurm's reason is often the only sign.
bool is_eligible(const JobFacts& job) {
  const std::string& reason = job.reason;
  const bool limited =
      reason.starts_with("Assoc") || reason.starts_with("QOS") || reason.starts_with("Max");
  return job.priority != 0 && !reason.starts_with("Dependency") &&
         job.dependency.find("(unfulfilled)") == std::string::npos &&
         !reason.starts_with("Invalid") && reason != "AccountNotAllowed" &&
         (!limited || is_planned_limit(reason));
}

bool lets_in(const Names& allowed, const Names& denied, const Names& own) {
  const auto names_one = [&](const Names& list) {
    return std::ranges::find_first_of(list, own) != list.end();
  };
  return allowed.empty() ? !names_one(denied) : names_one(allowed);
}

/// sprio has a row for each partition, and with several QOS for each pair.
std::uint32_t priority_in(const JobFacts& job, const Choice& choice) {
  const auto found = std::ranges::find_if(job.factors, [&](const FactorFacts& row) {
    return row.partition == choice.partition && (row.qos.empty() || row.qos == choice.qos);
  });
  return job.factors.size() < 2 || found == job.factors.end()
             ? job.priority
             : priority::priority_of(found->points);
}

}  // namespace

bool may_wait_under(const Terms& terms, const JobFacts& job, const ConfigFacts& config) {
  const PartitionFacts& partition = *terms.partition;
  const QosFacts* qos = terms.qos;
  // A partition's year stands for no limit, which a longer job is within too.
  const bool in_time = std::min(kYear, job.min_time > 0 ? job.min_time : job.time_limit) <=
                       terms.longest_in_partition;
  const bool in_size = (job.geometry.min_nodes <= partition.max_nodes ||
                        (qos != nullptr && qos->overrides_max_nodes)) &&
                       (job.geometry.max_nodes >= partition.min_nodes ||
                        (qos != nullptr && qos->overrides_min_nodes));
  if (!partition.up || !in_time || !in_size) return false;
  // For a job with no choice, the controller has judged the rest and says so in the reason.
  const std::string& qos_name = qos != nullptr ? qos->name : job.qos;
  if (job.partitions.size() == 1 && job.partitions.front() == partition.name && qos_name == job.qos)
    return true;
  const Names accounts =
      config.accounts_cover_subaccounts ? verified_accounts(job, terms) : Names{job.account};
  return lets_in(partition.allowed_accounts, partition.denied_accounts, accounts) &&
         lets_in(partition.allowed_qos, partition.denied_qos, {qos_name});
}

std::vector<Choice> choices_of(const JobFacts& job, Site& site) {
  std::vector<Choice> choices;
  if (!is_eligible(job)) return choices;
  static const Names kNone{""};
  const Names all_qos = job.qos.empty() ? kNone : parse_names(job.qos);
  for (const std::string& partition : job.partitions) {
    for (const std::string& qos : all_qos) {
      const Terms& terms = site.terms(job, partition, qos);
      if (terms.partition == nullptr || !may_wait_under(terms, job, site.facts.config)) continue;
      for (const std::string& reservation : job.reservations.empty() ? kNone : job.reservations) {
        Choice choice{partition, qos, reservation};
        choice.priority = priority_in(job, choice);
        if (!job.preferred_features.empty()) choices.emplace_back(choice).preferred = true;
        choices.push_back(std::move(choice));
      }
    }
  }
  return choices;
}

}  // namespace dovetail
