// How SlotFinder keeps a job on its nodes of the previous plan.
#include <algorithm>

#include "placement/chooser.hpp"
#include "plan/slot_attempt.hpp"

namespace dovetail {
namespace {

/// A layout of the query's shape that takes no more of any node than the earlier one did.
std::optional<Layout> layout_within(const Availability& availability, const NodeQuery& query,
                                    const Layout& earlier, Seconds start) {
  const std::vector<Node>& nodes = availability.snapshot().nodes;
  const Shape& shape = query.shape->shape;
  const NodeSet& allowed = *query.shape->block_level.nodes;
  std::vector<Offer> offers;
  std::size_t required_offers = 0;
  for (const Share& share : earlier) {
    if (!contains(allowed, share.node)) continue;
    if (!shape.filter.admits(nodes[share.node])) continue;
    Offer offer = offer_of(availability, query, share.node, start);
    offer.tasks = std::min(offer.tasks, shape.tasks_beside ? share.taken.gpus() : share.tasks);
    if (shape.tasks_beside || nodes[share.node].cards.type_slots != 0) {
      offer.free.limit_to(share.taken);
      offer.tasks = std::min(offer.tasks, capacity_for(shape, nodes[share.node], offer.free));
    }
    required_offers += offer.required ? 1 : 0;
    offers.push_back(offer);
  }
  if (required_offers < query.required->size()) return std::nullopt;
  return choose_layout(shape, nodes, offers, query.preferences);
}

}  // namespace

/// What a search and keep_previous_nodes would come to, without the search.
std::optional<Slot> SlotFinder::keep_previous_slot(const Attempt& attempt, Seconds from,
                                                   Seconds until) const {
  if (!attempt.query.previous_is_earliest || attempt.availability.view().victim_set >= 0)
    return std::nullopt;
  const Booking& previous = *attempt.query.previous;
  const Interval time{previous.time.start, previous.time.start + shortest_run(attempt.job)};
  const auto fits = [&](const Share& share) {
    const Timeline& timeline = attempt.availability.timeline(share.node);
    return timeline.holds_until(time, share.taken, attempt.nodes.tenancy) == time.end;
  };
  if (from < previous.searched_from || time.start < std::max(from, snapshot_.now + 1) ||
      time.start > until || time.end > attempt.job.deadline ||
      !std::ranges::all_of(previous.layout, fits)) {
    return std::nullopt;
  }
  Slot slot;
  slot.booking.time = time;
  slot.booking.layout = previous.layout;
  return slot;
}

/// The jobs behind this one were planned around its old nodes. If a start behind them all could
/// tip it to other nodes, they would slip because of a lesser job. So until it starts, it moves
/// only to start earlier.
void SlotFinder::keep_previous_nodes(Attempt& attempt, Slot& slot) const {
  const Booking* previous = attempt.query.previous;
  Booking& booking = slot.booking;
  if (previous == nullptr || previous->time.start > booking.time.start) return;
  if (previous->layout == booking.layout) return;
  for (const IndexedShape& shape : shapes_like(attempt, slot)) {
    attempt.nodes.shape = &shape;
    auto layout =
        layout_within(attempt.availability, attempt.nodes, previous->layout, booking.time.start);
    if (!layout || boot_time(snapshot_, *layout) > boot_time(snapshot_, booking.layout)) continue;
    const bool starts_on_better = booking.time.start == snapshot_.now &&
                                  cost_of(booking.layout, *slot.shape, snapshot_.nodes) <
                                      cost_of(*layout, shape.shape, snapshot_.nodes);
    if (starts_on_better) continue;
    booking.layout = std::move(*layout);
    slot.shape = &shape.shape;
    return;
  }
}

/// A shape that fills nodes asks for idle ones, but books only a part of the last. A lesser job
/// that starts beside that part must not cost the job its slot.
std::optional<Slot> SlotFinder::keep_filled_nodes(const Attempt& attempt, Seconds from,
                                                  Seconds until) const {
  const Component& job = attempt.job;
  const Booking* previous = attempt.query.previous;
  if (previous == nullptr) return std::nullopt;
  const Seconds start = std::max(from, previous->time.start);
  for (const IndexedShape& shape : attempt.shapes.shapes) {
    if (!shape.shape.fills_nodes || start > until) continue;
    IndexedShape lenient = shape;
    lenient.shape.fills_nodes = false;
    NodeQuery query = attempt.nodes;
    query.shape = &lenient;
    query.preferences.max_switches = start < job.switches_until ? job.max_switches : 0;
    query.duration = shortest_run(job);
    for (const Share& share : previous->layout) {
      if (share.node >= snapshot_.nodes.size()) return std::nullopt;
    }
    query.duration += boot_time(snapshot_, previous->layout);
    if (start + query.duration > job.deadline) continue;
    std::optional<Layout> layout =
        layout_within(attempt.availability, query, previous->layout, start);
    if (!layout) continue;
    Slot slot;
    slot.booking.time = {start, start + query.duration};
    slot.booking.layout = std::move(*layout);
    slot.shape = &shape.shape;
    return slot;
  }
  return std::nullopt;
}

}  // namespace dovetail
