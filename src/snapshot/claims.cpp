#include "snapshot/claims.hpp"

#include <algorithm>
#include <optional>
#include <sstream>
#include <string_view>

#include "model/time.hpp"

namespace dovetail {
namespace {

/// How to read this TRES off a waiting job's layout, if its amount depends on the layout.
std::optional<Claim> by_layout(std::string_view tres, bool asked_for, const Request& request,
                               const DeviceCatalog& catalog) {
  constexpr std::string_view kDevice = "gres/";
  const Footprint& footprint = request.footprint;
  if (request.beyond_model || request.left_to_ledger) return std::nullopt;
  if (tres == "cpu" && footprint.grain != Grain::cpu) return Claim{.measure = Claim::Measure::cpus};
  if (tres == "mem" && footprint.books_memory) return Claim{.measure = Claim::Measure::memory_mb};
  if (!tres.starts_with(kDevice)) return std::nullopt;
  const DeviceCatalog::Kind* kind = catalog.find(tres.substr(kDevice.size()));
  if (kind == nullptr || !kind->slot) return std::nullopt;
  // On nodes without this kind, the slot counts another.
  if (!asked_for && *kind->slot != kGpuSlot) return std::nullopt;
  if (request.devices_per_job[*kind->slot] > 0 && footprint.grain != Grain::node)
    return std::nullopt;
  return Claim{.measure = Claim::Measure::devices, .value = static_cast<std::int64_t>(*kind->slot)};
}

std::string name_of(const AssociationFacts& association) {
  return (association.user.empty() ? "" : "user " + association.user + " in ") + "account " +
         association.account +
         (association.partition.empty() ? "" : " on " + association.partition);
}

std::string times(double factor) {
  std::ostringstream text;
  if (factor != 1) text << ", times " << factor;
  return text.str();
}

}  // namespace

/// Slurm's order of precedence: the first QOS that sets a limit overrides the second, and both the
/// associations. A job counts towards a limit that is overridden, but does not wait for it.
class ClaimBuilder::UseList {
 public:
  explicit UseList(ClaimBuilder& builder) : builder_(builder) {}

  /// `label` is the limit's name in sacctmgr, with * for "Jobs" or "TRES".
  void add(std::string_view label, const std::string& holder, const std::string& tres,
           std::int64_t most, bool binding) {
    const bool by_time = label.ends_with("RunMins");
    std::string name(label);
    name.replace(name.find('*'), 1, tres == kJobs ? "Jobs" : "TRES");
    name += (tres == kJobs ? "" : " " + tres) + " of " + holder;
    const std::int64_t unit = (tres == "node" ? kNodeParts : 1) * (by_time ? kMinute : 1);
    const std::int64_t capacity = scaled_limit(most, static_cast<double>(unit));
    uses.push_back(
        {builder_.pool(by_time ? Pool::Kind::time_to_run : Pool::Kind::limit, name, capacity), tres,
         binding});
  }

  void add_of_qos(std::string_view label, const std::string& holder, const Counts& limits) {
    for (const auto& [tres, most] : limits)
      add(label, holder, tres, most, set_by_qos_.emplace(label, tres).second);
  }

  [[nodiscard]] bool is_overridden(std::string_view label, const std::string& tres) const {
    return set_by_qos_.contains({label, tres});
  }

  std::vector<Use> uses;

