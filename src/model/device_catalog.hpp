#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/node.hpp"

namespace dovetail {

/// Slurm runs MPS on one card of a node at a time, so a job's percentages count against this too.
inline constexpr const char* kMpsOfOneCard = "~mps of one card";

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
  /// Only some of the node's cards have shards or MPS, so its counts of the two say nothing of
  /// each other.
  void add_partly_shared(NodeIndex node) { partly_shared_.push_back(node); }
  /// RestrictedCoresPerGPU. Call in ascending order of nodes.
  void add_kept_cores(NodeIndex node, std::int32_t all_cores, std::int32_t per_gpu);
  /// Chooses the slots, and writes the counts into the nodes' capacities and cards.
  void assign_slots(std::vector<Node>& nodes);
  [[nodiscard]] const Kind* find(std::string_view kind) const;

 private:
  void describe_types(std::vector<Node>& nodes) const;
  void describe_shares(std::vector<Node>& nodes) const;
  void describe_kept_cores(std::vector<Node>& nodes) const;
  void add_mps_of_one_card();

  std::map<std::string, Kind, std::less<>> kinds_;
  NodeSet partly_shared_;
  std::map<NodeIndex, std::int32_t> cores_kept_per_gpu_;
};

/// A whole GPU takes all the shares of its card: this adds them to what a job takes of the node.
inline void add_shares_of_cards(const Node& node, Resources& taken) {
  if (node.cards.shares_each == 0) return;
  const std::size_t slot = node.cards.share_slot;
  const std::int32_t cards = std::min(taken.gpus(), node.capacity.gpus());
  taken.devices[slot] = std::max(taken.devices[slot], cards * node.cards.shares_each);
}

/// How many of a job's cores cannot be among those that are kept for its GPUs.
inline std::int32_t open_cores_for(const Node& node, std::int32_t cores, std::int32_t gpus) {
  const std::int64_t kept = std::int64_t{gpus} * node.cards.cores_kept_each;
  return static_cast<std::int32_t>(std::max<std::int64_t>(0, cores - kept));
}

}  // namespace dovetail
