#include "plan/shape_cache.hpp"

#include <algorithm>
#include <iterator>

#include "placement/shapes.hpp"

namespace dovetail {
namespace {

using Counting = Inventory::Counting;

Level level_of(const Shape& shape, std::int32_t tasks, const NodeSet& nodes,
               const Inventory& inventory) {
  return {&nodes, shape.filter, inventory.least_demand(shape, tasks), tasks, shape.fills_nodes};
}

IndexedShape indexed(const Shape& shape, const Request& request, const NodeSet& members,
                     const Inventory& usable) {
  const bool all_named = request.required_nodes.size() >= static_cast<std::size_t>(shape.max_nodes);
  const NodeSet& nodes = all_named ? request.required_nodes : members;
  const std::int32_t least_tasks = shape.min_blocks_per_node * shape.block_tasks;
  return {shape, level_of(shape, least_tasks, nodes, usable),
          level_of(shape, std::max(1, shape.remainder_tasks), nodes, usable)};
}

}  // namespace

const RequestShapes& ShapeCache::of(std::uint32_t request, std::int32_t reservation) {
  if (const auto position = static_cast<std::size_t>(reservation);
      reservation >= 0 && snapshot_.reservations[position].confines_to_cores()) {
    return within_cores(request, position);
  }
  by_request_.resize(snapshot_.requests.size());
  const RequestShapes*& known = by_request_[request];
  if (known == nullptr) {
    const Request& asked = snapshot_.requests[request];
    const PlacementRules& rules = snapshot_.partitions[asked.partition].rules;
    known = &shared(hash_of_needs(asked), work_out(asked, rules, snapshot_.nodes));
  }
  return *known;
}

/// Sharing only saves time, so a few are compared, however many have the hash.
const RequestShapes& ShapeCache::shared(std::uint64_t hash, RequestShapes shapes) {
  constexpr std::size_t kMostCompared = 16;
  auto other = distinct_.find(hash);
  for (std::size_t tried = 0;
       tried < kMostCompared && other != distinct_.end() && other->first == hash;
       ++tried, ++other) {
    if (other->second == shapes) return other->second;
  }
  return distinct_.emplace(hash, std::move(shapes))->second;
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
  return within_cores_[{request, reservation}] = work_out(asked, rules, parts);
}

RequestShapes ShapeCache::work_out(const Request& request, const PlacementRules& rules,
                                   const std::vector<Node>& nodes) {
  RequestShapes result;
  result.preferences = preferences_for(request, rules);
  if (!request.required_nodes.empty()) result.required = &request.required_nodes;
  const std::vector<const NodeSet*> choices = node_choices(request);
  const auto add = [&](auto shapes_on) {
    for (const NodeSet* members : choices) {
      const Inventory usable =
          inventory(nodes, *members, Counting::usable_nodes).without(request.excluded_nodes);
      for (const Shape& shape : shapes_on(usable)) {
        result.shapes.push_back(indexed(shape, request, *members, usable));
      }
    }
  };
  const auto could_ever_hold = [&](const NodeSet* members) {
    const Inventory& all = inventory(snapshot_.nodes, *members, Counting::all_nodes);
    return !shapes_for(request, rules, all.without(request.excluded_nodes)).empty();
  };
  if (!request.left_to_ledger) {
    add([&](const Inventory& usable) { return shapes_for(request, rules, usable); });
  }
  // Slurm accepted the job. If not even all its nodes would do, the model must misjudge it.
  result.whole_nodes = request.left_to_ledger ||
                       (result.shapes.empty() && !request.span.given() && !request.confined &&
                        std::ranges::none_of(choices, could_ever_hold));
  if (result.whole_nodes) {
    add([&](const Inventory& usable) { return whole_node_shapes(request, usable); });
  }
  // The ledger knows nothing of spans.
  result.left_to_ledger = result.whole_nodes || (request.beyond_model && !request.span.given());
  const auto against_rule = std::ranges::stable_partition(
      result.shapes, [](const IndexedShape& each) { return !each.shape.rule_wait; });
  result.first_against_rule = result.shapes.size() - against_rule.size();
  return result;
}

std::vector<const NodeSet*> ShapeCache::node_choices(const Request& request) {
  const NodeSet& all = snapshot_.node_sets[request.node_set];
  if (request.node_choices.empty()) return {&all};
  std::vector<const NodeSet*> choices;
  for (const NodeSet& choice : request.node_choices) {
    const auto [part, added] = chosen_parts_.try_emplace({request.node_set, choice});
    if (added) std::ranges::set_intersection(all, choice, std::back_inserter(part->second));
    choices.push_back(&part->second);
  }
  return choices;
}

const Inventory& ShapeCache::inventory(const std::vector<Node>& nodes, const NodeSet& members,
                                       Counting counting) {
  return inventories_.try_emplace({&nodes, &members, counting}, nodes, members, counting)
      .first->second;
}

Preferences ShapeCache::preferences_for(const Request& request, const PlacementRules& rules) {
  Preferences preferences;
  preferences.least_loaded = snapshot_.partitions[request.partition].least_loaded;
  if (rules.enabled && !rules.block_cores.empty()) {
    preferences.block_cores = std::max(1, rules.block_cores.front());
  }
  // A site that spreads its jobs does not want those with GPUs packed.
  if (preferences.least_loaded) return preferences;
  if (!gpu_mix_) gpu_mix_.emplace(snapshot_.running);
  preferences.gpu_mix = &*gpu_mix_;
  return preferences;
}

}  // namespace dovetail
