#include "plan/node_search.hpp"

#include <algorithm>

#include "placement/chooser.hpp"

namespace dovetail {
namespace {

/// For one node's share in the future, it compares only this many nodes that are equally early.
/// A start now compares them all.
constexpr std::int32_t kTiesCompared = 32;

/// With service classes, indexes are kept for 1, 4, 16 ... cores.
constexpr std::int32_t kClassLevelRatio = 4;

std::int32_t ties_to_compare(const Availability& availability, Seconds start) {
  return start > availability.snapshot().now ? kTiesCompared : kUnlimited;
}

Sweep::Subject subject_of(const Availability& availability, const NodeQuery& query, Level level) {
  // Most holes beside a job are closed to other classes, so each class has indexes of its own, and
  // coarser ones to keep their number down. An idle node is open to all.
  if (!availability.snapshot().classes.empty() && !level.whole_node) {
    level.service_class = query.tenancy.service_class;
    level.need.memory_mb = 0;
    std::int32_t cores = 1;
    while (cores <= level.need.cores / kClassLevelRatio) cores *= kClassLevelRatio;
    level.need.cores = std::min(cores, level.need.cores);
  }
  return {&query.shape->shape, level, query.tenancy, query.duration, query.excluded};
}

/// Whether any job with this shape would get the same answer.
bool is_general(const Availability& availability, const NodeQuery& query) {
  return query.excluded == nullptr && query.preferences.max_switches == 0 &&
         availability.treats_alike(query.tenancy);
}

}  // namespace

Offer offer_of(const Availability& availability, const NodeQuery& query, NodeIndex node, Seconds start) {
  const Timeline& timeline = availability.timeline(node);
  const Interval time{start, start + query.duration};
  const Room room = timeline.room(time);
  // Tenants who follow each other may each admit a guest that they would not admit together.
  const bool welcome = room.tenancy.admits(query.tenancy) ||
                       timeline.holds_until(time, {}, query.tenancy) == time.end;
  const bool admitted = welcome && (query.excluded == nullptr || !contains(*query.excluded, node));
  return {node,
          admitted ? capacity_for(query.shape->shape, availability.snapshot().nodes[node], room.free) : 0,
          room.free,
          availability.cost(node),
          timeline.free_since(start, room.free.cores),
          contains(*query.required, node)};
}

std::optional<Placement> NodeSearch::earliest(Availability& availability, const NodeQuery& query) {
  availability.trim();
  LowerBounds& bounds = availability.bounds(query.shape->shape, query.tenancy);
  const Seconds bound = bounds.at_least(query.duration, availability.snapshot().now);
  if (bound > query.until || bound >= kNever) return std::nullopt;
  std::optional<Placement> found = scan(availability, query, std::max(bound, query.from));
  if (query.from <= bound && is_general(availability, query)) {
    bounds.note(query.duration, found ? found->start : std::min(query.until + 1, kNever));
  }
  return found;
}

std::optional<Placement> NodeSearch::scan(Availability& availability, const NodeQuery& query, Seconds from) {
  const Shape& shape = query.shape->shape;
  const bool has_remainder = shape.remainder_tasks > 0;
  blocks_.begin(availability, subject_of(availability, query, query.shape->block_level), from);
  bool few_will_do = shape.max_nodes == 1 && query.required->empty() && !has_remainder;
  for (Seconds start = blocks_.next_time(); start <= query.until && start < kNever;) {
    const bool knows_all =
        blocks_.advance_to(start, few_will_do ? ties_to_compare(availability, start) : kUnlimited);
    Seconds next = kNever;
    if (has_the_blocks(query)) {
      std::optional<Layout> layout =
          has_remainder ? choose_with_remainder(availability, query, start) : choose(availability, query, start);
      if (layout) return Placement{start, std::move(*layout)};
      if (has_remainder) next = remainder_.next_time();
    }
    // The first few had room for only a part of the job, so this time gets a second look.
    few_will_do &= knows_all;
    if (knows_all) start = std::min(next, blocks_.next_time());
  }
  return std::nullopt;
}

/// A cheap test that rules out nearly every time at which there is no layout.
bool NodeSearch::has_the_blocks(const NodeQuery& query) const {
  const Shape& shape = query.shape->shape;
  const BlockCounts& counts = blocks_.blocks();
  const std::int32_t holder = shape.remainder_tasks > 0 ? 1 : 0;
  if (counts.nodes() + holder < shape.min_nodes) return false;
  if (counts.held_by_largest(shape.max_nodes) < shape.blocks) return false;
  return std::count_if(query.required->begin(), query.required->end(),
                       [&](NodeIndex node) { return !blocks_.has_room(node); }) <= holder;
}

std::optional<Layout> NodeSearch::choose_with_remainder(Availability& availability, const NodeQuery& query,
                                                        Seconds start) {
  remainder_.begin(availability, subject_of(availability, query, query.shape->remainder_level), start);
  const std::int32_t enough = ties_to_compare(availability, start) + blocks_.blocks().nodes();
  const bool knows_all = remainder_.advance_to(start, enough);
  std::optional<Layout> layout = choose(availability, query, start);
  if (layout || knows_all) return layout;
  remainder_.advance_to(start);
  return choose(availability, query, start);
}

std::optional<Layout> NodeSearch::choose(const Availability& availability, const NodeQuery& query,
                                         Seconds start) {
  const Shape& shape = query.shape->shape;
  offers_.clear();
  for (const NodeIndex node : blocks_.seen()) {
    if (blocks_.has_room(node)) offers_.push_back(offer_of(availability, query, node, start));
  }
  if (shape.remainder_tasks > 0) {
    for (const NodeIndex node : remainder_.seen()) {
      if (!remainder_.has_room(node) || blocks_.has_room(node)) continue;
      offers_.push_back(offer_of(availability, query, node, start));
    }
  }
  const auto required = std::count_if(offers_.begin(), offers_.end(),
                                      [](const Offer& offer) { return offer.required; });
  if (static_cast<std::size_t>(required) < query.required->size()) return std::nullopt;
  return choose_layout(shape, availability.snapshot().nodes, offers_, query.preferences);
}

}  // namespace dovetail
