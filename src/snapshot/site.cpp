#include "snapshot/site.hpp"

#include <algorithm>

namespace dovetail {
namespace {

/// Of the first QOS that sets this limit on nodes.
std::int64_t nodes_by_qos(const Terms& terms, const auto& counts_of) {
  for (const QosFacts* qos : terms.qos_in_order) {
    const std::int64_t most = value_or(counts_of(*qos), "node", kUnlimited);
    if (most != kUnlimited) return most;
  }
  return kUnlimited;
}

std::int64_t most_nodes(const Terms& terms) {
  std::int64_t of_group =
      nodes_by_qos(terms, [](const QosFacts& qos) -> const Counts& { return qos.limits.group; });
  for (const AssociationFacts* each : terms.associations) {
    if (of_group != kUnlimited) break;
    of_group = scaled_limit(value_or(each->limits.group, "node", kUnlimited), terms.limit_factor);
  }
  return std::min(
      {of_group, terms.limit(&JobLimits::per_job, "node"),
       nodes_by_qos(terms, [](const QosFacts& qos) -> const Counts& { return qos.per_user; }),
       nodes_by_qos(terms, [](const QosFacts& qos) -> const Counts& { return qos.per_account; })});
}

void add_limits(const QosFacts* of_partition, Terms& terms) {
  terms.qos_in_order = {of_partition != terms.qos ? of_partition : nullptr, terms.qos};
  if (terms.qos != nullptr && terms.qos->overrides_partition_qos)
    std::ranges::reverse(terms.qos_in_order);
  std::erase(terms.qos_in_order, nullptr);
  for (const QosFacts* each : terms.qos_in_order) terms.limits.push_back(&each->limits);
  if (!terms.associations.empty()) terms.limits.push_back(&terms.associations.front()->limits);

  const auto scaling = std::ranges::find_if(terms.qos_in_order, &QosFacts::scales_limits);
  if (scaling != terms.qos_in_order.end()) terms.limit_factor = (*scaling)->limit_factor;
  const auto timed = std::ranges::find_if(terms.limits, &JobLimits::max_time);
  if (timed != terms.limits.end()) terms.longest = std::min(terms.longest, (*timed)->max_time);
  const auto threshold = std::ranges::find_if(terms.limits, &JobLimits::min_priority_to_book);
  if (threshold != terms.limits.end())
    terms.min_priority_to_book = (*threshold)->min_priority_to_book;
  terms.most_nodes = most_nodes(terms);
}

}  // namespace

std::int64_t scaled_limit(std::int64_t limit, double factor) {
  // Larger than any cluster, and safe to multiply.
  constexpr double kLargest = 1e15;
  if (limit == kUnlimited || factor <= 0) return kUnlimited;
  return static_cast<std::int64_t>(std::min(static_cast<double>(limit) * factor, kLargest));
}

std::int64_t Terms::limit(Counts JobLimits::*kind, const std::string& tres) const {
  for (std::size_t position = 0; position < limits.size(); ++position) {
    const std::int64_t most = value_or(limits[position]->*kind, tres, kUnlimited);
    const bool scales = position == qos_in_order.size() && kind == &JobLimits::per_job;
    if (most != kUnlimited) return scales ? scaled_limit(most, limit_factor) : most;
  }
  return kUnlimited;
}

Site::Site(const Facts& facts) : facts(facts) {
  for (const PartitionFacts& each : facts.partitions) partitions_.emplace(each.name, &each);
  for (const QosFacts& each : facts.qos) qos_.emplace(each.name, &each);
  for (const AssociationFacts& each : facts.associations) associations_.emplace(each.id, &each);
  for (const ReservationFacts& each : facts.reservations) {
    reservations_.emplace(each.name, &each - facts.reservations.data());
    if (each.magnetic) magnetic_.push_back(&each);
  }
}

const PartitionFacts* Site::partition(std::string_view name) const {
  return value_or(partitions_, name, nullptr);
}

const QosFacts* Site::qos(std::string_view name) const {
  return name.empty() ? nullptr : value_or(qos_, name, nullptr);
}

std::int32_t Site::reservation(std::string_view name) const {
  return name.empty() ? kNoReservation : value_or(reservations_, name, kNoReservation);
}

const Terms& Site::terms(const JobFacts& job, std::string_view partition_name,
                         std::string_view qos_name) {
  const std::tuple key(job.association, partition(partition_name), qos(qos_name));
  auto known = terms_.find(key);
  if (known == terms_.end()) {
    known =
        terms_.emplace(key, work_out(job.association, std::get<1>(key), std::get<2>(key))).first;
  }
  return known->second;
}

Terms Site::work_out(std::uint32_t association, const PartitionFacts* partition,
                     const QosFacts* own) const {
  Terms terms{.partition = partition, .qos = own};
  // A damaged snapshot may have a circle in its tree.
  for (const AssociationFacts* each = value_or(associations_, association, nullptr);
       each != nullptr && terms.associations.size() < associations_.size();
       each = value_or(associations_, each->parent, nullptr)) {
    terms.associations.push_back(each);
  }
  const bool unbounded = partition == nullptr || (own != nullptr && own->overrides_max_time);
  terms.longest = terms.longest_in_partition = unbounded ? kYear : partition->max_time;
  if (facts.config.enforces_limits)
    add_limits(partition != nullptr ? qos(partition->qos) : nullptr, terms);
  return terms;
}

Names verified_accounts(const JobFacts& job, const Terms& terms) {
  // Where associations are not enforced, Slurm keeps any -A, and charges the user's default
  // account.
  Names accounts;
  for (const AssociationFacts* each : terms.associations) accounts.push_back(each->account);
  if (accounts.empty() && !job.account_unverified) accounts.push_back(job.account);
  return accounts;
}

}  // namespace dovetail
