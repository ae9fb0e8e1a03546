#include "plan/node_groups.hpp"

#include <algorithm>
#include <bit>
#include <functional>
#include <span>
#include <tuple>

namespace dovetail {
namespace {

/// A search looks into each group that has some of its nodes, so node sets make no more than this.
constexpr std::size_t kMostGroups = 16;
/// On average. A booking changes all indexes that have its node.
constexpr std::size_t kPartsOfEachNode = 2;

auto hardware(const Node& node) {
  return std::tuple(node.capacity.cores, node.threads_per_core, node.cores_per_socket,
                    node.capacity.gpus(), node.fabric,
                    std::bit_width(static_cast<std::uint32_t>(node.capacity.memory_mb)));
}

/// Of a group: a search in the whole would meet mostly other nodes.
bool is_small_part(const NodeSet& part, const NodeSet& group) {
  return 8 * part.size() < group.size();
}

struct UsedSet {
  const NodeSet* nodes = nullptr;
  std::size_t requests = 0;
};

/// The most used first.
std::vector<UsedSet> sets_to_index(const Snapshot& snapshot) {
  std::vector<UsedSet> sets;
  sets.reserve(snapshot.node_sets.size());
  for (const NodeSet& nodes : snapshot.node_sets) sets.push_back({&nodes});
  for (const Request& request : snapshot.requests) ++sets[request.node_set].requests;
  std::erase_if(sets,
                [](auto& set) { return set.requests == 0 || set.nodes->size() <= kFewNodes; });
  std::ranges::stable_sort(sets, std::greater(), &UsedSet::requests);
  return sets;
}

}  // namespace

NodeGroups::NodeGroups(const Snapshot& snapshot) {
  std::map<decltype(hardware(Node{})), std::uint32_t> known;
  for (NodeIndex node = 0; node < snapshot.nodes.size(); ++node) {
    group_of_.push_back(
        known.try_emplace(hardware(snapshot.nodes[node]), known.size()).first->second);
    members_.resize(known.size());
    members_[group_of_.back()].push_back(node);
  }
  groups_ = members_.size();
  const std::vector<UsedSet> sets = sets_to_index(snapshot);
  for (const UsedSet& set : std::span(sets).first(std::min(sets.size(), 3 * kMostGroups)))
    split_by(*set.nodes, kMostGroups * set.requests > snapshot.requests.size());
  std::size_t listed = 0;
  for (const UsedSet& set : sets) {
    if (listed > kPartsOfEachNode * snapshot.nodes.size()) break;
    listed += add_parts_of(*set.nodes);
  }
}

std::uint32_t NodeGroups::index_for(const NodeSet& nodes, std::uint32_t group) const {
  const auto part = parts_.find({&nodes, group});
  return part != parts_.end() ? part->second : group;
}

std::vector<NodeSet> NodeGroups::by_group(const NodeSet& set) const {
  std::vector<NodeSet> parts(groups_);
  for (const NodeIndex node : set) parts[group_of_[node]].push_back(node);
  return parts;
}

/// Gives the set's nodes groups of their own, wherever a search would meet many other nodes. Idle
/// ones are met by every search, so for a main set a few are too many.
void NodeGroups::split_by(const NodeSet& set, bool is_main) {
  std::vector<NodeSet> parts = by_group(set);
  for (std::uint32_t group = 0; group < parts.size() && groups_ < kMostGroups; ++group) {
    NodeSet& part = parts[group];
    const std::size_t others = members_[group].size() - part.size();
    if (is_small_part(part, members_[group]) || others <= kFewNodes) continue;
    if (!is_main && 2 * others <= part.size()) continue;
    for (const NodeIndex node : part) group_of_[node] = static_cast<std::uint32_t>(groups_);
    std::erase_if(members_[group], [&](NodeIndex node) { return group_of_[node] != group; });
    members_.push_back(std::move(part));
    ++groups_;
  }
}

std::size_t NodeGroups::add_parts_of(const NodeSet& set) {
  std::size_t listed = 0;
  std::vector<NodeSet> parts = by_group(set);
  for (std::uint32_t group = 0; group < parts.size(); ++group) {
    if (parts[group].empty() || !is_small_part(parts[group], members_[group])) continue;
    listed += parts[group].size();
    parts_[{&set, group}] = static_cast<std::uint32_t>(members_.size());
    members_.push_back(std::move(parts[group]));
  }
  return listed;
}

}  // namespace dovetail
