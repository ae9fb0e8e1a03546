#include "plan/sweep.hpp"

#include <algorithm>

namespace dovetail {

void Sweep::begin(Availability& availability, const NodeQuery& query, Seconds from) {
  const std::vector<Node>& nodes = availability.snapshot().nodes;
  for (const NodeIndex node : traced_) traced_until_[node] = 0;
  traced_until_.resize(nodes.size());
  traced_.clear();
  changes_.clear();
  room_.begin(query.shape->shape, nodes, query.preferences);

  availability_ = &availability;
  query_ = &query;
  holes_.begin(availability, query, query.shape->block_level, from, HoleScan::Range::all);
  if (room_.has_areas()) holes_.skim();
  time_ = from;
  // Their holes may be the last of many.
  const Level& level = query.shape->block_level;
  for (const NodeIndex node : *query.required) {
    if (level.has(node, nodes) && !query.excludes(node)) trace(node, from);
  }
}

Seconds Sweep::next_time() const {
  const Seconds by_hole = std::max(holes_.start(), time_);
  return changes_.empty() ? by_hole : std::min(by_hole, changes_.front().time);
}

void Sweep::advance_to(Seconds time, std::size_t most_holes) {
  time_ = time;
  for (; holes_.start() <= time && most_holes > 0; --most_holes) {
    const NodeIndex node = holes_.node();
    const bool is_new = traced_until_[node] <= time;
    if (is_new && room_.has_areas()) room_.guess(node, most_tasks_in_hole());
    // The next node's timeline is loaded meanwhile.
    holes_.pop();
    if (is_new && !room_.has_areas()) trace(node, time);
  }
  apply_changes();
  while (const std::optional<NodeIndex> node = room_.withdraw_guess()) trace(*node, time);
}

std::int32_t Sweep::most_tasks_in_hole() const {
  const Shape& shape = query_->shape->shape;
  return tasks_on_cores(shape.footprint, availability_->snapshot().nodes[holes_.node()],
                        holes_.most_cores(), shape.fills_nodes ? kUnlimited : shape.tasks());
}

/// Room for a task or two more is no change, unless it makes a block or the remainder.
std::int32_t Sweep::useful_tasks(NodeIndex node, const Room& room) const {
  const Shape& shape = query_->shape->shape;
  if (!room.holds(query_->shape->block_level.need, query_->tenancy)) return 0;
  const std::int32_t tasks = capacity_for(shape, availability_->snapshot().nodes[node], room.free);
  if (shape.blocks_in(tasks) < shape.min_blocks_per_node) return 0;
  const std::int32_t spare = tasks % shape.block_tasks;
  return tasks - spare + (spare >= shape.remainder_tasks ? shape.remainder_tasks : 0);
}

/// Follows the node until it has no room or the query no interest, and sees that time as plateaus
/// stacked on each other. One that lasts long enough adds its height over the plateau below, from
/// its start until the job would no longer end on it.
void Sweep::trace(NodeIndex node, Seconds from) {
  if (traced_until_[node] == 0) traced_.push_back(node);
  const Seconds duration = query_->duration;
  const auto descend = [&](Seconds now, std::int32_t tasks) {
    Seconds start = now;
    while (!plateaus_.empty() && plateaus_.back().tasks > tasks) {
      const Plateau top = plateaus_.back();
      plateaus_.pop_back();
      start = top.start;
      if (now - start < duration) continue;
      const std::int32_t below = std::max(tasks, plateaus_.empty() ? 0 : plateaus_.back().tasks);
      expect({start, node, top.tasks - below});
      if (now < kNever) expect({now - duration + 1, node, below - top.tasks});
    }
    if (tasks > (plateaus_.empty() ? 0 : plateaus_.back().tasks)) {
      plateaus_.push_back({start, tasks});
    }
  };
  const Shape& shape = query_->shape->shape;
  const Steps<Room>& steps = availability_->timeline(node).steps();
  const std::size_t end =
      query_->until < kNever ? steps.at(query_->until + duration - 1) + 1 : steps.size();
  for (std::size_t step = steps.at(from); step < end; ++step) {
    const std::int32_t tasks = useful_tasks(node, steps[step].value);
    descend(std::max(from, steps[step].start), tasks);
    if (tasks == 0) {
      traced_until_[node] = steps.end_of(step);
      return;
    }
    if (tasks < shape.tasks() || shape.fills_nodes || step + 1 == end) continue;
    // No plateau is higher than the whole job, so this one lasts for as long as the job fits.
    const Resources need = demand(shape.footprint, availability_->snapshot().nodes[node], tasks);
    while (step + 1 < end && steps[step + 1].value.holds(need, query_->tenancy)) ++step;
  }
  descend(kNever, 0);
  traced_until_[node] = kNever;
}

void Sweep::expect(const Change& change) {
  if (change.time <= time_) return room_.add(change.node, change.tasks);
  changes_.push_back(change);
  std::push_heap(changes_.begin(), changes_.end());
}

void Sweep::apply_changes() {
  while (!changes_.empty() && changes_.front().time <= time_) {
    std::pop_heap(changes_.begin(), changes_.end());
    room_.add(changes_.back().node, changes_.back().tasks);
    changes_.pop_back();
  }
}

}  // namespace dovetail
