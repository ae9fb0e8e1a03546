#pragma once

#include <algorithm>
#include <compare>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "model/node.hpp"
#include "model/request.hpp"
#include "placement/footprint.hpp"

namespace dovetail {

/// Narrows a job's nodes to one kind. The defaults admit any.
struct NodeFilter {
  std::int32_t cores = 0;
  std::int32_t threads_per_core = 0;
  std::int32_t fabric = -1;

  [[nodiscard]] bool admits(const Node& node) const {
    return (cores == 0 || cores == node.capacity.cores) &&
           (threads_per_core == 0 || threads_per_core == node.threads_per_core) &&
           (fabric < 0 || fabric == node.fabric);
  }
  auto operator<=>(const NodeFilter&) const = default;
};

/// The tasks of a job whose shape counts its devices instead.
struct TasksBeside {
  Footprint footprint;
  /// Zero: `per_node` on each node.
  std::int32_t count = 0;
  /// With a count, the most on one node.
  std::int32_t per_node = 1;
};

/// What topology/block asks of a job's nodes, or of each segment of them. Sizes count base blocks.
struct Locality {
  /// The nodes lie in one block of this size, or anywhere if it is zero.
  std::int32_t outer_size = 0;
  /// Within that, they lie in at most so many blocks of this size.
  std::int32_t inner_size = 1;
  std::int32_t most_inner = 1;
  /// Zero without segments.
  std::int32_t segment_nodes = 0;

  bool operator==(const Locality&) const = default;
};

/// A family of layouts: whole blocks of tasks on each node, and what is left over on one of them.
/// Every placement rule and every request comes down to this.
struct Shape {
  Footprint footprint;
  NodeFilter filter;
  std::int32_t block_tasks = 1;
  std::int32_t blocks = 1;
  /// Fewer than a block.
  std::int32_t remainder_tasks = 0;
  /// The remainder may not lie beside a block.
  bool remainder_alone = false;
  std::int32_t min_blocks_per_node = 1;
  std::int32_t max_blocks_per_node = kUnlimited;
  std::int32_t min_nodes = 1;
  std::int32_t max_nodes = kUnlimited;
  bool most_nodes = false;
  /// Each node past min_nodes brings a block of its own.
  bool grows = false;
  /// Only idle nodes, filled from the largest down.
  bool fills_nodes = false;
  /// See Request.
  bool contiguous = false;
  std::vector<NodeCount> node_counts;
  std::optional<Locality> locality;
  /// For --gpus=N in any parts. Each "task" of the shape is then one device, and these are the
  /// job's real tasks, which its layouts give.
  std::shared_ptr<const TasksBeside> tasks_beside;
  /// Set if the shape breaks the placement rule: how long the job would rather wait for the rule.
  std::optional<Seconds> rule_wait;

  /// Room for all its blocks may not be enough, and the room that it lacks may come without any
  /// node's capacity_for changing.
  [[nodiscard]] bool needs_more_than_blocks() const {
    return tasks_beside != nullptr && tasks_beside->count > 0;
  }
  /// Whether any nodes will do that have room for its blocks and its remainder.
  [[nodiscard]] bool takes_any_nodes() const {
    return !contiguous && !locality && node_counts.empty() && !needs_more_than_blocks();
  }
  /// What the job's real tasks take.
  [[nodiscard]] const Footprint& task_footprint() const {
    return tasks_beside ? tasks_beside->footprint : footprint;
  }
  [[nodiscard]] std::int32_t tasks() const { return blocks * block_tasks + remainder_tasks; }
  [[nodiscard]] std::int32_t blocks_in(std::int32_t tasks) const {
    return std::min(tasks / block_tasks, max_blocks_per_node);
  }
  bool operator==(const Shape&) const = default;
};

/// How many of the shape's tasks the node could hold.
inline std::int32_t capacity_for(const Shape& shape, const Node& node, const Resources& free) {
  if (!shape.fills_nodes) {
    const std::int32_t blocks = std::min(shape.blocks, shape.max_blocks_per_node);
    const std::int32_t beside = shape.remainder_alone ? 0 : shape.remainder_tasks;
    return tasks_that_fit(shape.footprint, node, free, blocks * shape.block_tasks + beside);
  }
  const std::int32_t threads = usable_threads(shape.footprint, node);
  const std::int32_t all = node.capacity.cores * threads / task_cpus(shape.footprint, threads);
  return tasks_that_fit(shape.footprint, node, free, all) == all ? all : 0;
}

}  // namespace dovetail
