#include "plan/sweep.hpp"

#include <algorithm>

namespace dovetail {

void Sweep::begin(Availability& availability, const Subject& subject, Seconds from) {
  for (const NodeIndex node : seen_) {
    tasks_[node] = 0;
    is_seen_[node] = false;
  }
  tasks_.resize(availability.snapshot().nodes.size());
  is_seen_.resize(tasks_.size());
  seen_.clear();
  changes_.clear();
  blocks_.clear();
  nodes_with_room_ = 0;

  availability_ = &availability;
  subject_ = subject;
  index_ = &availability.holes(subject.level);
  cursor_ = {};
  from_ = time_ = from;
}

Seconds Sweep::next_time() {
  const Hole* hole = index_->find(cursor_, from_, subject_.duration);
  const Seconds by_hole = hole != nullptr ? std::max(hole->time.start, time_) : kNever;
  return changes_.empty() ? by_hole : std::min(by_hole, changes_.front().time);
}

bool Sweep::advance_to(Seconds time, std::int32_t enough) {
  time_ = time;
  for (apply_changes(); nodes_with_room_ < enough; apply_changes()) {
    const Hole* hole = index_->find(cursor_, from_, subject_.duration);
    if (hole == nullptr || hole->time.start > time) return true;
    open_next_hole(*hole);
  }
  return false;
}

void Sweep::open_next_hole(Hole hole) {
  availability_->find_holes(subject_.level, hole.node, hole.time, from_, pieces_);
  if (pieces_.size() != 1 || pieces_.front() != hole.time) {
    index_->replace(cursor_, pieces_);
    return;
  }
  ++cursor_.position;
  const NodeSet* excluded = subject_.excluded;
  if (excluded != nullptr && contains(*excluded, hole.node)) {
    return;
  }
  trace(hole.node, {std::max(hole.time.start, from_), hole.time.end});
}

/// Room for a task or two more is no change, unless it makes a block or the remainder.
std::int32_t Sweep::useful_tasks(NodeIndex node, const Room& room) const {
  if (!room.tenancy.admits(subject_.tenancy)) return 0;
  const Shape& shape = *subject_.shape;
  const std::int32_t tasks = capacity_for(shape, availability_->snapshot().nodes[node], room.free);
  if (!subject_.for_remainder && shape.blocks_in(tasks) < shape.min_blocks_per_node) return 0;
  const std::int32_t spare = tasks % shape.block_tasks;
  return tasks - spare + (spare >= shape.remainder_tasks ? shape.remainder_tasks : 0);
}

/// Sees the hole as plateaus stacked on each other. One that lasts long enough adds its height
/// over the plateau below, from its start until the job would no longer end on it.
void Sweep::trace(NodeIndex node, Interval time) {
  const auto descend = [&](Seconds now, std::int32_t tasks) {
    Seconds start = now;
    while (!plateaus_.empty() && plateaus_.back().tasks > tasks) {
      const Plateau top = plateaus_.back();
      plateaus_.pop_back();
      start = top.start;
      if (now - start < subject_.duration) continue;
      const std::int32_t below = std::max(tasks, plateaus_.empty() ? 0 : plateaus_.back().tasks);
      expect({start, node, top.tasks - below});
      if (now < kNever) expect({now - subject_.duration + 1, node, below - top.tasks});
    }
    if (tasks > (plateaus_.empty() ? 0 : plateaus_.back().tasks)) {
      plateaus_.push_back({start, tasks});
    }
  };
  const Shape& shape = *subject_.shape;
  const Steps<Room>& steps = availability_->timeline(node).steps();
  const auto in_hole = [&](std::size_t step) {
    return step < steps.size() && steps[step].start < time.end;
  };
  for (std::size_t step = steps.at(time.start); in_hole(step); ++step) {
    const std::int32_t tasks = useful_tasks(node, steps[step].value);
    descend(std::max(time.start, steps[step].start), tasks);
    if (tasks < shape.tasks() || shape.fills_nodes || !in_hole(step + 1)) continue;
    // No plateau is higher than the whole job, so this one lasts for as long as the job fits.
    const Resources need = demand(shape.footprint, availability_->snapshot().nodes[node], tasks);
    while (in_hole(step + 1) && steps[step + 1].value.holds(need, subject_.tenancy)) ++step;
  }
  descend(time.end, 0);
}

void Sweep::expect(const Change& change) {
  changes_.push_back(change);
  std::push_heap(changes_.begin(), changes_.end());
}

void Sweep::apply_changes() {
  const Shape& shape = *subject_.shape;
  while (!changes_.empty() && changes_.front().time <= time_) {
    std::pop_heap(changes_.begin(), changes_.end());
    const Change change = changes_.back();
    changes_.pop_back();
    std::int32_t& tasks = tasks_[change.node];
    nodes_with_room_ -= tasks > 0 ? 1 : 0;
    blocks_.remove(shape.blocks_in(tasks));
    tasks += change.tasks;
    blocks_.add(shape.blocks_in(tasks));
    nodes_with_room_ += tasks > 0 ? 1 : 0;
    if (!is_seen_[change.node]) seen_.push_back(change.node);
    is_seen_[change.node] = true;
  }
}

}  // namespace dovetail
