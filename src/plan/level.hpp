#pragma once

#include <cstdint>
#include <span>

#include "model/node.hpp"
#include "placement/shape.hpp"

namespace dovetail {

/// The nodes that a job may use, and the least that it needs of any one of them.
struct Level {
  const NodeSet* nodes = nullptr;
  NodeFilter filter;
  Resources need;
  /// The tasks that need it, or zero if it is for none.
  std::int32_t tasks = 0;
  /// Only an idle node will do, whatever the tasks take.
  bool whole_node = false;

  [[nodiscard]] bool has(NodeIndex node, std::span<const Node> all) const {
    return contains(*nodes, node) && filter.admits(all[node]);
  }
  bool operator==(const Level&) const = default;
};

}  // namespace dovetail
