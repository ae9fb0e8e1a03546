#include "plan/hole_scan.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "plan/node_groups.hpp"

namespace dovetail {
namespace {

/// To read a node's timeline takes about as long as to pass over the holes of so many others.
constexpr std::size_t kHolesPerTimeline = 10;

/// An index would also hold many other nodes, or be made for this one set.
bool are_quicker_to_read(const Availability& availability, const NodeSet& nodes) {
  constexpr std::size_t kMostNodes = 32;
  constexpr std::size_t kMostSteps = 1000;
  if (nodes.size() <= kFewNodes) return true;
  if (nodes.size() > std::min(kMostNodes, availability.snapshot().nodes.size() / 8)) return false;
  std::size_t steps = 0;
  for (const NodeIndex node : nodes) steps += availability.timeline(node).steps().size();
  return steps <= kMostSteps;
}

}  // namespace

void HoleScan::begin(Availability& availability, const NodeQuery& query, const Level& level,
                     Seconds from, Range range) {
  availability_ = &availability;
  query_ = &query;
  level_ = &level;
  range_ = range;
  loads_timelines_ = true;
  from_ = from;
  since_ = range == Range::ahead ? from : 0;
  until_ = query.until;
  streams_.clear();
  order_.clear();
  const std::vector<Node>& nodes = availability.snapshot().nodes;
  if (range == Range::back) met_in_.resize(nodes.size());
  ++scans_;

  if (query.only != nullptr && query.only->nodes.size() * kHolesPerTimeline <= nodes.size()) {
    add_nodes(query.only->nodes);
  } else if (are_quicker_to_read(availability, *level.nodes)) {
    add_nodes(*level.nodes);
  } else {
    for (const Availability::Source& source : availability.sources(*level.nodes)) {
      if (level.filter.admits(nodes[source.sample])) add_index(source);
    }
  }
  std::ranges::sort(order_, [&](auto a, auto b) { return comes_later(streams_[a], streams_[b]); });
}

void HoleScan::add_index(const Availability::Source& source) {
  const Footprint& footprint = query_->shape->shape.footprint;
  HoleIndex& index =
      source.owner->index(source.index, Counters::for_job(footprint), query_->duration);
  std::optional<HoleTest> test = index.scale().test_for(*level_, footprint, query_->tenancy);
  if (!test) return;
  test->from = from_;
  if (query_->only != nullptr) test->only = &query_->only->has;
  test->duration = query_->duration;
  const Seconds last_of_use = range_ == Range::back ? from_ : until_;
  HoleList* kept = index.holes_kept_for(query_->tenancy);
  Stream open{.list = &index.open_holes(), .source = &source, .test = *test};
  if (kept == nullptr) open.scale = &index.scale();
  open.since = open.list->first_start(open.position, *test, last_of_use);
  if (open.since <= last_of_use && open.since < kNever) add_list(open);
  if (kept != nullptr) add_list({.list = kept, .source = &source, .test = *test});
}

void HoleScan::add_list(Stream stream) {
  if (range_ == Range::back) {
    stream.passed = stream.list->seek(from_ + 1);
    take_previous(stream);
  } else {
    if (stream.since < since_) stream.position = stream.list->seek(since_);
    advance(stream);
  }
  if (stream.start < kNever) add(stream);
}

void HoleScan::add_nodes(const NodeSet& nodes) {
  for (const NodeIndex node : nodes) {
    if (!level_->has(node, availability_->snapshot().nodes) || query_->excludes(node)) continue;
    const Seconds start =
        range_ == Range::back ? last_on_timeline(node) : next_on_timeline(node, from_);
    if (start < kNever) add({start, node});
  }
}

void HoleScan::stop_after(Seconds start) { since_ = until_ = start; }

std::int32_t HoleScan::most_cores() const {
  const Stream& stream = streams_[order_.back()];
  if (stream.scale != nullptr) return stream.scale->most_cores(*stream.hole, stream.test);
  return availability_->snapshot().nodes[stream.node].capacity.cores;
}

void HoleScan::pop() {
  const auto hole = std::pair(start(), node());
  if (range_ == Range::back) met_in_[node()] = scans_;
  // A hole can be in two lists: as it is open to all, and as it is kept for the job's owner.
  while (!done() && (std::pair(start(), node()) == hole || was_met(node()))) {
    Stream& stream = streams_[order_.back()];
    advance(stream);
    if (stream.start == kNever) {
      order_.pop_back();
    } else {
      sort_last();
    }
  }
}

void HoleScan::add(const Stream& stream) {
  order_.push_back(static_cast<std::uint32_t>(streams_.size()));
  streams_.push_back(stream);
}

/// Streams are few, and most often the present one has the next hole too.
void HoleScan::sort_last() {
  const std::uint32_t moved = order_.back();
  std::size_t place = order_.size() - 1;
  for (; place > 0 && comes_later(streams_[moved], streams_[order_[place - 1]]); --place)
    order_[place] = order_[place - 1];
  order_[place] = moved;
}

void HoleScan::advance(Stream& stream) {
  if (stream.list == nullptr) {
    stream.start = range_ == Range::back ? kNever : next_on_timeline(stream.node, stream.start + 1);
  } else if (range_ == Range::back) {
    if (!take_next(stream, stream.start)) take_previous(stream);
  } else if (!take_next(stream, until_)) {
    stream.start = kNever;
  }
}

bool HoleScan::take_next(Stream& stream, Seconds until) {
  while (const Hole* hole = stream.list->next(stream.position, stream.test, until)) {
    if (was_met(hole->node) || query_->excludes(hole->node)) continue;
    if (!stream.source->whole && !(availability_->relies_on(*stream.source, hole->node) &&
                                   contains(*level_->nodes, hole->node))) {
      continue;
    }
    stream.start = hole->start;
    stream.node = hole->node;
    stream.hole = hole;
    if (loads_timelines_) availability_->timeline(hole->node).steps().prefetch();
    __builtin_prefetch(&availability_->snapshot().nodes[hole->node].capacity);
    return true;
  }
  return false;
}

/// Goes to the first of the holes that begin last before the present one.
void HoleScan::take_previous(Stream& stream) {
  const Seconds since = std::max(stream.since, since_);
  while (const Hole* hole = stream.list->previous(stream.passed, stream.test, since)) {
    stream.position = stream.passed = stream.list->first_with_start(stream.passed);
    if (take_next(stream, hole->start)) return;
  }
  stream.start = kNever;
}

/// When the node last gained room, if it meets the least need at the scan's time.
Seconds HoleScan::last_on_timeline(NodeIndex node) const {
  const Timeline& timeline = availability_->timeline(node);
  const Room& room = timeline.steps()[timeline.steps().at(from_)].value;
  return room.holds(level_->need, query_->tenancy) ? timeline.last_gain(from_) : kNever;
}

/// The first time, of `from` and the node's gains after it, at which the least need is met for
/// long enough. `from` itself counts only at the beginning of the scan.
Seconds HoleScan::next_on_timeline(NodeIndex node, Seconds from) const {
  const Timeline& timeline = availability_->timeline(node);
  const Steps<Room>& steps = timeline.steps();
  // A sweep follows the node from here on anyway.
  const Seconds duration = range_ == Range::all ? 1 : query_->duration;
  Seconds start = kNever;
  for (std::size_t step = steps.at(from); step < steps.size(); ++step) {
    if (steps[step].start > (start == kNever ? until_ : start + duration - 1)) break;
    if (!steps[step].value.holds(level_->need, query_->tenancy)) {
      start = kNever;
    } else if (start == kNever && steps[step].start >= from && timeline.gains_at(step)) {
      start = steps[step].start;
    } else if (start == kNever && from == from_ && range_ == Range::all) {
      start = from;
    }
  }
  return start;
}

inline bool HoleScan::comes_later(const Stream& a, const Stream& b) const {
  if (a.start != b.start) return (a.start > b.start) != (range_ == Range::back);
  return std::pair(availability_->cost(a.node), a.node) >
         std::pair(availability_->cost(b.node), b.node);
}

}  // namespace dovetail
