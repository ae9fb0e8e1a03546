#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "config/settings.hpp"
#include "model/node.hpp"
#include "model/rules.hpp"

namespace dovetail {

/// The cores of the smallest domain in a result of Settings::core_domains.
std::int32_t smallest_domain(const std::vector<int>& domains);

/// The rules that suit these nodes, which hold unless dovetail.conf sets any.
PlacementRules rules_for_nodes(const Settings& settings, std::span<const Node> nodes,
                               const NodeSet& members);

/// A partition's placement rules. They are those of dovetail.conf if it sets any for the partition
/// or the cluster, and the defaults on nodes of 24 and 36 cores. On other nodes they follow from
/// the nodes' sizes, and no job waits for them. `members` are positions in `nodes`.
PlacementRules rules_in_force(const Settings& settings, std::string_view partition,
                              std::span<const Node> nodes, const NodeSet& members);

}  // namespace dovetail
