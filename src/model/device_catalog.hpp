#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/node.hpp"

namespace dovetail {

/// Gives each countable kind ("gpu", "gpu:a100", "nic") a slot of Resources::devices. Kinds that
/// never meet on a node share a slot, so a job may only use the nodes that have its kinds.
class DeviceCatalog {
 public:
  struct Kind {
    /// Empty if the kind meets too many others.
    std::optional<std::size_t> slot;
    NodeSet nodes;
    std::vector<std::int32_t> counts;
  };

  /// Call for each kind in ascending order of nodes.
  void add(const std::string& kind, NodeIndex node, std::int32_t count);
  /// Chooses the slots, and writes the counts into the nodes' capacities.
  void assign_slots(std::vector<Node>& nodes);
  [[nodiscard]] const Kind* find(std::string_view kind) const;

 private:
  std::map<std::string, Kind, std::less<>> kinds_;
};

}  // namespace dovetail
