#include "snapshot/accounting.hpp"

#include <algorithm>
#include <set>

namespace dovetail {
namespace {

/// Only those that some limit is about.
Names limited_tres(const Facts& facts) {
  std::set<std::string> names;
  const auto add = [&](const Counts& counts) {
    for (const auto& [name, count] : counts) names.insert(name);
  };
  for (const AssociationFacts& association : facts.associations) add(association.limits.group);
  for (const QosFacts& qos : facts.qos) {
    for (const Counts* counts : {&qos.limits.group, &qos.per_user, &qos.per_account}) add(*counts);
  }
  names.erase(kJobs);
  return {names.begin(), names.end()};
}

std::int64_t count_of(const Counts& counts, const std::string& name, std::int64_t otherwise) {
  const auto found = counts.find(name);
  return found != counts.end() ? found->second : otherwise;
}

}  // namespace

Accounting::Accounting(const Facts& facts, std::vector<Pool>& pools)
    : facts_(facts), tres_names_(limited_tres(facts)), book_(pools, tres_names_) {
  for (const AssociationFacts& each : facts.associations) associations_[each.id] = &each;
}

const QosFacts* Accounting::qos(const std::string& name) const {
  const auto found = std::ranges::find(facts_.qos, name, &QosFacts::name);
  return found != facts_.qos.end() ? &*found : nullptr;
}

std::vector<const QosFacts*> Accounting::qos_in_order(const JobFacts& job,
                                                      const PartitionFacts* partition) const {
  const QosFacts* own = qos(job.qos);
  const QosFacts* of_partition = partition != nullptr ? qos(partition->qos) : nullptr;
  std::vector both{of_partition != own ? of_partition : nullptr, own};
  if (own != nullptr && own->overrides_partition_qos) std::ranges::reverse(both);
  std::erase(both, nullptr);
  return both;
}

std::vector<const AssociationFacts*> Accounting::lineage(const JobFacts& job) const {
  std::vector<const AssociationFacts*> lineage;
  for (auto found = associations_.find(job.association);
       found != associations_.end() && lineage.size() < associations_.size();
       found = associations_.find(found->second->parent)) {
    lineage.push_back(found->second);
  }
  return lineage;
}

std::vector<const JobLimits*> Accounting::limits(const JobFacts& job,
                                                 const PartitionFacts* partition) const {
  std::vector<const JobLimits*> limits;
  if (!facts_.config.enforces_limits) return limits;
  for (const QosFacts* each : qos_in_order(job, partition)) limits.push_back(&each->limits);
  // An association has its parents' limits for single jobs already.
  if (const auto own = associations_.find(job.association); own != associations_.end()) {
    limits.push_back(&own->second->limits);
  }
  return limits;
}

std::int64_t Accounting::most_nodes(const JobFacts& job, const PartitionFacts* partition) const {
  const std::vector<const JobLimits*> all = limits(job, partition);
  if (all.empty()) return kUnlimited;
  std::int64_t most = first_limit(all, &JobLimits::per_job, "node");
  std::int64_t of_group = first_limit(all, &JobLimits::group, "node");
  for (const QosFacts* each : qos_in_order(job, partition)) {
    most = std::min(
        {most, count_of(each->per_user, "node", most), count_of(each->per_account, "node", most)});
  }
  for (const AssociationFacts* each : lineage(job)) {
    if (of_group == kUnlimited) of_group = count_of(each->limits.group, "node", kUnlimited);
  }
  return std::min(most, of_group);
}

Names Accounting::accounts(const JobFacts& job) const {
  Names accounts{job.account};
  for (const AssociationFacts* each : lineage(job)) accounts.push_back(each->account);
  return accounts;
}

Caps Accounting::caps(const Counts& counts) const {
  Caps caps;
  for (const auto& [name, count] : counts) {
    const auto position = std::ranges::lower_bound(tres_names_, name) - tres_names_.begin();
    caps[name == kJobs ? kJobCount : static_cast<int>(position)] = count;
  }
  return caps;
}

LimitHolders Accounting::holders(const JobFacts& job, const PartitionFacts* partition) const {
  LimitHolders holders{.associations = {}, .qos = {}, .user = job.user, .account = job.account};
  for (const QosFacts* each : qos_in_order(job, partition)) {
    holders.qos.push_back({each->name, caps(each->limits.group), caps(each->per_user),
                           caps(each->per_account), each->scales_limits});
  }
  for (const AssociationFacts* each : lineage(job)) {
    AssociationLimits& limits = holders.associations.emplace_back();
    limits.name = (each->user.empty() ? "" : "user " + each->user + " in ") + "account " +
                  each->account + (each->partition.empty() ? "" : " on " + each->partition);
    limits.group = caps(each->limits.group);
    if (each->max_jobs >= 0) limits.max_jobs = each->max_jobs;
  }
  return holders;
}

std::vector<Claim> Accounting::licences(const Counts& counts) {
  std::vector<Claim> claims;
  for (const auto& [name, count] : counts) {
    const auto known = std::ranges::find(facts_.licences, name, &LicenceFacts::name);
    if (known == facts_.licences.end()) continue;
    claims.push_back({.pool = book_.pool(Pool::Kind::licence, name, known->total), .value = count});
  }
  return claims;
}

std::vector<Claim> Accounting::claims(const JobFacts& job, const PartitionFacts* partition,
                                      const Request* request, const DeviceCatalog& catalog) {
  std::vector<Claim> claims = licences(job.licences);
  if (job.throttle > 0) {
    const std::string name = "throttle of array " + std::to_string(job.array_id);
    claims.push_back({.pool = book_.pool(Pool::Kind::throttle, name, job.throttle)});
  }
  if (!facts_.config.enforces_limits) return claims;
  const auto [uses, added] = uses_.try_emplace({job.uid, job.association, job.qos, partition});
  if (added) uses->second = book_.uses(holders(job, partition));
  std::vector<std::uint64_t> counts;
  for (const std::string& tres : tres_names_)
    counts.push_back(static_cast<std::uint64_t>(count_of(job.tres, tres, 0)));
  book_.add_claims(uses->second, counts, request, catalog, claims);
  return claims;
}

std::int64_t first_limit(const std::vector<const JobLimits*>& limits, Counts JobLimits::*kind,
                         const std::string& tres) {
  for (const JobLimits* each : limits) {
    if (const auto found = (each->*kind).find(tres); found != (each->*kind).end())
      return found->second;
  }
  return kUnlimited;
}

}  // namespace dovetail
