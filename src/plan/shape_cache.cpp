#include "plan/shape_cache.hpp"

#include <bit>

#include "placement/shapes.hpp"

namespace dovetail {
namespace {

/// Keeps the two leading bits, so that jobs of similar size share an index. Keeping indexes up to
/// date is the planner's largest cost.
std::int32_t rounded_down(std::int32_t amount) {
  const auto bits = static_cast<std::uint32_t>(amount);
  const std::uint32_t top = std::bit_floor(bits);
  return static_cast<std::int32_t>(bits & (top | top >> 1U));
}

Level level_of(const Shape& shape, std::int32_t tasks, const NodeSet& nodes,
               const Inventory& inventory) {
  Level level{&nodes, shape.filter, inventory.least_demand(shape, tasks),
              shape.fills_nodes || shape.footprint.grain == Grain::node};
  level.whole_node |= shape.filter.cores > 0 && level.need.cores == shape.filter.cores;
  level.need.memory_mb = rounded_down(level.need.memory_mb);
  level.need.cores = rounded_down(level.need.cores);
  return level;
}

}  // namespace

const RequestShapes& ShapeCache::of(std::uint32_t request, std::int32_t reservation) {
  if (const auto position = static_cast<std::size_t>(reservation);
      reservation >= 0 && snapshot_.reservations[position].confines_to_cores()) {
    return within_cores(request, position);
  }
  std::optional<RequestShapes>& known = by_request_[request];
  if (!known) {
    const Request& asked = snapshot_.requests[request];
    known = work_out(asked, snapshot_.partitions[asked.partition].rules,
                     inventory(asked.node_set, Inventory::Counting::usable_nodes));
  }
  return *known;
}

/// A default that went by the whole nodes would strand a job that has only some of their cores.
const RequestShapes& ShapeCache::within_cores(std::uint32_t request, std::size_t reservation) {
  const auto known = within_cores_.find({request, reservation});
  if (known != within_cores_.end()) return known->second;
  std::vector<Node>& parts =
      reserved_parts_.try_emplace(reservation, snapshot_.nodes).first->second;
  const Reservation& reserved = snapshot_.reservations[reservation];
  for (std::size_t i = 0; i < reserved.nodes.size(); ++i) {
    parts[reserved.nodes[i]].capacity.cores = reserved.cores[i];
  }
  const Request& asked = snapshot_.requests[request];
  PlacementRules rules = snapshot_.partitions[asked.partition].rules;
  rules.full_nodes_from_cores = 0;
  const Inventory usable(parts, snapshot_.node_sets[asked.node_set],
                         Inventory::Counting::usable_nodes);
  return within_cores_[{request, reservation}] = work_out(asked, rules, usable);
}

RequestShapes ShapeCache::work_out(const Request& request, const PlacementRules& rules,
                                   const Inventory& usable) {
  RequestShapes result;
  result.preferences.least_loaded = snapshot_.partitions[request.partition].least_loaded;
  if (rules.enabled && !rules.block_cores.empty()) {
    result.preferences.block_cores = std::max(1, rules.block_cores.front());
  }

  std::vector<Shape> shapes;
  if (!request.left_to_ledger) shapes = shapes_for(request, rules, usable);
  // Slurm accepted the job. If not even all its nodes would do, the model must misjudge it.
  result.left_to_ledger =
      request.left_to_ledger ||
      (shapes.empty() && !request.span.given() && !request.confined &&
       shapes_for(request, rules, inventory(request.node_set, Inventory::Counting::all_nodes))
           .empty());
  if (result.left_to_ledger) shapes = whole_node_shapes(request, usable);

  for (const Shape& shape : shapes) {
    const bool all_named =
        request.required_nodes.size() >= static_cast<std::size_t>(shape.max_nodes);
    const NodeSet& nodes =
        all_named ? request.required_nodes : snapshot_.node_sets[request.node_set];
    const std::int32_t least_tasks = shape.min_blocks_per_node * shape.block_tasks;
    result.shapes.push_back({shape, level_of(shape, least_tasks, nodes, usable),
                             level_of(shape, std::max(1, shape.remainder_tasks), nodes, usable)});
  }
  return result;
}

const Inventory& ShapeCache::inventory(std::uint32_t node_set, Inventory::Counting counting) {
  return inventories_
      .try_emplace({node_set, counting}, snapshot_.nodes, snapshot_.node_sets[node_set], counting)
      .first->second;
}

}  // namespace dovetail