 private:
  ClaimBuilder& builder_;
  std::set<std::pair<std::string_view, std::string>> set_by_qos_;
};

ClaimBuilder::ClaimBuilder(const Facts& facts, const DeviceCatalog& catalog,
                           std::vector<Pool>& pools)
    : facts_(facts), catalog_(catalog), pools_(pools) {
  for (const QosFacts& qos : facts.qos) {
    if (qos.limit_factor > 0) factors_.insert(qos.limit_factor);
  }
}

std::uint32_t ClaimBuilder::pool(Pool::Kind kind, const std::string& name, std::int64_t capacity) {
  const auto [found, added] =
      positions_.try_emplace({kind, name}, static_cast<std::uint32_t>(pools_.size()));
  if (added) pools_.push_back({kind, name, capacity});
  return found->second;
}

std::vector<Claim> ClaimBuilder::licences(const Counts& counts) {
  std::vector<Claim> claims;
  for (const auto& [name, count] : counts) {
    const auto known = std::ranges::find(facts_.licences, name, &LicenceFacts::name);
    if (known == facts_.licences.end()) continue;
    claims.push_back({.pool = pool(Pool::Kind::licence, name, known->total), .value = count});
  }
  return claims;
}

std::vector<ClaimBuilder::Use> ClaimBuilder::uses_of(const JobFacts& job, const Terms& terms) {
  UseList list(*this);
  const std::string user = job.user.empty() ? "uid " + std::to_string(job.uid) : job.user;
  const std::string& account =
      terms.associations.empty() ? job.account : terms.associations.front()->account;
  for (const QosFacts* qos : terms.qos_in_order) {
    const std::string name = "QOS " + qos->name;
    list.add_of_qos("Grp*", name, qos->limits.group);
    list.add_of_qos("Grp*RunMins", name, qos->limits.minutes_to_run);
    list.add_of_qos("Max*PerUser", name + " for " + user, qos->per_user);
    list.add_of_qos("Max*PerAccount", name + " for " + account, qos->per_account);
  }
  for (const AssociationFacts* association : terms.associations) {
    const std::string name = name_of(*association);
    for (const auto& [tres, most] : association->limits.group) {
      const bool binding = !list.is_overridden("Grp*", tres);
      if (tres == kJobs) list.add("Grp*", name, tres, most, binding);
      // Each LimitFactor gives the limit another size. A job counts towards all, and waits for one.
      for (const double factor : tres == kJobs ? std::set<double>() : factors_) {
        list.add("Grp*", name + times(factor), tres, scaled_limit(most, factor),
                 binding && factor == terms.limit_factor);
      }
    }
    for (const auto& [tres, most] : association->limits.minutes_to_run) {
      list.add("Grp*RunMins", name, tres, most, !list.is_overridden("Grp*RunMins", tres));
    }
    if (association != terms.associations.front() || association->max_jobs < 0) continue;
    list.add(
        "Max*", name, kJobs, association->max_jobs,
        !list.is_overridden("Max*PerUser", kJobs) && !list.is_overridden("Max*PerAccount", kJobs));
  }
  return std::move(list.uses);
}

Claim ClaimBuilder::claim_for(const Use& use, const JobFacts& job, const Terms& terms,
                              const Request* request) const {
  if (use.tres == kJobs) return {};
  Claim claim{.value = value_or(job.tres, use.tres, 0)};
  const bool by_time = pools_[use.pool].kind == Pool::Kind::time_to_run;
  // Towards time to run, Slurm counts each job's nodes whole, and applies the UsageFactor.
  if (by_time && use.tres == "node") claim.value *= kNodeParts;
  if (by_time && terms.qos != nullptr && terms.qos->usage_factor != 1) {
    claim.value =
        terms.qos->usage_factor > 0 ? scaled_limit(claim.value, terms.qos->usage_factor) : 0;
  } else if (use.tres == "node" && !by_time) {
    claim.measure = Claim::Measure::node_parts;
  } else if (request != nullptr) {
    claim = by_layout(use.tres, claim.value > 0, *request, catalog_).value_or(claim);
  }
  return claim;
}

std::vector<Claim> ClaimBuilder::of(const JobFacts& job, const Counts& licence_counts,
                                    const Terms& terms, const Request* request) {
  std::vector<Claim> claims = licences(licence_counts);
  if (job.throttle > 0) {
    const std::string name = "throttle of array " + std::to_string(job.array_id);
    claims.push_back({.pool = pool(Pool::Kind::throttle, name, job.throttle)});
  }
  if (terms.limits.empty()) return claims;
  const auto [uses, added] = uses_.try_emplace({&terms, job.uid});
  if (added) uses->second = uses_of(job, terms);
  for (const Use& use : uses->second) {
    Claim claim = claim_for(use, job, terms, request);
    claim.pool = use.pool;
    claim.binding = use.binding && std::ranges::count(job.waived_limits, use.tres) == 0;
    if (claim.measure != Claim::Measure::fixed || claim.value > 0) claims.push_back(claim);
  }
  return claims;
}

}  // namespace dovetail
