#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "model/node.hpp"
#include "placement/shape.hpp"

namespace dovetail {

/// A job's nodes as if they were empty, in groups of the same hardware.
class Inventory {
 public:
  enum class Counting : std::uint8_t { usable_nodes, all_nodes };

  Inventory(std::span<const Node> nodes, const NodeSet& members, Counting counting);

  /// The same less some nodes, at a cost that grows with their number alone.
  [[nodiscard]] Inventory without(const NodeSet& excluded) const;

  [[nodiscard]] std::int32_t size() const { return size_; }
  /// One node of each group.
  [[nodiscard]] const std::vector<const Node*>& samples() const { return samples_; }
  /// What a member of Node is among them: each value once, the lowest first.
  [[nodiscard]] std::vector<std::int32_t> values_of(std::int32_t Node::*member) const;
  [[nodiscard]] bool could_hold(const Shape& shape, const NodeSet& required) const;
  /// The most blocks that any one node holds.
  [[nodiscard]] std::int32_t largest_room(const Shape& shape) const;
  /// No node takes less than this for so many of the shape's tasks.
  [[nodiscard]] Resources least_demand(const Shape& shape, std::int32_t tasks) const;

 private:
  std::span<const Node> nodes_;
  std::int32_t size_ = 0;
  /// Beside samples_. They still list the excluded nodes.
  std::vector<std::shared_ptr<NodeSet>> groups_;
  NodeSet excluded_;
  std::vector<const Node*> samples_;
};

}  // namespace dovetail
