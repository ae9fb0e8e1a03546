#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "model/snapshot.hpp"

namespace dovetail {

/// A search among no more nodes than this reads their timelines, and needs no index.
inline constexpr std::size_t kFewNodes = 6;

/// Which nodes share a hole index. That decides only how fast a search is. Each node is in one
/// group of like hardware, and the most used node sets cut through few groups. A set that has only
/// a small part of a group gets an index for that part too.
class NodeGroups {
 public:
  explicit NodeGroups(const Snapshot& snapshot);

  [[nodiscard]] std::size_t size() const { return groups_; }
  [[nodiscard]] std::uint32_t group_of(NodeIndex node) const { return group_of_[node]; }
  /// The number of the smallest index that has the set's nodes of this group. Those of the groups
  /// come first.
  [[nodiscard]] std::uint32_t index_for(const NodeSet& nodes, std::uint32_t group) const;
  [[nodiscard]] const NodeSet& members(std::uint32_t index) const { return members_[index]; }

 private:
  void split_by(const NodeSet& set, bool is_main);
  /// Returns how many nodes its parts have.
  std::size_t add_parts_of(const NodeSet& set);
  [[nodiscard]] std::vector<NodeSet> by_group(const NodeSet& set) const;

  std::size_t groups_ = 0;
  /// By node.
  std::vector<std::uint32_t> group_of_;
  /// By index.
  std::vector<NodeSet> members_;
  /// By node set and group.
  std::map<std::pair<const NodeSet*, std::uint32_t>, std::uint32_t> parts_;
};

}  // namespace dovetail
