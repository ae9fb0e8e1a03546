#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "model/request.hpp"
#include "placement/footprint.hpp"

namespace dovetail {

/// How many nodes have room for one block, for two, and so on.
class BlockCounts {
 public:
  void add(std::int32_t room) {
    if (room == 0) return;
    const auto size = static_cast<std::size_t>(room);
    if (size >= nodes_with_.size()) nodes_with_.resize(size + 1);
    ++nodes_with_[size];
    ++nodes_;
    blocks_ += room;
  }

  void remove(std::int32_t room) {
    if (room == 0) return;
    --nodes_with_[static_cast<std::size_t>(room)];
    --nodes_;
    blocks_ -= room;
  }

  void clear() {
    nodes_with_.clear();
    nodes_ = 0;
    blocks_ = 0;
  }

  [[nodiscard]] std::int32_t nodes() const { return nodes_; }
  [[nodiscard]] std::int64_t blocks() const { return blocks_; }

  /// The blocks that the roomiest nodes hold together.
  [[nodiscard]] std::int64_t held_by_largest(std::int32_t nodes) const {
    if (nodes >= nodes_) return blocks_;
    std::int64_t held = 0;
    for (std::size_t room = nodes_with_.size() - 1; room > 0 && nodes > 0; --room) {
      const std::int32_t used = std::min(nodes, nodes_with_[room]);
      held += used * static_cast<std::int64_t>(room);
      nodes -= used;
    }
    return held;
  }

  /// The fewest nodes that hold this many blocks, or kUnlimited.
  [[nodiscard]] std::int32_t nodes_to_hold(std::int32_t blocks) const {
    if (blocks > blocks_) return kUnlimited;
    std::int32_t nodes = 0;
    for (auto room = static_cast<std::int32_t>(nodes_with_.size()) - 1; blocks > 0; --room) {
      const std::int32_t used =
          std::min(divide_up(blocks, room), nodes_with_[static_cast<std::size_t>(room)]);
      nodes += used;
      blocks -= used * room;
    }
    return nodes;
  }

 private:
  std::vector<std::int32_t> nodes_with_;
  std::int32_t nodes_ = 0;
  std::int64_t blocks_ = 0;
};

}  // namespace dovetail
