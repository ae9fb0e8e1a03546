#include "plan/node_search.hpp"

#include <algorithm>
#include <limits>

#include "placement/chooser.hpp"

namespace dovetail {
namespace {

constexpr std::size_t kAll = std::numeric_limits<std::size_t>::max();

/// The nodes of a job that does are chosen anew, together with its victims.
bool preempts_now(const Availability& availability, Seconds start) {
  return start == availability.snapshot().now && availability.view().victim_set >= 0;
}

std::size_t ties_to_compare(const Availability& availability, Seconds start) {
  if (preempts_now(availability, start)) return 1;
  return start == availability.snapshot().now ? kAll : kTiesCompared;
}

bool compares_all(const Availability& availability, Seconds start) {
  return ties_to_compare(availability, start) == kAll;
}

/// A job that takes as many nodes as it can needs all that it could take.
std::int32_t least_to_compare(const Shape& shape) {
  if (!shape.most_nodes) return 0;
  return shape.grows ? shape.max_nodes : std::min(shape.max_nodes, shape.blocks + 1);
}

bool may_hold(RoomTally& room, const NodeQuery& query) {
  const auto lacks_room = [&](NodeIndex node) { return !room.has_room(node); };
  return room.may_hold_job() && std::ranges::count_if(*query.required, lacks_room) <=
                                    (query.shape->shape.remainder_tasks > 0 ? 1 : 0);
}

/// No layout is earlier than the time at which each node that the job names has some room.
Seconds when_required_are_free(const Availability& availability, const NodeQuery& query,
                               Seconds from) {
  const IndexedShape& shape = *query.shape;
  Resources least = shape.block_level.need;
  if (shape.shape.remainder_tasks > 0) least.limit_to(shape.remainder_level.need);
  for (Seconds before = -1; from != before && from <= query.until && from < kNever;) {
    before = from;
    for (const NodeIndex node : *query.required) {
      from = availability.timeline(node).steps().first_run(
          from, query.duration, [&](const Room& room) { return room.holds(least, query.tenancy); });
    }
  }
  return from;
}

/// Whether any job with this shape and tenancy would get the same answer.
bool is_general(const NodeQuery& query) {
  return query.excluded == nullptr && query.only == nullptr && query.preferences.max_switches == 0;
}

}  // namespace

Offer offer_of(const Availability& availability, const NodeQuery& query, NodeIndex node,
               Seconds start) {
  const Timeline& timeline = availability.timeline(node);
  const Interval time{start, start + query.duration};
  const Room room = timeline.room(time);
  // Tenants who follow each other may each admit a guest that they would not admit together.
  const bool welcome = room.tenancy.admits(query.tenancy) ||
                       timeline.holds_until(time, {}, query.tenancy) == time.end;
  const bool admitted = welcome && !query.excludes(node);
  return {node,
          admitted
              ? capacity_for(query.shape->shape, availability.snapshot().nodes[node], room.free)
              : 0,
          room.free,
          availability.cost(node),
          timeline.free_since(start, room.free.cores),
          contains(*query.required, node)};
}

std::optional<Placement> NodeSearch::earliest(Availability& availability, const NodeQuery& query) {
  const Shape& shape = query.shape->shape;
  const Seconds bound = availability.bound(shape, query.tenancy, query.duration);
  const Seconds from = std::max(bound, query.from);
  if (from > query.until || from >= kNever) return std::nullopt;
  std::optional<Placement> found =
      shape.max_nodes == 1 && shape.remainder_tasks == 0 && query.required->empty()
          ? on_one_node(availability, query, from, from > bound)
          : on_several(availability, query, from);
  const Seconds start = found ? found->start : std::min(query.until + 1, kNever);
  if (from == bound && start > bound && is_general(query))
    availability.raise_bound(shape, query.tenancy, query.duration, start);
  return found;
}

/// Unless it looks back, no node has room for the job before `from`.
std::optional<Placement> NodeSearch::on_one_node(Availability& availability, const NodeQuery& query,
                                                 Seconds from, bool looks_back) {
  const Level& level = query.shape->block_level;
  offers_.clear();
  Seconds start = from;
  if (looks_back) {
    holes_.begin(availability, query, level, from, HoleScan::Range::back);
    gather_ties(availability, query, from);
  }
  if (offers_.empty()) {
    holes_.begin(availability, query, level, from, HoleScan::Range::ahead);
    start = gather_ties(availability, query, from);
  }
  std::optional<Layout> layout =
      choose_layout(query.shape->shape, availability.snapshot().nodes, offers_, query.preferences);
  if (!layout) return std::nullopt;
  return Placement{start, std::move(*layout)};
}

/// Collects the nodes that hold the whole job at the earliest start, and returns that. If some of
/// them gain their room just then, the others are left out: the job then leaves no gap before it.
Seconds NodeSearch::gather_ties(const Availability& availability, const NodeQuery& query,
                                Seconds from) {
  Seconds start = from;
  bool leaves_no_gap = false;
  for (; !holes_.done(); holes_.pop()) {
    if (leaves_no_gap && holes_.start() != start) break;
    start = std::max(from, holes_.start());
    const Offer offer = offer_of(availability, query, holes_.node(), start);
    if (offer.tasks < query.shape->shape.tasks()) continue;
    offers_.push_back(offer);
    leaves_no_gap = holes_.start() == start;
    if (leaves_no_gap) holes_.stop_after(start);
    if (offers_.size() == ties_to_compare(availability, start)) break;
  }
  return start;
}

std::optional<Placement> NodeSearch::on_several(Availability& availability, const NodeQuery& query,
                                                Seconds from) {
  from = when_required_are_free(availability, query, from);
  if (from > query.until || from >= kNever) return std::nullopt;
  sweep_.begin(availability, query, from);
  for (Seconds start = sweep_.next_time(); start <= query.until && start < kNever;) {
    sweep_.advance_to(start, static_cast<std::size_t>(query.spare_nodes));
    Seconds next = kNever;
    if (may_hold(sweep_.room(), query)) {
      if (auto layout = layout_at(availability, query, start))
        return Placement{start, std::move(*layout)};
      next = next_chance(availability, query, start);
    }
    start = std::min(next, sweep_.next_time());
  }
  return std::nullopt;
}

/// The sweep has found room that may be enough.
std::optional<Layout> NodeSearch::layout_at(Availability& availability, const NodeQuery& query,
                                            Seconds start) {
  RoomTally& room = sweep_.room();
  const Shape& shape = query.shape->shape;
  const std::int32_t fewest =
      std::max(room.blocks().nodes_to_hold(shape.blocks), least_to_compare(shape));
  const bool has_few =
      sweep_.next_time() > start && room.nodes_of_use() - fewest <= query.spare_nodes;
  if (!has_few && !compares_all(availability, start)) {
    if (auto layout = choose_among_latest(availability, query, start)) return layout;
  }
  sweep_.advance_to(start, kAll);
  offers_.clear();
  if (!room.may_hold_job()) return std::nullopt;
  for (const NodeIndex node : room.seen()) {
    if (room.has_room(node) && (room.may_lie_on(node) || contains(*query.required, node)))
      offers_.push_back(offer_of(availability, query, node, start));
  }
  return choose(availability, query, start, room);
}

/// Takes the nodes that gained room last until they may hold the job, and then the spare ones.
std::optional<Layout> NodeSearch::choose_among_latest(Availability& availability,
                                                      const NodeQuery& query, Seconds start) {
  const Shape& shape = query.shape->shape;
  latest_.begin(shape, availability.snapshot().nodes, query.preferences);
  offers_.clear();
  const auto take = [&](NodeIndex node) {
    const Offer offer = offer_of(availability, query, node, start);
    if (shape.blocks_in(offer.tasks) < shape.min_blocks_per_node) return;
    offers_.push_back(offer);
    latest_.add(node, offer.tasks);
  };
  const Level& level = query.shape->block_level;
  for (const NodeIndex node : *query.required) {
    if (level.has(node, availability.snapshot().nodes)) take(node);
  }
  std::int64_t most = kUnlimited;
  for (holes_.begin(availability, query, level, start, HoleScan::Range::back); !holes_.done();
       holes_.pop()) {
    if (latest_.may_hold_job()) {
      const std::int64_t nodes = latest_.nodes_of_use();
      most = std::min(most,
                      std::max<std::int64_t>(nodes, least_to_compare(shape)) + query.spare_nodes);
      if (nodes >= most) break;
    }
    if (!latest_.has_room(holes_.node())) take(holes_.node());
  }
  if (!latest_.may_hold_job()) return std::nullopt;
  std::erase_if(
      offers_, [&](const Offer& each) { return !each.required && !latest_.may_lie_on(each.node); });
  return choose(availability, query, start, latest_);
}

/// The blocks were there, and yet there was no layout. When else, besides the sweep's times, to
/// try.
Seconds NodeSearch::next_chance(Availability& availability, const NodeQuery& query, Seconds start) {
  if (query.shape->shape.remainder_tasks > 0) {
    holes_.begin(availability, query, query.shape->remainder_level, start + 1,
                 HoleScan::Range::ahead);
    return holes_.start();
  }
  if (query.preferences.max_switches > 0) return kNever;
  // The layout needs something that the shape does not count, and any change may bring it.
  Seconds next = kNever;
  for (const Offer& offer : offers_) {
    const Steps<Room>& steps = availability.timeline(offer.node).steps();
    next = std::min(next, steps.end_of(steps.at(start)));
  }
  return next;
}

std::optional<Layout> NodeSearch::choose(Availability& availability, const NodeQuery& query,
                                         Seconds start, const RoomTally& room) {
  const Shape& shape = query.shape->shape;
  const std::vector<Node>& nodes = availability.snapshot().nodes;
  if (shape.remainder_tasks == 0) return choose_layout(shape, nodes, offers_, query.preferences);

  const Level& level = query.shape->remainder_level;
  for (const NodeIndex node : *query.required) {
    if (room.has_room(node)) continue;
    if (!level.has(node, nodes)) return std::nullopt;
    offers_.push_back(offer_of(availability, query, node, start));
    if (offers_.back().tasks < shape.remainder_tasks) return std::nullopt;
  }
  holes_.begin(availability, query, level, start, HoleScan::Range::back);
  add_holders(availability, query, start, room, ties_to_compare(availability, start));
  std::optional<Layout> layout = choose_layout(shape, nodes, offers_, query.preferences);
  if (layout || holes_.done()) return layout;
  add_holders(availability, query, start, room, kAll);
  return choose_layout(shape, nodes, offers_, query.preferences);
}

/// Adds the next nodes that have room for the remainder, and for no block.
void NodeSearch::add_holders(const Availability& availability, const NodeQuery& query,
                             Seconds start, const RoomTally& room, std::size_t most) {
  for (std::size_t added = 0; added < most && !holes_.done(); holes_.pop()) {
    if (room.has_room(holes_.node()) || !room.may_lie_on(holes_.node())) continue;
    const Offer offer = offer_of(availability, query, holes_.node(), start);
    if (offer.required || offer.tasks < query.shape->shape.remainder_tasks) continue;
    offers_.push_back(offer);
    ++added;
  }
}

}  // namespace dovetail
