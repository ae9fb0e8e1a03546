#include "config/refusal.hpp"

#include "classes/holdings.hpp"
#include "classes/known_names.hpp"
#include "classes/membership.hpp"
#include "model/snapshot.hpp"
#include "text/words.hpp"

namespace dovetail {

std::optional<std::string> refusal_of(const Settings& settings, const ClusterOutline& cluster) {
  if (settings.classes.empty()) return std::nullopt;
  for (const ServiceClass& each : settings.classes) {
    if (each.accounts.empty() || cluster.has_accounting) continue;
    return "class " + text::quote(each.name) +
           " has Accounts=, but without accounting (slurmdbd) anyone can name any account; give "
           "Users= or Groups= instead";
  }
  Snapshot snapshot;
  for (const std::int32_t cores : cluster.usable_cores)
    snapshot.nodes.emplace_back().capacity.cores = cores;
  Membership(settings.classes, {}, KnownNames().directory()).describe(snapshot, cluster.features);
  return ownership_refusal(snapshot);
}

}  // namespace dovetail
