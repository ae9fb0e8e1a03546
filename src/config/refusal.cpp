#include "config/refusal.hpp"

#include <set>
#include <string_view>

#include "classes/holdings.hpp"
#include "classes/known_names.hpp"
#include "classes/membership.hpp"
#include "model/device_catalog.hpp"
#include "model/snapshot.hpp"
#include "placement/footprint.hpp"
#include "text/slurm_text.hpp"
#include "text/words.hpp"

namespace dovetail {
namespace {

std::optional<std::string> unverified(const ServiceClass& settings) {
  const std::string name = "class " + text::quote(settings.name);
  if (!settings.accounts.empty()) {
    return name +
           " has Accounts=, but without accounting (slurmdbd) anyone can name any account; give "
           "Users= or Groups= instead";
  }
  if (settings.qos.empty()) return std::nullopt;
  return name + " has QOS=, but without accounting (slurmdbd) no job has a QOS";
}

}  // namespace

std::optional<std::string> refusal_of(const Settings& settings, const ClusterOutline& cluster) {
  if (settings.classes.empty()) return std::nullopt;
  const std::set<std::string_view> names(cluster.names.begin(), cluster.names.end());
  for (const ServiceClass& each : settings.classes) {
    if (auto refusal = cluster.has_accounting ? std::nullopt : unverified(each)) return refusal;
    for (const std::string& node : each.nodes) {
      if (!names.contains(node))
        return "class " + text::quote(each.name) + " names the unknown node " + text::quote(node);
    }
  }
  Snapshot snapshot;
  DeviceCatalog catalog;
  for (NodeIndex index = 0; index < cluster.usable_cores.size(); ++index) {
    snapshot.nodes.push_back({.name = index < cluster.names.size() ? cluster.names[index] : "",
                              .capacity = {.cores = cluster.usable_cores[index]}});
    if (index >= cluster.gres.size()) continue;
    for (const auto& [kind, count] : by_kind(parse_devices(cluster.gres[index])))
      catalog.add(kind, index, saturated(count));
  }
  catalog.assign_slots(snapshot.nodes);
  Membership(settings.classes, {}, KnownNames().directory())
      .describe(snapshot, cluster.features, catalog);
  for (std::size_t position = 0; position < settings.classes.size(); ++position) {
    const ClassNodes& each = snapshot.classes[position];
    if (!settings.classes[position].owns_all || !each.nodes.empty()) continue;
    return "none of the nodes that class " + text::quote(each.settings.name) +
           " names has what its Unit= and Constraint= ask for";
  }
  return ownership_refusal(snapshot);
}

}  // namespace dovetail
