#include "plan/node_limits.hpp"

#include <algorithm>
#include <functional>
#include <vector>

namespace dovetail {
namespace {

bool limits_nodes(const Claim& claim) {
  return claim.measure == Claim::Measure::node_parts && claim.binding;
}

}  // namespace

const NodeLimits::Counted& NodeLimits::counted_in(std::uint32_t pool) {
  if (by_pool_) return (*by_pool_)[pool];
  by_pool_.emplace();
  for (const RunningJob& job : snapshot_.running) {
    for (const Claim& claim : job.claims) {
      if (claim.measure != Claim::Measure::node_parts) continue;
      Counted& counted = (*by_pool_)[claim.pool];
      for (const Share& share : job.layout) {
        counted[share.node] = std::max(counted[share.node], job.end);
      }
    }
  }
  return (*by_pool_)[pool];
}

std::optional<NodeLimitExcess> NodeLimits::excess(const Component& job, const Layout& layout,
                                                  Seconds start) {
  for (const Claim& claim : job.claims) {
    if (!limits_nodes(claim)) continue;
    const Counted& counted = counted_in(claim.pool);
    std::int64_t room = snapshot_.pools[claim.pool].capacity / kNodeParts;
    if (std::ssize(counted) + std::ssize(layout) <= room) continue;

    NodeLimitExcess excess{claim.pool, {}, kNever};
    std::vector<bool> allowed(snapshot_.nodes.size());
    for (const auto& [node, until] : counted) {
      if (until <= start) continue;
      allowed[node] = true;
      excess.eases_at = std::min(excess.eases_at, until);
      --room;
    }
    Layout others = layout;
    std::erase_if(others, [&](const Share& share) { return allowed[share.node]; });
    if (others.empty() || std::ssize(others) <= room) continue;
    std::ranges::stable_sort(others, std::greater(), &Share::tasks);
    others.resize(static_cast<std::size_t>(std::max<std::int64_t>(0, room)));
    for (const Share& share : others) allowed[share.node] = true;
    for (NodeIndex node = 0; node < allowed.size(); ++node) {
      if (!allowed[node]) excess.excluded.push_back(node);
    }
    return excess;
  }
  return std::nullopt;
}

NodeSet NodeLimits::uncounted_beside(const Component& job, const Layout& layout) {
  NodeSet nodes;
  for (NodeIndex node = 0; node < snapshot_.nodes.size(); ++node) {
    const auto adds = [&](const Claim& claim) {
      return limits_nodes(claim) && !counted_in(claim.pool).contains(node);
    };
    if (std::ranges::binary_search(layout, node, {}, &Share::node)) continue;
    if (std::ranges::any_of(job.claims, adds)) nodes.push_back(node);
  }
  return nodes;
}

}  // namespace dovetail
