#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "model/snapshot.hpp"

namespace dovetail {

/// A search among no more nodes than this reads their timelines, and needs no index.
inline constexpr std::size_t kFewNodes = 6;

/// The nodes in groups that share a hole index. Those of one group have like hardware, and the
/// most used node sets cut through few groups. The groups decide only how fast a search is.
struct NodeGroups {
  explicit NodeGroups(const Snapshot& snapshot);

  /// By node.
  std::vector<std::uint32_t> group_of;
  /// By group.
  std::vector<std::uint32_t> sizes;
};

}  // namespace dovetail
