#include "replay/classes.hpp"

#include <algorithm>
#include <map>
#include <stdexcept>

#include "classes/holdings.hpp"
#include "classes/membership.hpp"

namespace dovetail::replay {
namespace {

/// A log's users are numbered in the order in which it names them. One that it lacks gets the next.
std::string number_of(const std::string& user, const Log& log) {
  const std::vector<std::string>& names = log.users.all();
  return std::to_string(std::find(names.begin(), names.end(), user) - names.begin());
}

void fit_to_pool(ServiceClass& settings) {
  if (settings.unit == ServiceClass::Unit::node && settings.own > 0) {
    throw std::runtime_error(
        "ServiceClass=" + settings.name +
        " owns nodes, and a flat pool has none. Add Unit=core, or --slurm-conf FILE");
  }
  settings.unit = ServiceClass::Unit::core;
}

}  // namespace

Classes classes_for(std::vector<ServiceClass> classes, std::vector<SoftLimit> limits,
                    const Log& log, const Accounts& accounts, const Cluster& cluster) {
  if (classes.empty() && limits.empty()) return {};
  for (ServiceClass& settings : classes) {
    if (cluster.component > 0) fit_to_pool(settings);
    for (std::string& user : settings.users) user = number_of(user, log);
  }
  for (SoftLimit& limit : limits) {
    if (limit.scope == SoftLimit::Scope::user && !limit.name.empty())
      limit.name = number_of(limit.name, log);
  }
  const Directory numbers{
      [](const std::string& user) {
        return std::optional(static_cast<std::uint32_t>(std::stoul(user)));
      },
      [](const std::string& /*group*/) { return std::optional<Directory::Group>(); }};
  const Membership membership(std::move(classes), std::move(limits), numbers);
  Snapshot described = cluster.empty;
  membership.describe(described, cluster.features);
  if (const auto refusal = ownership_refusal(described)) throw std::runtime_error(*refusal);

  Classes result{std::move(described.classes), std::move(described.soft_limits), {}};
  std::map<std::uint32_t, std::vector<std::string>> above;
  for (const LoggedJob& job : log.jobs) {
    const auto [known, added] = above.try_emplace(job.account);
    if (added) known->second = accounts.up_from(log.accounts.all()[job.account]);
    membership.admit(result.owners.emplace_back(Owner{job.user, job.account}), 0, known->second);
  }
  return result;
}

}  // namespace dovetail::replay
