#include "placement/room_tally.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "placement/locality.hpp"

namespace dovetail {

void RoomTally::begin(const Shape& shape, std::span<const Node> nodes,
                      const Preferences& preferences) {
  for (const NodeIndex node : seen_) tasks_[node] = kNeverSeen;
  tasks_.resize(nodes.size(), kNeverSeen);
  guesses_.resize(nodes.size());
  seen_.clear();
  blocks_.clear();
  for (const std::uint32_t number : used_) {
    Area& area = areas_[number];
    area.by_room.clear();
    area.cells.clear();
    for (const NodeIndex node : area.guessed) guesses_[node] = 0;
    area.guessed.clear();
    area.is_used = area.has_changed = false;
    area.blocks = area.nodes = area.nodes_of_use = 0;
  }
  used_.clear();
  changed_.clear();
  in_doubt_.clear();
  nodes_of_use_ = 0;
  gainers_.clear();

  shape_ = &shape;
  nodes_ = nodes;
  holders_ = shape.remainder_tasks > 0 ? 1 : 0;
  most_cells_ = preferences.max_switches;
  bond_ = most_cells_ == 0 ? Bond::none : most_cells_ == 1 ? Bond::one_leaf : Bond::leaves;
  if (shape.locality) {
    bond_ = shape.locality->segment_nodes > 0 ? Bond::segments : Bond::blocks;
    most_cells_ = shape.locality->most_inner;
  }
  if (shape.contiguous) bond_ = Bond::neighbours;
}

void RoomTally::add(NodeIndex node, std::int32_t tasks) {
  std::int32_t& own = tasks_[node];
  if (own == kNeverSeen) {
    seen_.push_back(node);
    own = 0;
  }
  const std::int32_t before = shape_->blocks_in(own);
  const std::int32_t after = shape_->blocks_in(own += tasks);
  blocks_.remove(before);
  blocks_.add(after);
  if (bond_ == Bond::none || before == after) return;
  if (bond_ != Bond::neighbours) return add_in_area(node, before, after);
  if (after > before) gainers_.push_back(node);
}

bool RoomTally::has_areas() const {
  return bond_ == Bond::one_leaf || (bond_ == Bond::blocks && shape_->locality->outer_size > 0);
}

void RoomTally::guess(NodeIndex node, std::int32_t tasks) {
  if (shape_->blocks_in(tasks) == 0) return;
  const std::int32_t before = std::exchange(guesses_[node], tasks);
  add(node, tasks - before);
  if (before > 0) return;
  const std::uint32_t number = place_of(node).area;
  areas_[number].guessed.push_back(node);
  if (areas_[number].nodes_of_use > 0) in_doubt_.push_back(number);
}

std::optional<NodeIndex> RoomTally::withdraw_guess() {
  if (!has_areas() || !may_hold_job()) return std::nullopt;
  for (; !in_doubt_.empty(); in_doubt_.pop_back()) {
    Area& area = areas_[in_doubt_.back()];
    if (area.nodes_of_use == 0 || area.guessed.empty()) continue;
    const NodeIndex node = area.guessed.back();
    area.guessed.pop_back();
    add(node, -std::exchange(guesses_[node], 0));
    return node;
  }
  return std::nullopt;
}

/// Switches and blocks are numbered from zero, and seldom outnumber the nodes. Any beyond that
/// share an area, which can only make too much of their room.
std::uint32_t RoomTally::area_of(std::int32_t number) const {
  return static_cast<std::uint32_t>(std::min(static_cast<std::size_t>(number), 2 * nodes_.size())) +
         1;
}

RoomTally::Place RoomTally::place_of(NodeIndex node) const {
  if (bond_ == Bond::one_leaf) return {.area = area_of(nodes_[node].leaf_switch)};
  if (bond_ == Bond::leaves) return {.cell = nodes_[node].leaf_switch};
  const std::optional<Blocks> blocks = blocks_of(nodes_[node], *shape_->locality);
  if (!blocks) return {};
  if (bond_ == Bond::segments) return {area_of(0), blocks->outer};
  const bool is_one_cell = shape_->locality->outer_size == shape_->locality->inner_size;
  return {area_of(blocks->outer), is_one_cell ? -1 : blocks->inner};
}

void RoomTally::add_in_area(NodeIndex node, std::int32_t before, std::int32_t after) {
  const Place place = place_of(node);
  if (place.area >= areas_.size()) areas_.resize(place.area + 1);
  Area& area = areas_[place.area];
  if (!std::exchange(area.is_used, true)) used_.push_back(place.area);
  if (!std::exchange(area.has_changed, true)) changed_.push_back(place.area);
  const std::int32_t nodes = (after > 0 ? 1 : 0) - (before > 0 ? 1 : 0);
  area.nodes += nodes;
  area.blocks += after - before;
  if (has_few_nodes()) {
    area.by_room.remove(before);
    area.by_room.add(after);
  }
  if (place.cell < 0) return;
  auto cell = std::ranges::find(area.cells, place.cell, &Cell::number);
  if (cell == area.cells.end()) cell = area.cells.insert(cell, {place.cell});
  cell->nodes += nodes;
  cell->blocks += after - before;
}

bool RoomTally::may_hold_job() {
  if (!are_enough(blocks_.nodes(), blocks_.blocks()) || !are_roomy_enough(blocks_)) return false;
  if (bond_ == Bond::none) return true;
  if (bond_ == Bond::neighbours) {
    while (!gainers_.empty() && !has_enough_neighbours(gainers_.back())) gainers_.pop_back();
    return !gainers_.empty();
  }
  for (const std::uint32_t number : changed_) {
    Area& area = areas_[number];
    const bool may = are_enough(area.nodes, area.blocks) && are_roomy_enough(area.by_room) &&
                     (area.cells.empty() || are_enough(area.cells));
    const std::int32_t nodes = may ? area.nodes : 0;
    nodes_of_use_ += nodes - std::exchange(area.nodes_of_use, nodes);
    area.has_changed = false;
    if (may && !area.guessed.empty()) in_doubt_.push_back(number);
  }
  changed_.clear();
  return nodes_of_use_ > 0;
}

bool RoomTally::may_lie_on(NodeIndex node) const {
  if (bond_ == Bond::none || bond_ == Bond::neighbours) return true;
  const std::uint32_t number = place_of(node).area;
  return number < areas_.size() && areas_[number].nodes_of_use > 0;
}

std::int32_t RoomTally::nodes_of_use() const {
  return bond_ == Bond::none || bond_ == Bond::neighbours ? blocks_.nodes() : nodes_of_use_;
}

bool RoomTally::are_enough(std::int64_t nodes, std::int64_t blocks) const {
  return nodes + holders_ >= shape_->min_nodes && blocks >= shape_->blocks;
}

bool RoomTally::are_roomy_enough(const BlockCounts& blocks) const {
  return !has_few_nodes() || blocks.held_by_largest(shape_->max_nodes) >= shape_->blocks;
}

bool RoomTally::are_enough(std::vector<Cell>& cells) const {
  if (bond_ == Bond::segments) {
    const std::int32_t size = shape_->locality->segment_nodes;
    std::int64_t nodes = 0;
    for (const Cell& cell : cells) nodes += std::int64_t{(cell.nodes + holders_) / size} * size;
    return nodes >= shape_->min_nodes;
  }
  const auto largest = [&](auto amount) {
    const auto end = cells.begin() + std::min<std::ptrdiff_t>(most_cells_, std::ssize(cells));
    std::ranges::partial_sort(cells, end, std::greater(), amount);
    std::int64_t sum = 0;
    for (const Cell& cell : std::span(cells.begin(), end)) sum += cell.*amount;
    return sum;
  };
  return are_enough(shape_->min_nodes > 1 ? largest(&Cell::nodes) : 1, largest(&Cell::blocks));
}

/// On either side, the node of the remainder may lie between those with blocks.
bool RoomTally::has_enough_neighbours(NodeIndex node) const {
  if (!has_room(node)) return false;
  std::int64_t nodes = 1;
  std::int64_t blocks = shape_->blocks_in(tasks_[node]);
  for (const std::int64_t step : {-1, 1}) {
    std::int32_t gaps = 0;
    for (std::int64_t next = node + step; next >= 0 && next < std::ssize(tasks_); next += step) {
      const std::int32_t tasks = tasks_[static_cast<std::size_t>(next)];
      if (are_enough(nodes, blocks) || (tasks <= 0 && ++gaps > holders_)) break;
      nodes += tasks > 0 ? 1 : 0;
      blocks += shape_->blocks_in(std::max(0, tasks));
    }
  }
  return are_enough(nodes, blocks);
}

}  // namespace dovetail
