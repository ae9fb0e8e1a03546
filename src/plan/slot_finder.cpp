#include "plan/slot_finder.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "plan/slot_attempt.hpp"

namespace dovetail {
namespace {

constexpr int kTriesUnderNodeLimit = 8;
/// See BackfillPolicy::spare_nodes.
constexpr std::int32_t kCareAtFirst = 32;

NodeSet slower_to_boot(const Snapshot& snapshot, Seconds boot) {
  NodeSet nodes;
  for (NodeIndex node = 0; node < snapshot.nodes.size(); ++node) {
    if (snapshot.nodes[node].boot_time > boot) nodes.push_back(node);
  }
  return nodes;
}

bool is_serial(const Request& request) {
  return request.min_nodes == 1 && !request.most_nodes &&
         cpus_for(request.footprint, std::max({1, request.tasks, request.tasks_per_node})) == 1;
}

}  // namespace

PoolAnswer earliest_in_pools(Availability& availability, const Component& job, const Layout& layout,
                             Seconds from, Seconds duration) {
  PoolAnswer answer{from};
  for (bool moved = true; moved && answer.start < kNever;) {
    moved = false;
    for (const Claim& claim : job.claims) {
      if (!claim.binding) continue;
      const std::int64_t amount = amount_of(claim, layout, availability.snapshot().nodes);
      const Seconds start = availability.pool(claim.pool).earliest(answer.start, duration, amount);
      if (start == answer.start) continue;
      answer = {start, claim.pool};
      moved = true;
    }
  }
  return answer;
}

View plain_view(const Component& job) { return {job.reservation, job.leaves_within, -1}; }

Occupation occupation_of(const Component& job, const Booking& booking) {
  return {booking.time, booking.layout, job.claims, Tenancy::of(job.owner), job.reservation};
}

std::optional<Slot> SlotFinder::find(const Component& job, const SlotQuery& query) {
  View view = plain_view(job);
  if (query.takes_any) view.victim_set = job.victim_set;
  if (job.victim_set < 0 || query.takes_any) return find_in_view(job, view, query);

  SlotQuery patient = query;
  patient.until = std::min(kNever, query.until + job.patience);
  std::optional<Slot> peaceful = find_in_view(job, view, patient);
  SlotQuery sooner = query;
  if (peaceful)
    sooner.until = std::min(query.until, peaceful->booking.time.start - job.patience - 1);
  if (sooner.until >= snapshot_.now) {
    view.victim_set = job.victim_set;
    if (std::optional<Slot> forceful = find_in_view(job, view, sooner)) return forceful;
  }
  if (peaceful && peaceful->booking.time.start > query.until) return std::nullopt;
  return peaceful;
}

std::optional<Slot> SlotFinder::find_in_view(const Component& job, const View& view,
                                             const SlotQuery& query) {
  const RequestShapes& shapes = shapes_.of(job.request, job.reservation);
  if (shapes.shapes.empty()) return std::nullopt;
  const Request& request = snapshot_.requests[job.request];
  Attempt attempt{job, query, shapes, calendar_.availability(view),
                  NodeQuery{.required = &request.required_nodes,
                            .excluded = query.excluded,
                            .tenancy = Tenancy::of(job.owner),
                            .preferences = shapes.preferences}};
  attempt.nodes.preferences.busy_nodes_first = policy_.prefer_busy_nodes;
  attempt.nodes.preferences.last_node_first = policy_.pack_serial_at_end && is_serial(request);
  attempt.nodes.spare_nodes =
      policy_.spare_nodes * (calendar_.promises() < policy_.first_bookings ? kCareAtFirst : 1);
  attempt.exclude(request.excluded_nodes);
  if (query.excluded == nullptr) attempt.own_excluded = attempt.nodes.excluded;

  const auto charge_all = [&](std::span<const Occupation> occupations, int sign) {
    for (const Occupation& occupation : occupations) {
      attempt.availability.charge(occupation, sign);
      node_limits_.charge(occupation, sign);
    }
  };
  charge_all(query.also_charged, 1);
  charge_all(query.not_charged, -1);
  const std::vector<Occupation> reclaimed =
      view.victim_set >= 0 ? reclaimable_licences(snapshot_, job) : std::vector<Occupation>();
  charge_all(reclaimed, -1);
  std::optional<Slot> slot = find_in_windows(attempt);
  const bool preempts =
      slot && !query.takes_any && view.victim_set >= 0 && slot->booking.time.start == snapshot_.now;
  if (preempts && !(preempt_within_limits(attempt, *slot) &&
                    victims_.add_licence_holders(attempt.availability, job, slot->booking))) {
    slot.reset();
  }
  if (slot) {
    slot->view = view;
    slot->booking.job = job.id;
    fit_end(job, *slot);
  }
  charge_all(reclaimed, 1);
  charge_all(query.not_charged, 1);
  charge_all(query.also_charged, -1);
  return slot;
}

std::optional<Slot> SlotFinder::find_in_windows(Attempt& attempt) {
  const Component& job = attempt.job;
  const Seconds from =
      std::max({snapshot_.now, job.not_before, job.refused_until, attempt.query.from});
  const Seconds until = attempt.query.until;
  const Wait wait = from == snapshot_.now                        ? Wait::nothing
                    : from == job.not_before && !job.serves_goal ? Wait::begin_time
                                                                 : Wait::nodes;
  const Reservation* reservation = binding_reservation(snapshot_, job);
  if (reservation == nullptr) return find_with_pools(attempt, from, until, wait);
  for (const Interval& window : reservation->windows) {
    attempt.closes_at = window.end - 1;
    std::optional<Slot> slot =
        find_with_pools(attempt, std::max(from, window.start), std::min(until, attempt.closes_at),
                        window.start > from ? Wait::reservation : wait);
    if (slot) return slot;
  }
  return std::nullopt;
}

/// Nodes and pools take turns to push the start back, until both agree.
std::optional<Slot> SlotFinder::find_with_pools(Attempt& attempt, Seconds from, Seconds until,
                                                Wait wait) {
  PoolAnswer pools =
      earliest_in_pools(attempt.availability, attempt.job, {}, from, shortest_run(attempt.job));
  while (pools.start <= until && pools.start < kNever) {
    std::optional<Slot> slot = find_within_node_limits(attempt, pools.start, until);
    if (!slot || attempt.query.takes_any) return slot;
    Booking& booking = slot->booking;
    const PoolAnswer next = earliest_in_pools(attempt.availability, attempt.job, booking.layout,
                                              booking.time.start, booking.time.length());
    if (next.start == booking.time.start) {
      if (booking.wait == Wait::pool) return slot;
      booking.pool = pools.pool;
      booking.wait = booking.time.start > pools.start ? Wait::nodes
                     : pools.start > from             ? Wait::pool
                                                      : wait;
      return slot;
    }
    pools = next;
  }
  return std::nullopt;
}

/// A job that would pass a limit on nodes keeps to those that count already, or waits for room.
std::optional<Slot> SlotFinder::find_within_node_limits(Attempt& attempt, Seconds from,
                                                        Seconds until) {
  std::optional<Slot> slot = find_nodes(attempt, from, until);
  const Seconds unlimited_start = slot ? slot->booking.time.start : kNever;
  // Until then the exclusions hold.
  Seconds eases_at = kNever;
  std::uint32_t pool = 0;
  for (int tries = 0; slot; ++tries) {
    const Seconds start = slot->booking.time.start;
    auto excess = node_limits_.excess(attempt.job, slot->booking);
    if (!excess) break;
    pool = excess->pool;
    eases_at = std::min(eases_at, excess->eases_at);
    // A long queue under one limit would have each job try every gap that the others have left.
    if (tries >= kTriesUnderNodeLimit && eases_at < kNever) {
      eases_at = std::max(eases_at, node_limits_.room_from(excess->pool, slot->booking));
    }
    attempt.keep_to(std::move(excess->allowed));
    slot = find_nodes(attempt, start, std::min(until, eases_at - 1));
    if (slot || eases_at >= kNever) continue;
    attempt.nodes.only = nullptr;
    slot = find_nodes(attempt, std::exchange(eases_at, kNever), until);
  }
  attempt.nodes.only = nullptr;
  if (slot && slot->booking.time.start > unlimited_start) {
    slot->booking.wait = Wait::pool;
    slot->booking.pool = pool;
  }
  return slot;
}

std::optional<Slot> SlotFinder::find_nodes(Attempt& attempt, Seconds from, Seconds until) {
  if (attempt.nodes.excluded != attempt.own_excluded || attempt.nodes.only != nullptr)
    return search_nodes(attempt, from, until);
  std::optional<Slot> slot = keep_previous_slot(attempt, from, until);
  if (!slot) slot = search_nodes(attempt, from, until);
  // Under RuleWait, a job lets earlier slots pass.
  if (slot && slot->booking.could_start == kNever) slot->booking.searched_from = from;
  return slot;
}

std::optional<Slot> SlotFinder::search_nodes(Attempt& attempt, Seconds from, Seconds until) {
  std::optional<Slot> slot = find_with_switches(attempt, from, until, 0);
  if (slot && boot_time(snapshot_, slot->booking.layout) > 0) {
    slot = allow_for_boot(attempt, *slot, until);
  }
  if (auto kept = keep_filled_nodes(attempt, from, slot ? slot->booking.time.start : until)) {
    attempt.nodes.duration = kept->booking.time.length();
    return kept;
  }
  if (!slot) return slot;
  Booking& booking = slot->booking;
  attempt.nodes.duration = shortest_run(attempt.job) + boot_time(snapshot_, booking.layout);
  booking.time.end = booking.time.start + attempt.nodes.duration;
  keep_previous_nodes(attempt, *slot);
  return slot;
}

/// A job's limit starts to count once its nodes have booted, so such nodes need a longer hole.
std::optional<Slot> SlotFinder::allow_for_boot(Attempt& attempt, const Slot& unbooted,
                                               Seconds until) {
  const Seconds from = unbooted.booking.time.start;
  std::optional<Slot> slot = unbooted;
  Seconds boot = 0;
  while (slot && boot_time(snapshot_, slot->booking.layout) > boot) {
    boot = boot_time(snapshot_, slot->booking.layout);
    slot = find_with_switches(attempt, from, until, boot);
  }
  // Nodes that boot faster, or are awake, may do with a hole that is too short for those.
  const NodeSet* const excluded = attempt.nodes.excluded;
  while (boot > 0 && !(slot && slot->booking.time.start == from)) {
    const Seconds too_long = std::exchange(boot, 0);
    for (const Node& node : snapshot_.nodes) {
      if (node.boot_time < too_long) boot = std::max(boot, node.boot_time);
    }
    attempt.exclude(slower_to_boot(snapshot_, boot));
    if (auto faster =
            find_with_switches(attempt, from, slot ? slot->booking.time.start : until, boot))
      slot = std::move(faster);
  }
  attempt.nodes.excluded = excluded;
  return slot;
}

std::optional<Slot> SlotFinder::find_with_switches(Attempt& attempt, Seconds from, Seconds until,
                                                   Seconds boot) {
  const Component& job = attempt.job;
  attempt.nodes.duration = shortest_run(job) + boot;
  if (job.deadline < kNever) until = std::min(until, job.deadline - attempt.nodes.duration);
  if (job.max_switches > 0 && from < job.switches_until) {
    attempt.nodes.preferences.max_switches = job.max_switches;
    auto slot = best_of_shapes(attempt, from, std::min(until, job.switches_until - 1));
    if (slot) return slot;
    from = job.switches_until;
  }
  attempt.nodes.preferences.max_switches = 0;
  return best_of_shapes(attempt, from, until);
}

/// Victims are of no use on nodes that a limit keeps the job from, or in a layout that passes one.
/// Nor has the slot the time for nodes that take longer to boot.
bool SlotFinder::preempt_within_limits(Attempt& attempt, Slot& slot) {
  const Slot within_limits = slot;
  const Layout& known = within_limits.booking.layout;
  const auto pools_hold = [&] {
    const Interval time = slot.booking.time;
    return earliest_in_pools(attempt.availability, attempt.job, slot.booking.layout, time.start,
                             time.length())
               .start == time.start;
  };
  const auto again = [&] {
    slot = within_limits;
    return preempt(attempt, slot);
  };
  if (!preempt(attempt, slot)) return false;
  if (const Seconds boot = boot_time(snapshot_, known);
      boot_time(snapshot_, slot.booking.layout) > boot) {
    attempt.exclude(slower_to_boot(snapshot_, boot));
    if (!again()) return false;
  }
  if (node_limits_.excess(attempt.job, slot.booking)) {
    attempt.keep_to(node_limits_.counted_beside(attempt.job, known));
    if (!again()) return false;
  }
  if (pools_hold()) return true;
  attempt.keep_to(nodes_of(known));
  return again() && pools_hold();
}

bool SlotFinder::preempt(Attempt& attempt, Slot& slot) {
  const Clearing::Views views{calendar_.availability(plain_view(attempt.job)),
                              attempt.availability};
  bool chosen = false;
  for (const IndexedShape& shape : shapes_like(attempt, slot)) {
    attempt.nodes.shape = &shape;
    std::optional<Preemption> choice = victims_.choose(attempt.job, views, attempt.nodes);
    if (!choice || (chosen && choice->victims.size() >= slot.booking.victims.size())) continue;
    slot.booking.layout = std::move(choice->layout);
    slot.booking.victims = std::move(choice->victims);
    slot.shape = &shape.shape;
    slot.spares_others = true;
    chosen = true;
  }
  return chosen;
}

/// Grows a job with --time-min into its hole, and cuts any job at the end of its reservation.
void SlotFinder::fit_end(const Component& job, Slot& slot) {
  Interval& time = slot.booking.time;
  slot.time_limit = job.time_limit;
  if (const Seconds spare = longest_run(job) - shortest_run(job); spare > 0) {
    const Seconds end = free_until(job, slot, std::min(time.end + spare, job.deadline));
    const Seconds growth = std::max<Seconds>(0, end - time.end) / kMinute * kMinute;
    time.end += growth;
    slot.time_limit = shortest_run(job) + growth;
  }
  if (const Reservation* reservation = binding_reservation(snapshot_, job)) {
    const auto window = std::find_if(reservation->windows.begin(), reservation->windows.end(),
                                     [&](const Interval& each) { return each.end > time.start; });
    time.end = std::min(time.end, window->end + reservation->overrun);
  }
}

Seconds SlotFinder::free_until(const Component& job, const Slot& slot, Seconds until) {
  Availability& availability = calendar_.availability(slot.view);
  const Booking& booking = slot.booking;
  Interval time{booking.time.start, until};
  for (const Share& share : booking.layout) {
    time.end =
        availability.timeline(share.node).holds_until(time, share.taken, Tenancy::of(job.owner));
  }
  for (const Claim& claim : job.claims) {
    if (!claim.binding) continue;
    const std::int64_t amount = amount_of(claim, booking.layout, snapshot_.nodes);
    time.end = availability.pool(claim.pool).holds_until(time, amount);
  }
  // The slot's view has all candidates gone.
  return slot.spares_others ? victims_.free_beside_spared(availability, job, booking, time.end)
                            : time.end;
}

}  // namespace dovetail
