#include "plan/node_search.hpp"

#include <algorithm>
#include <limits>

#include "placement/chooser.hpp"

namespace dovetail {
namespace {

constexpr std::size_t kAll = std::numeric_limits<std::size_t>::max();

/// For a job of several nodes that preempts now. Its limits go by the layout, so it needs a choice.
constexpr std::size_t kHolesForPreemptor = 1024;

/// The nodes of such a job are chosen anew, together with its victims.
bool preempts_now(const Availability& availability, Seconds start) {
  return start == availability.snapshot().now && availability.view().victim_set >= 0;
}

std::size_t ties_to_compare(const Availability& availability, Seconds start) {
  if (preempts_now(availability, start)) return 1;
  return start == availability.snapshot().now ? kAll : kTiesCompared;
}

/// Whether any job with this shape would get the same answer.
bool is_general(const Availability& availability, const NodeQuery& query) {
  return query.excluded == nullptr && query.preferences.max_switches == 0 &&
         availability.treats_alike(query.tenancy);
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
  const bool admitted = welcome && (query.excluded == nullptr || !contains(*query.excluded, node));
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
  if (from == bound && start > bound && is_general(availability, query))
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
  sweep_.begin(availability, query, from);
  for (Seconds start = sweep_.next_time(); start <= query.until && start < kNever;) {
    sweep_.advance_to(start, preempts_now(availability, start) ? kHolesForPreemptor : kAll);
    Seconds next = sweep_.next_time();
    if (has_the_blocks(query)) {
      if (auto layout = choose(availability, query, start)) {
        return Placement{start, std::move(*layout)};
      }
      next = std::min(next, next_chance(availability, query, start));
    }
    start = next;
  }
  return std::nullopt;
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

/// A cheap test that rules out nearly every time at which there is no layout.
bool NodeSearch::has_the_blocks(const NodeQuery& query) const {
  const Shape& shape = query.shape->shape;
  const BlockCounts& counts = sweep_.blocks();
  const std::int32_t holder = shape.remainder_tasks > 0 ? 1 : 0;
  if (counts.nodes() + holder < shape.min_nodes) return false;
  if (counts.held_by_largest(shape.max_nodes) < shape.blocks) return false;
  return std::count_if(query.required->begin(), query.required->end(),
                       [&](NodeIndex node) { return !sweep_.has_room(node); }) <= holder;
}

std::optional<Layout> NodeSearch::choose(Availability& availability, const NodeQuery& query,
                                         Seconds start) {
  const Shape& shape = query.shape->shape;
  const std::vector<Node>& nodes = availability.snapshot().nodes;
  offers_.clear();
  for (const NodeIndex node : sweep_.seen()) {
    if (sweep_.has_room(node)) offers_.push_back(offer_of(availability, query, node, start));
  }
  if (shape.remainder_tasks == 0) return choose_layout(shape, nodes, offers_, query.preferences);

  const Level& level = query.shape->remainder_level;
  for (const NodeIndex node : *query.required) {
    if (sweep_.has_room(node)) continue;
    if (!contains(*level.nodes, node) || !level.filter.admits(nodes[node])) return std::nullopt;
    offers_.push_back(offer_of(availability, query, node, start));
    if (offers_.back().tasks < shape.remainder_tasks) return std::nullopt;
  }
  holes_.begin(availability, query, level, start, HoleScan::Range::back);
  add_holders(availability, query, start, ties_to_compare(availability, start));
  std::optional<Layout> layout = choose_layout(shape, nodes, offers_, query.preferences);
  if (layout || holes_.done()) return layout;
  add_holders(availability, query, start, kAll);
  return choose_layout(shape, nodes, offers_, query.preferences);
}

/// Adds the next nodes that have room for the remainder, and for no block.
void NodeSearch::add_holders(const Availability& availability, const NodeQuery& query,
                             Seconds start, std::size_t most) {
  for (std::size_t added = 0; added < most && !holes_.done(); holes_.pop()) {
    if (sweep_.has_room(holes_.node())) continue;
    const Offer offer = offer_of(availability, query, holes_.node(), start);
    if (offer.required || offer.tasks < query.shape->shape.remainder_tasks) continue;
    offers_.push_back(offer);
    ++added;
  }
}

}  // namespace dovetail
