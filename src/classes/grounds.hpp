#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "model/snapshot.hpp"

namespace dovetail {

/// Nodes among which some classes own a number of cores, or of GPUs of one kind.
struct Ground {
  NodeSet nodes;
  bool of_gpus = false;
  std::string gpu_type;
  std::size_t gpu_slot = kGpuSlot;
  /// The classes that have all of their amount here, in ascending order, and the sum of it.
  std::vector<std::int32_t> owners = {};
  std::int64_t owned = 0;

  /// In cores or in gpu_parts.
  [[nodiscard]] std::int64_t amount(const Node& node, const Resources& taken) const;
};

/// One for each distinct set of nodes, which lie beside the classes, and one for each group of sets
/// that overlap. Classes that are not pooled are passed over.
std::vector<Ground> grounds_of(const Snapshot& snapshot, std::span<const NodeSet> nodes);

}  // namespace dovetail
