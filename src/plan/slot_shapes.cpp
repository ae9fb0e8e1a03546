// How SlotFinder chooses among a job's shapes.
#include <algorithm>
#include <utility>

#include "placement/chooser.hpp"
#include "plan/slot_attempt.hpp"

namespace dovetail {
namespace {

/// Whether a rule that is only a preference costs no wait, no switch and no node. It is worth
/// dearer nodes only if they are fewer.
bool costs_nothing(const Snapshot& snapshot, const Slot& by_rule, const Slot& other) {
  const Layout& layout = by_rule.booking.layout;
  const LayoutCost own = cost_of(layout, *by_rule.shape, snapshot.nodes);
  const LayoutCost least = cost_of(other.booking.layout, *other.shape, snapshot.nodes);
  return boot_time(snapshot, layout) <= boot_time(snapshot, other.booking.layout) &&
         own.switches <= least.switches && own.nodes <= least.nodes &&
         (own.nodes < least.nodes || own <= least);
}

}  // namespace

std::optional<Slot> SlotFinder::best_of_shapes(Attempt& attempt, Seconds from, Seconds until) {
  const std::span<const IndexedShape> by_rule = attempt.shapes.by_rule();
  const std::span<const IndexedShape> against_rule = attempt.shapes.against_rule();
  if (against_rule.empty()) return earliest_of(attempt, by_rule, from, until);
  // Most jobs take one node, and that is the quickest to search for.
  const auto takes_several = [](const IndexedShape& each) { return each.shape.max_nodes > 1; };
  const std::span on_one_node(by_rule.begin(), std::ranges::find_if(by_rule, takes_several));
  std::optional<Slot> at_once = earliest_of(attempt, on_one_node, from, std::min(from, until));
  if (at_once && boot_time(snapshot_, at_once->booking.layout) == 0) return at_once;

  std::optional<Slot> anyhow = earliest_of(attempt, against_rule, from, until);
  if (!anyhow || attempt.query.takes_any) return anyhow;
  const Seconds start = anyhow->booking.time.start;
  const Seconds wait = anyhow->shape->rule_wait.value_or(0);
  if (wait == 0) {
    if (anyhow->booking.layout.size() == 1) return anyhow;
    std::optional<Slot> slot = earliest_of(attempt, by_rule, start, start);
    return slot && costs_nothing(snapshot_, *slot, *anyhow) ? slot : anyhow;
  }
  // The wait counts from the first start that the job has let pass.
  const Booking* previous = attempt.query.previous;
  const bool has_waited = previous != nullptr && previous->could_start <= snapshot_.now;
  const Seconds since = has_waited ? previous->could_start : start;
  // A wait that would not bring the layout in time is not begun.
  const Seconds last =
      std::min({since + wait, attempt.closes_at, attempt.job.deadline - attempt.nodes.duration});
  std::optional<Slot> slot = earliest_of(attempt, by_rule, start, std::max(start, last));
  if (!slot) slot = std::move(anyhow);
  slot->booking.could_start = since;
  return slot->booking.time.start <= until ? slot : std::nullopt;
}

std::optional<Slot> SlotFinder::earliest_of(Attempt& attempt, std::span<const IndexedShape> shapes,
                                            Seconds from, Seconds until) {
  std::optional<Slot> best;
  NodeQuery& query = attempt.nodes;
  query.from = from;
  query.until = until;
  for (const IndexedShape& shape : shapes) {
    if (query.until < from) break;
    query.shape = &shape;
    std::optional<Placement> found = search_.earliest(attempt.availability, query);
    if (!found) continue;
    if (best && found->start == best->booking.time.start &&
        cost_of(best->booking.layout, *best->shape, snapshot_.nodes) <=
            cost_of(found->layout, shape.shape, snapshot_.nodes)) {
      continue;
    }
    query.until = found->start;
    best.emplace();
    best->booking.time = {found->start, found->start + query.duration};
    best->booking.layout = std::move(found->layout);
    best->shape = &shape.shape;
  }
  return best;
}

std::span<const IndexedShape> SlotFinder::shapes_like(const Attempt& attempt, const Slot& slot) {
  const std::span<const IndexedShape> against_rule = attempt.shapes.against_rule();
  const bool rule_binds = !against_rule.empty() && against_rule.front().shape.rule_wait > 0;
  if (rule_binds && !slot.shape->rule_wait) return attempt.shapes.by_rule();
  return attempt.shapes.shapes;
}

}  // namespace dovetail
