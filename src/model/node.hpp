#pragma once

#include <algorithm>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "model/resources.hpp"
#include "model/time.hpp"

namespace dovetail {

/// A position in Snapshot::nodes.
using NodeIndex = std::uint32_t;
/// Ascending, without repeats.
using NodeSet = std::vector<NodeIndex>;

inline bool contains(const NodeSet& nodes, NodeIndex node) {
  if (nodes.empty() || node < nodes.front() || node > nodes.back()) return false;
  // Most large sets are a range, or two.
  const std::size_t last = nodes.size() - 1;
  return nodes[std::min<std::size_t>(last, node - nodes.front())] == node ||
         nodes[last - std::min<std::size_t>(last, nodes.back() - node)] == node ||
         std::binary_search(nodes.begin(), nodes.end(), node);
}

/// How a node's other counters of devices hang on its GPUs. DeviceCatalog fills it in.
struct Cards {
  /// A bit for the slot of each type, if the GPUs are of several.
  std::uint8_t type_slots = 0;
  /// The slot of the shards or MPS percentages, and how many of them make a card. Zero without.
  std::uint8_t share_slot = 0;
  std::int32_t shares_each = 0;
  /// RestrictedCoresPerGPU, or zero; and the slot that counts the other cores, which any job may
  /// use.
  std::int32_t cores_kept_each = 0;
  std::uint8_t open_slot = 0;

  [[nodiscard]] bool is_type(std::size_t slot) const { return (type_slots >> slot & 1) != 0; }
  auto operator<=>(const Cards&) const = default;
};

struct Node {
  std::string name;
  /// What jobs can have: without specialised cores and memory.
  Resources capacity;
  std::int32_t threads_per_core = 1;
  std::int32_t cores_per_socket = 1;
  std::uint32_t weight = 1;
  std::int32_t leaf_switch = 0;
  /// Nodes of different fabrics have no switch in common, and no job spans them.
  std::int32_t fabric = 0;
  /// False while down or drained.
  bool usable = true;
  /// Completing, rebooting or powering down until then.
  Seconds ready_at = 0;
  /// Not zero for a node that is powered down or booting: what a job waits, on top of its limit.
  Seconds boot_time = 0;
  Cards cards = {};
  /// Under topology/block: the position of its base block, from 1.
  std::int32_t topology_block = 0;

  bool operator==(const Node&) const = default;
};

/// One job's part of one node.
struct Share {
  NodeIndex node = 0;
  std::int32_t tasks = 0;
  Resources taken;

  bool operator==(const Share&) const = default;
};

/// Ordered by node.
using Layout = std::vector<Share>;

inline NodeSet nodes_of(const Layout& layout) {
  NodeSet nodes(layout.size());
  std::ranges::transform(layout, nodes.begin(), &Share::node);
  return nodes;
}

}  // namespace dovetail
