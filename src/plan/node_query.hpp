#pragma once

#include <vector>

#include "placement/offer.hpp"
#include "placement/shape.hpp"
#include "plan/level.hpp"
#include "plan/timeline.hpp"

namespace dovetail {

/// A shape, with what a node needs to hold its blocks, or its remainder.
struct IndexedShape {
  Shape shape;
  Level block_level;
  Level remainder_level;

  bool operator==(const IndexedShape&) const = default;
};

/// A node set that is asked about many nodes.
struct MarkedNodes {
  /// In any order.
  std::vector<NodeIndex> nodes;
  /// By node.
  std::vector<bool> has;
};

struct NodeQuery {
  const IndexedShape* shape = nullptr;
  const NodeSet* required = nullptr;
  /// The nodes that it may not have, and the only ones that it may. Either may be null.
  const NodeSet* excluded = nullptr;
  const MarkedNodes* only = nullptr;
  Tenancy tenancy;
  Preferences preferences;
  Seconds duration = 0;
  /// The earliest and the latest start of interest.
  Seconds from = 0;
  Seconds until = kNever;
  /// For a later job of several nodes: how many more than it needs are compared.
  std::int32_t spare_nodes = kUnlimited;

  [[nodiscard]] bool excludes(NodeIndex node) const {
    return (excluded != nullptr && contains(*excluded, node)) ||
           (only != nullptr && !only->has[node]);
  }
};

}  // namespace dovetail
