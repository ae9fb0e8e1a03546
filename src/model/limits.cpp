#include "model/limits.hpp"

#include <algorithm>
#include <string_view>

namespace dovetail {
namespace {

constexpr std::string_view kDevicePrefix = "gres/";
/// Slurm marks special counts with values near the top of 64 bits.
constexpr std::uint64_t kLargestCount = std::uint64_t{1} << 48U;

/// How to read this TRES off a waiting job's layout, if its amount depends on the layout.
std::optional<Claim> by_layout(std::string_view tres, bool asked_for, const Request& request,
                               const DeviceCatalog& catalog) {
  const Footprint& footprint = request.footprint;
  if (request.left_to_ledger) return std::nullopt;
  if (tres == "cpu" && footprint.grain != Grain::cpu) return Claim{.measure = Claim::Measure::cpus};
  if (tres == "mem" && footprint.books_memory) return Claim{.measure = Claim::Measure::memory_mb};
  if (!tres.starts_with(kDevicePrefix)) return std::nullopt;
  const DeviceCatalog::Kind* kind = catalog.find(tres.substr(kDevicePrefix.size()));
  if (kind == nullptr || !kind->slot) return std::nullopt;
  // On nodes without this kind, the slot counts another.
  if (!asked_for && *kind->slot != kGpuSlot) return std::nullopt;
  if (request.devices_per_job[*kind->slot] > 0 && footprint.grain != Grain::node)
    return std::nullopt;
  return Claim{.measure = Claim::Measure::devices, .value = static_cast<std::int64_t>(*kind->slot)};
}

}  // namespace

std::uint32_t PoolBook::pool(Pool::Kind kind, const std::string& name, std::int64_t capacity) {
  const auto [found, added] =
      positions_.try_emplace({kind, name}, static_cast<std::uint32_t>(pools_->size()));
  if (added) pools_->push_back({kind, name, capacity});
  return found->second;
}

void PoolBook::add_uses(const Caps& caps, const std::string& label, const std::string& holder,
                        const Caps& overriding, std::vector<LimitUse>& uses) {
  for (const auto& [tres, cap] : caps) {
    const std::string what =
        tres == kJobCount ? "" : tres_names_.at(static_cast<std::size_t>(tres));
    const std::size_t blank = label.find('*');
    std::string name = label;
    name.replace(blank, 1, what.empty() ? "Jobs" : "TRES");
    if (!what.empty()) name.append(" ").append(what);
    name.append(" of ").append(holder);
    const std::int64_t capacity = what == "node" ? cap * kNodeParts : cap;
    uses.push_back({pool(Pool::Kind::limit, name, capacity), tres, !overriding.contains(tres)});
  }
}

std::vector<LimitUse> PoolBook::uses(const LimitHolders& holders) {
  std::vector<LimitUse> uses;
  QosLimits set;
  for (const QosLimits& qos : holders.qos) {
    const std::string name = "QOS " + qos.name;
    add_uses(qos.group, "Grp*", name, set.group, uses);
    add_uses(qos.per_user, "Max*PerUser", name + " for " + holders.user, set.per_user, uses);
    add_uses(qos.per_account, "Max*PerAccount", name + " for " + holders.account, set.per_account,
             uses);
    set.group.insert(qos.group.begin(), qos.group.end());
    set.per_user.insert(qos.per_user.begin(), qos.per_user.end());
    set.per_account.insert(qos.per_account.begin(), qos.per_account.end());
    set.scales_limits |= qos.scales_limits;
  }
  for (std::size_t tres = 0; set.scales_limits && tres < tres_names_.size(); ++tres) {
    set.group.emplace(static_cast<int>(tres), 0);
  }
  for (const AssociationLimits& association : holders.associations) {
    add_uses(association.group, "Grp*", association.name, set.group, uses);
  }
  if (!holders.associations.empty()) {
    const AssociationLimits& own = holders.associations.front();
    set.per_user.insert(set.per_account.begin(), set.per_account.end());
    if (own.max_jobs) add_uses({{kJobCount, *own.max_jobs}}, "Max*", own.name, set.per_user, uses);
  }
  return uses;
}

void PoolBook::add_claims(std::span<const LimitUse> uses, std::span<const std::uint64_t> counts,
                          const Request* request, const DeviceCatalog& catalog,
                          std::vector<Claim>& claims) const {
  for (const LimitUse& use : uses) {
    Claim claim;
    if (use.tres != kJobCount) {
      const auto position = static_cast<std::size_t>(use.tres);
      const std::uint64_t count = position < counts.size() ? counts[position] : 0;
      claim.value = count < kLargestCount ? static_cast<std::int64_t>(count) : 0;
      const std::string& tres = tres_names_[position];
      if (tres == "node") {
        claim.measure = Claim::Measure::node_parts;
      } else if (request != nullptr) {
        claim = by_layout(tres, claim.value > 0, *request, catalog).value_or(claim);
      }
    }
    claim.pool = use.pool;
    claim.binding = use.binding;
    if (claim.measure != Claim::Measure::fixed || claim.value > 0) claims.push_back(claim);
  }
}

}  // namespace dovetail
