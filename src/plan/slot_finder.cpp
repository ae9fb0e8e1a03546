#include "plan/slot_finder.hpp"

#include <algorithm>

#include "placement/chooser.hpp"
#include "plan/victims.hpp"

namespace dovetail {
namespace {

/// Every job takes some time, and kMaxBookings of the longest in a row end before kNever.
Seconds longest_run(const Job& job) {
  return std::clamp<Seconds>(job.time_limit, 1, 10'000 * kYear);
}

Seconds shortest_run(const Job& job) {
  return job.min_time > 0 ? std::min(job.min_time, longest_run(job)) : longest_run(job);
}

/// Null unless the job must start within a reservation's windows.
const Reservation* binding_reservation(const Snapshot& snapshot, const Job& job) {
  if (job.reservation < 0) return nullptr;
  const Reservation& reservation = snapshot.reservations[static_cast<std::size_t>(job.reservation)];
  return reservation.flex ? nullptr : &reservation;
}

Seconds boot_time(const Snapshot& snapshot, const Layout& layout) {
  Seconds longest = 0;
  for (const Share& share : layout)
    longest = std::max(longest, snapshot.nodes[share.node].boot_time);
  return longest;
}

/// The nodes that are powered down, and those that are left out anyway.
NodeSet asleep_or_in(const Snapshot& snapshot, const NodeSet* others) {
  NodeSet nodes;
  for (NodeIndex node = 0; node < snapshot.nodes.size(); ++node) {
    if (snapshot.nodes[node].boot_time > 0 ||
        (others != nullptr && std::binary_search(others->begin(), others->end(), node))) {
      nodes.push_back(node);
    }
  }
  return nodes;
}

/// A layout of the query's shape that takes no more of any node than the earlier one did.
std::optional<Layout> layout_within(const Board& board, const NodeQuery& query,
                                    const Layout& earlier, Seconds start) {
  const std::vector<Node>& nodes = board.snapshot().nodes;
  const Shape& shape = query.shape->shape;
  const NodeSet& allowed = *query.shape->block_level.nodes;
  std::vector<Offer> offers;
  std::size_t required_offers = 0;
  for (const Share& share : earlier) {
    if (!std::binary_search(allowed.begin(), allowed.end(), share.node)) continue;
    if (!shape.filter.admits(nodes[share.node])) continue;
    Offer offer = offer_of(board, query, share.node, start);
    offer.tasks = std::min(offer.tasks, share.tasks);
    required_offers += offer.required ? 1 : 0;
    offers.push_back(offer);
  }
  if (required_offers < query.required->size()) return std::nullopt;
  return choose_layout(shape, nodes, offers, query.taste);
}

struct PoolAnswer {
  Seconds start = 0;
  std::uint32_t pool = 0;
};

/// The first time at which all of the job's pools have room together. Without a layout, claims
/// that depend on one count as nothing.
PoolAnswer earliest_in_pools(Board& board, const Job& job, const Layout& layout, Seconds from,
                             Seconds duration) {
  PoolAnswer answer{from};
  for (bool moved = true; moved && answer.start < kNever;) {
    moved = false;
    for (const Claim& claim : job.claims) {
      if (!claim.binding) continue;
      const std::int64_t amount = amount_of(claim, layout, board.snapshot().nodes);
      const Seconds start = board.pool(claim.pool).earliest(answer.start, duration, amount);
      if (start == answer.start) continue;
      answer = {start, claim.pool};
      moved = true;
    }
  }
  return answer;
}

void charge_all(Board& board, std::span<const Occupation> occupations, int sign) {
  for (const Occupation& occupation : occupations) board.charge(occupation, sign);
}

}  // namespace

/// One search for one job on one board.
struct SlotFinder::Attempt {
  const Job& job;
  const SlotQuery& query;
  const RequestShapes& shapes;
  Board& board;
  NodeQuery nodes;
};

View plain_view(const Job& job) { return {job.reservation, job.leaves_within, -1}; }

Occupation occupation_of(const Job& job, const Booking& booking) {
  return {booking.time, booking.layout, job.claims, Tenancy::of(job.owner), job.reservation};
}

std::optional<Slot> SlotFinder::find(const Job& job, const SlotQuery& query) {
  View view = plain_view(job);
  if (job.victim_set < 0) return find_in_view(job, view, query);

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

std::optional<Slot> SlotFinder::find_in_view(const Job& job, const View& view,
                                             const SlotQuery& query) {
  const RequestShapes& shapes = shapes_.of(job.request, job.reservation);
  if (shapes.shapes.empty()) return std::nullopt;
  Attempt attempt{job, query, shapes, calendar_.board(view),
                  NodeQuery{.required = &snapshot_.requests[job.request].required_nodes,
                            .excluded = query.excluded,
                            .tenancy = Tenancy::of(job.owner),
                            .taste = shapes.taste}};
  attempt.nodes.taste.busy_nodes_first = policy_.prefer_busy_nodes;

  charge_all(attempt.board, query.also_charged, 1);
  charge_all(attempt.board, query.not_charged, -1);
  std::optional<Slot> slot = find_in_windows(attempt);
  if (slot) {
    slot->view = view;
    slot->booking.job = job.id;
    if (view.victim_set >= 0 && slot->booking.time.start == snapshot_.now) preempt(attempt, *slot);
    fit_end(job, *slot);
  }
  charge_all(attempt.board, query.not_charged, 1);
  charge_all(attempt.board, query.also_charged, -1);
  return slot;
}

std::optional<Slot> SlotFinder::find_in_windows(Attempt& attempt) {
  const Job& job = attempt.job;
  const Seconds from = std::max({snapshot_.now, job.not_before, attempt.query.from});
  const Seconds until = attempt.query.until;
  const Wait wait = from == snapshot_.now    ? Wait::nothing
                    : from == job.not_before ? Wait::begin_time
                                             : Wait::nodes;
  const Reservation* reservation = binding_reservation(snapshot_, job);
  if (reservation == nullptr) return find_with_pools(attempt, from, until, wait);
  for (const Interval& window : reservation->windows) {
    std::optional<Slot> slot =
        find_with_pools(attempt, std::max(from, window.start), std::min(until, window.end - 1),
                        window.start > from ? Wait::reservation : wait);
    if (slot) return slot;
  }
  return std::nullopt;
}

/// Nodes and pools take turns to push the start back, until both agree.
std::optional<Slot> SlotFinder::find_with_pools(Attempt& attempt, Seconds from, Seconds until,
                                                Wait wait) {
  PoolAnswer pools =
      earliest_in_pools(attempt.board, attempt.job, {}, from, shortest_run(attempt.job));
  while (pools.start <= until && pools.start < kNever) {
    std::optional<Slot> slot = find_nodes(attempt, pools.start, until);
    if (!slot) break;
    Booking& booking = slot->booking;
    const PoolAnswer next = earliest_in_pools(attempt.board, attempt.job, booking.layout,
                                              booking.time.start, booking.time.length());
    if (next.start == booking.time.start) {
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

std::optional<Slot> SlotFinder::find_nodes(Attempt& attempt, Seconds from, Seconds until) {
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
  for (Seconds boot = 0; slot && boot_time(snapshot_, slot->booking.layout) > boot;) {
    boot = boot_time(snapshot_, slot->booking.layout);
    slot = find_with_switches(attempt, from, until, boot);
  }
  if (slot && slot->booking.time.start == from) return slot;

  const NodeSet asleep = asleep_or_in(snapshot_, attempt.query.excluded);
  attempt.nodes.excluded = &asleep;
  std::optional<Slot> awake =
      find_with_switches(attempt, from, slot ? slot->booking.time.start : until, 0);
  attempt.nodes.excluded = attempt.query.excluded;
  return awake ? awake : slot;
}

std::optional<Slot> SlotFinder::find_with_switches(Attempt& attempt, Seconds from, Seconds until,
                                                   Seconds boot) {
  const Job& job = attempt.job;
  attempt.nodes.duration = shortest_run(job) + boot;
  if (job.deadline < kNever) until = std::min(until, job.deadline - attempt.nodes.duration);
  if (job.max_switches > 0 && from < job.switches_until) {
    attempt.nodes.taste.max_switches = job.max_switches;
    auto slot = best_of_shapes(attempt, from, std::min(until, job.switches_until - 1));
    if (slot) return slot;
    from = job.switches_until;
  }
  attempt.nodes.taste.max_switches = 0;
  return best_of_shapes(attempt, from, until);
}

std::optional<Slot> SlotFinder::best_of_shapes(Attempt& attempt, Seconds from, Seconds until) {
  std::optional<Slot> best;
  NodeQuery& query = attempt.nodes;
  query.from = from;
  query.until = until;
  for (const IndexedShape& shape : attempt.shapes.shapes) {
    if (query.until < from) break;
    query.shape = &shape;
    std::optional<Placement> found = search_.earliest(attempt.board, query);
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

/// The jobs behind this one were planned around its old nodes. If a start behind them all could
/// tip it to other nodes, they would slip because of a lesser job. So until it starts, it moves
/// only to start earlier.
void SlotFinder::keep_previous_nodes(Attempt& attempt, Slot& slot) const {
  const Booking* previous = attempt.query.previous;
  Booking& booking = slot.booking;
  if (previous == nullptr || previous->time.start > booking.time.start) return;
  if (previous->layout == booking.layout) return;
  for (const IndexedShape& shape : attempt.shapes.shapes) {
    attempt.nodes.shape = &shape;
    auto layout = layout_within(attempt.board, attempt.nodes, previous->layout, booking.time.start);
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
  const Job& job = attempt.job;
  const Booking* previous = attempt.query.previous;
  if (previous == nullptr) return std::nullopt;
  const Seconds start = std::max(from, previous->time.start);
  for (const IndexedShape& shape : attempt.shapes.shapes) {
    if (!shape.shape.fills_nodes || start > until) continue;
    IndexedShape lenient = shape;
    lenient.shape.fills_nodes = false;
    NodeQuery query = attempt.nodes;
    query.shape = &lenient;
    query.taste.max_switches = start < job.switches_until ? job.max_switches : 0;
    query.duration = shortest_run(job);
    for (const Share& share : previous->layout) {
      if (share.node >= snapshot_.nodes.size()) return std::nullopt;
    }
    query.duration += boot_time(snapshot_, previous->layout);
    if (start + query.duration > job.deadline) continue;
    std::optional<Layout> layout = layout_within(attempt.board, query, previous->layout, start);
    if (!layout) continue;
    Slot slot;
    slot.booking.time = {start, start + query.duration};
    slot.booking.layout = std::move(*layout);
    slot.shape = &shape.shape;
    return slot;
  }
  return std::nullopt;
}

void SlotFinder::preempt(Attempt& attempt, Slot& slot) const {
  const auto& candidates = snapshot_.victim_sets[static_cast<std::size_t>(attempt.job.victim_set)];
  bool chosen = false;
  for (const IndexedShape& shape : attempt.shapes.shapes) {
    attempt.nodes.shape = &shape;
    std::optional<Preemption> choice =
        choose_victims(attempt.board, attempt.nodes, candidates, preempted_);
    if (!choice || (chosen && choice->victims.size() >= slot.booking.victims.size())) continue;
    slot.booking.layout = std::move(choice->layout);
    slot.booking.victims = std::move(choice->victims);
    slot.shape = &shape.shape;
    chosen = true;
  }
}

/// Grows a job with --time-min into its hole, and cuts any job at the end of its reservation.
void SlotFinder::fit_end(const Job& job, Slot& slot) {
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

Seconds SlotFinder::free_until(const Job& job, const Slot& slot, Seconds until) {
  Board& board = calendar_.board(slot.view);
  const Booking& booking = slot.booking;
  Interval time{booking.time.start, until};
  for (const Share& share : booking.layout) {
    time.end = board.timeline(share.node).holds_until(time, share.taken, Tenancy::of(job.owner));
  }
  for (const Claim& claim : job.claims) {
    if (!claim.binding) continue;
    const std::int64_t amount = amount_of(claim, booking.layout, snapshot_.nodes);
    time.end = board.pool(claim.pool).holds_until(time, amount);
  }
  return time.end;
}

Proposal SlotFinder::proposal_for(const Job& job, const Slot& slot) {
  // A start is carried out within moments of the snapshot, so there is no need to look further.
  constexpr Seconds kLongestDelay = kHour;
  const Booking& booking = slot.booking;
  Proposal proposal;
  proposal.entry = booking.entry;
  proposal.has_whole_nodes = shapes(job).opaque;
  proposal.shape = proposal.has_whole_nodes ? nullptr : slot.shape;
  proposal.layout = booking.layout;
  proposal.victims = booking.victims;
  proposal.time_limit = slot.time_limit;
  proposal.latest_start =
      free_until(job, slot, booking.time.end + kLongestDelay) - booking.time.length();
  const Board& board = calendar_.board(slot.view);
  for (const Share& share : booking.layout) {
    proposal.nodes.push_back(share.node);
    proposal.room.push_back(board.timeline(share.node).room(booking.time).free);
  }
  return proposal;
}

NodeSet SlotFinder::unpromised_nodes(const Job& job) {
  const Board& board = calendar_.board(plain_view(job));
  NodeSet nodes;
  for (const NodeIndex node : snapshot_.node_sets[snapshot_.requests[job.request].node_set]) {
    if (calendar_.promised_before(node, snapshot_.now + job.time_limit)) continue;
    const Room& room = board.timeline(node).steps()[0].value;
    if (!room.tenancy.admits(Tenancy::of(job.owner))) continue;
    const bool has_cores = room.free.cores > 0;
    if (job.may_oversubscribe ? snapshot_.nodes[node].usable : has_cores) nodes.push_back(node);
  }
  return nodes;
}

bool SlotFinder::may_start_now(const Job& job) {
  const Seconds now = snapshot_.now;
  const Reservation* reservation = binding_reservation(snapshot_, job);
  const auto is_open = [&](const Interval& window) { return window.overlaps({now, now + 1}); };
  if (reservation != nullptr &&
      std::none_of(reservation->windows.begin(), reservation->windows.end(), is_open)) {
    return false;
  }
  if (job.not_before > now || now + job.time_limit > job.deadline) return false;
  // The least that it could take, so that a job cannot slip past a limit that others wait for.
  const Request& request = snapshot_.requests[job.request];
  const NodeSet& nodes = snapshot_.node_sets[request.node_set];
  if (nodes.empty()) return false;
  Resources least = demand(request.footprint, snapshot_.nodes[nodes.front()],
                           std::max(request.tasks, request.min_nodes));
  least += {.devices = request.devices_per_job};
  Board& board = calendar_.board(plain_view(job));
  return earliest_in_pools(board, job, {{nodes.front(), 0, least}}, now, job.time_limit).start ==
         now;
}

}  // namespace dovetail
