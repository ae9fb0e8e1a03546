#include "placement/inventory.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <optional>
#include <tuple>

#include "placement/device_split.hpp"
#include "placement/packing.hpp"

namespace dovetail {
namespace {

auto hardware(const Node& node) {
  return std::tuple(node.capacity, node.threads_per_core, node.cores_per_socket, node.fabric,
                    node.cards);
}

std::int32_t empty_capacity(const Shape& shape, const Node& node) {
  return shape.filter.admits(node) ? capacity_for(shape, node, node.capacity) : 0;
}

}  // namespace

Inventory::Inventory(std::span<const Node> nodes, const NodeSet& members, Counting counting)
    : nodes_(nodes) {
  std::map<decltype(hardware(Node{})), std::size_t> positions;
  std::size_t group = 0;
  for (const NodeIndex member : members) {
    const Node& node = nodes[member];
    if (node.capacity.cores == 0 || (counting == Counting::usable_nodes && !node.usable)) continue;
    if (groups_.empty() || hardware(*samples_[group]) != hardware(node)) {
      group = positions.try_emplace(hardware(node), groups_.size()).first->second;
    }
    if (group == groups_.size()) {
      groups_.push_back(std::make_shared<NodeSet>());
      samples_.push_back(&node);
    }
    groups_[group]->push_back(member);
    ++size_;
  }
}

Inventory Inventory::without(const NodeSet& excluded) const {
  Inventory rest(nodes_, {}, Counting::all_nodes);
  rest.groups_.reserve(groups_.size());
  rest.samples_.reserve(groups_.size());
  std::ranges::set_union(excluded_, excluded, std::back_inserter(rest.excluded_));
  for (std::size_t group = 0; group < groups_.size(); ++group) {
    const NodeSet& members = *groups_[group];
    const auto is_member = [&](NodeIndex node) { return contains(members, node); };
    const auto left = std::ssize(members) - std::ranges::count_if(rest.excluded_, is_member);
    if (left == 0) continue;
    rest.groups_.push_back(groups_[group]);
    rest.samples_.push_back(samples_[group]);
    rest.size_ += static_cast<std::int32_t>(left);
  }
  return rest;
}

std::vector<std::int32_t> Inventory::values_of(std::int32_t Node::*member) const {
  std::vector<std::int32_t> values;
  for (const Node* node : samples_) {
    const auto place = std::ranges::lower_bound(values, node->*member);
    if (place == values.end() || *place != node->*member) values.insert(place, node->*member);
  }
  return values;
}

bool Inventory::could_hold(const Shape& shape, const NodeSet& required) const {
  // Most shapes fit on one node.
  if (required.empty() && shape.min_nodes == 1 && shape.max_nodes >= 1 && !shape.grows &&
      !shape.needs_more_than_blocks() && !shape.remainder_alone &&
      std::ranges::any_of(samples_, [&](const Node* node) {
        return empty_capacity(shape, *node) >= shape.tasks();
      })) {
    return true;
  }
  std::vector<Offer> offers;
  const auto offer = [&](NodeIndex node, std::int32_t tasks, bool is_required) {
    offers.push_back({node, tasks, nodes_[node].capacity, 0, 0, is_required});
  };
  for (const NodeIndex node : required) {
    const auto has_node = [&](const auto& group) { return contains(*group, node); };
    if (contains(excluded_, node) || std::ranges::none_of(groups_, has_node)) return false;
    offer(node, empty_capacity(shape, nodes_[node]), true);
  }
  for (std::size_t group = 0; group < groups_.size(); ++group) {
    const std::int32_t tasks = empty_capacity(shape, *samples_[group]);
    if (tasks == 0) continue;
    // More nodes of one kind than this would change nothing.
    const std::int32_t room = std::max(1, shape.blocks_in(tasks));
    std::int32_t wanted = std::max(shape.min_nodes, divide_up(shape.blocks, room) + 1);
    if (shape.needs_more_than_blocks()) wanted = shape.max_nodes;
    for (const NodeIndex node : *groups_[group]) {
      if (contains(required, node) || contains(excluded_, node)) continue;
      offer(node, tasks, false);
      if (--wanted == 0) break;
    }
  }
  if (!shape.needs_more_than_blocks()) return can_pack(shape, offers);
  return nodes_for_tasks_too(shape, nodes_, offers).has_value();
}

std::int32_t Inventory::largest_room(const Shape& shape) const {
  std::int32_t room = 0;
  for (const Node* node : samples_) {
    room = std::max(room, shape.blocks_in(empty_capacity(shape, *node)));
  }
  return room;
}

Resources Inventory::least_demand(const Shape& shape, std::int32_t tasks) const {
  std::optional<Resources> least;
  for (const Node* node : samples_) {
    if (empty_capacity(shape, *node) < tasks) continue;
    const Resources need = demand(shape.footprint, *node, tasks);
    if (!least) least = need;
    least->limit_to(need);
  }
  return least.value_or(Resources{.cores = kUnlimited});
}

}  // namespace dovetail
