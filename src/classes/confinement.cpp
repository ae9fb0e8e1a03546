#include "classes/confinement.hpp"

#include <algorithm>
#include <cstddef>
#include <iterator>

#include "classes/sizes.hpp"

namespace dovetail {

Confinement::Confinement(Snapshot& snapshot, const Holdings& holdings, const OwnershipPools& pools)
    : snapshot_(snapshot), holdings_(holdings), pools_(pools) {
  for (const ClassNodes& each : snapshot.classes) {
    if (each.settings.own == 0 || is_pooled(each.settings)) continue;
    waits_.insert(each.settings.reclaim_within);
    all_lend_ &= each.settings.lends;
  }
}

bool Confinement::to_usable(Component& job) {
  const std::int32_t own = job.owner.service_class;
  if (own != kNoClass && !snapshot_.classes[static_cast<std::size_t>(own)].settings.borrows)
    return to_unborrowed(job);
  // Jobs whose limits lie between the same two values of ReclaimWithin may use the same nodes.
  const auto wait = waits_.lower_bound(job.time_limit);
  return to_lenders_within(job, job.requeueable ? 0 : wait == waits_.end() ? kNever : *wait);
}

bool Confinement::to_lenders_within(Component& job, Seconds gives_back_in) {
  if (waits_.empty() || (all_lend_ && gives_back_in <= *waits_.begin())) return true;
  return confine(job, {Access::Kind::usable, job.owner.service_class, gives_back_in});
}

NodeSet Confinement::narrowed(const NodeSet& nodes, const Access& access) const {
  NodeSet result;
  if (access.kind == Access::Kind::share) {
    std::ranges::set_intersection(nodes,
                                  holdings_.share_nodes[static_cast<std::size_t>(access.subject)],
                                  std::back_inserter(result));
    return result;
  }
  std::ranges::copy_if(nodes, std::back_inserter(result), [&](NodeIndex node) {
    if (access.kind == Access::Kind::region) return pools_.region_of(node) == access.subject;
    const std::int32_t owner = holdings_.node_owner[node];
    return owner == kNoClass || owner == access.subject ||
           can_give_back(false, access.gives_back_in,
                         snapshot_.classes[static_cast<std::size_t>(owner)].settings);
  });
  return result;
}

bool Confinement::confine(Component& job, const Access& access) {
  const std::uint32_t wide = snapshot_.requests[job.request].node_set;
  const auto [set, new_set] = node_sets_.try_emplace({wide, access}, wide);
  if (new_set) {
    const NodeSet nodes = narrowed(snapshot_.node_sets[wide], access);
    if (nodes.size() != snapshot_.node_sets[wide].size()) set->second = intern_nodes_(nodes);
  }
  const std::uint32_t narrow = set->second;
  if (narrow != wide) {
    const auto [known, added] =
        requests_.try_emplace(std::uint64_t{job.request} << 32U | narrow,
                              static_cast<std::uint32_t>(snapshot_.requests.size()));
    if (added) {
      Request request = snapshot_.requests[job.request];
      request.node_set = narrow;
      request.confined = true;
      snapshot_.requests.push_back(std::move(request));
    }
    job.request = known->second;
  }
  return !snapshot_.node_sets[narrow].empty();
}

}  // namespace dovetail
