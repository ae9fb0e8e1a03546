#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "placement/block_counts.hpp"
#include "placement/offer.hpp"
#include "placement/shape.hpp"

namespace dovetail {

/// Counts the room that nodes have for a shape's blocks. It rules out, at little cost, nearly every
/// case in which choose_layout would find nothing, and never one in which it would find a layout.
class RoomTally {
 public:
  /// No node has room yet. The shape and the nodes must outlive the tally.
  void begin(const Shape& shape, std::span<const Node> nodes, const Preferences& preferences);
  /// The node has room for so many more tasks, or fewer.
  void add(NodeIndex node, std::int32_t tasks);

  /// Whether the job's nodes lie in one of many switches or blocks. Most of the room is then in
  /// those that have too little, and a guess rules them out.
  [[nodiscard]] bool has_areas() const;
  /// Adds no less than the node has room for, in place of its last guess. It needs has_areas().
  void guess(NodeIndex node, std::int32_t tasks);
  /// Takes back a guess in an area that may hold the job, and returns its node.
  std::optional<NodeIndex> withdraw_guess();

  /// Guesses do not count here.
  [[nodiscard]] bool has_room(NodeIndex node) const { return tasks_[node] > guesses_[node]; }
  /// Holds every node that has room, and some that have had.
  [[nodiscard]] const NodeSet& seen() const { return seen_; }
  [[nodiscard]] const BlockCounts& blocks() const { return blocks_; }

  bool may_hold_job();
  /// After may_hold_job(): whether a layout could have this node.
  [[nodiscard]] bool may_lie_on(NodeIndex node) const;
  /// After may_hold_job(): how many such nodes have room.
  [[nodiscard]] std::int32_t nodes_of_use() const;

 private:
  static constexpr std::int32_t kNeverSeen = -1;

  /// What keeps a job's nodes together. With several of these, any one will do.
  enum class Bond : std::uint8_t { none, neighbours, one_leaf, leaves, blocks, segments };
  /// A leaf switch, or a block of the network.
  struct Cell {
    std::int32_t number = 0;
    std::int32_t nodes = 0;
    std::int64_t blocks = 0;
  };
  /// A layout lies within one area, and in few of its cells.
  struct Area {
    std::int64_t blocks = 0;
    std::int32_t nodes = 0;
    /// Those with room if it may hold the job, and otherwise none.
    std::int32_t nodes_of_use = 0;
    bool is_used = false;
    bool has_changed = false;
    std::vector<NodeIndex> guessed;
    std::vector<Cell> cells;
    /// Empty unless has_few_nodes().
    BlockCounts by_room;
  };
  struct Place {
    /// In areas_.
    std::uint32_t area = 0;
    /// Negative in an area whose cells do not matter.
    std::int32_t cell = -1;
  };

  [[nodiscard]] std::uint32_t area_of(std::int32_t number) const;
  [[nodiscard]] Place place_of(NodeIndex node) const;
  void add_in_area(NodeIndex node, std::int32_t before, std::int32_t after);
  /// Whether the job may have fewer nodes than blocks, so that it matters how the room is spread.
  [[nodiscard]] bool has_few_nodes() const { return shape_->max_nodes < shape_->blocks; }
  [[nodiscard]] bool are_roomy_enough(const BlockCounts& blocks) const;
  [[nodiscard]] bool are_enough(std::int64_t nodes, std::int64_t blocks) const;
  bool are_enough(std::vector<Cell>& cells) const;
  [[nodiscard]] bool has_enough_neighbours(NodeIndex node) const;

  const Shape* shape_ = nullptr;
  std::span<const Node> nodes_;
  Bond bond_ = Bond::none;
  std::int32_t most_cells_ = 0;
  /// One if a node without a block may take the remainder.
  std::int32_t holders_ = 0;

  /// By node: all its room, and the part that is a guess.
  std::vector<std::int32_t> tasks_;
  std::vector<std::int32_t> guesses_;
  NodeSet seen_;
  BlockCounts blocks_;
  /// Kept from one job to the next, to save allocations.
  std::vector<Area> areas_;
  std::vector<std::uint32_t> used_;
  std::vector<std::uint32_t> changed_;
  /// Holds each that may hold the job and has guesses.
  std::vector<std::uint32_t> in_doubt_;
  std::int32_t nodes_of_use_ = 0;
  /// Each run of neighbours that is long enough has one of these.
  NodeSet gainers_;
};

}  // namespace dovetail
