#include "plan/node_groups.hpp"

#include <algorithm>
#include <bit>
#include <functional>
#include <map>
#include <numeric>
#include <tuple>

namespace dovetail {
namespace {

/// A search looks into each group that has some of its nodes, so node sets make no more than this.
constexpr std::size_t kMostGroups = 16;

auto hardware(const Node& node) {
  return std::tuple(node.capacity.cores, node.threads_per_core, node.capacity.gpus(), node.fabric,
                    std::bit_width(static_cast<std::uint32_t>(node.capacity.memory_mb)));
}

std::vector<std::uint32_t> most_used_node_sets(const Snapshot& snapshot) {
  std::vector<std::uint32_t> uses(snapshot.node_sets.size());
  for (const Request& request : snapshot.requests) ++uses[request.node_set];
  std::vector<std::uint32_t> sets(uses.size());
  std::iota(sets.begin(), sets.end(), 0);
  std::erase_if(sets, [&](auto set) { return snapshot.node_sets[set].size() <= kFewNodes; });
  std::ranges::stable_sort(sets, std::greater(), [&](auto set) { return uses[set]; });
  sets.resize(std::min(sets.size(), 3 * kMostGroups));
  return sets;
}

/// Gives the set's nodes groups of their own, wherever a search would meet many other nodes.
void split_by(const NodeSet& set, NodeGroups& groups) {
  std::vector<std::uint32_t> members(groups.sizes.size());
  for (const NodeIndex node : set) ++members[groups.group_of[node]];
  std::vector<std::uint32_t> moves_to(members.size());
  for (std::uint32_t group = 0; group < members.size(); ++group) {
    moves_to[group] = group;
    const std::uint32_t others = groups.sizes[group] - members[group];
    if (members[group] == 0 || 2 * others <= members[group] || others <= kFewNodes) continue;
    if (groups.sizes.size() >= kMostGroups) continue;
    moves_to[group] = static_cast<std::uint32_t>(groups.sizes.size());
    groups.sizes[group] = others;
    groups.sizes.push_back(members[group]);
  }
  for (const NodeIndex node : set) groups.group_of[node] = moves_to[groups.group_of[node]];
}

}  // namespace

NodeGroups::NodeGroups(const Snapshot& snapshot) {
  std::map<decltype(hardware(Node{})), std::uint32_t> known;
  group_of.reserve(snapshot.nodes.size());
  for (const Node& node : snapshot.nodes) {
    const std::uint32_t group = known.try_emplace(hardware(node), known.size()).first->second;
    sizes.resize(known.size());
    ++sizes[group];
    group_of.push_back(group);
  }
  for (const std::uint32_t set : most_used_node_sets(snapshot)) {
    split_by(snapshot.node_sets[set], *this);
  }
}

}  // namespace dovetail
