// What SlotFinder tells those who start a job now.
#include <algorithm>

#include "plan/slot_attempt.hpp"

namespace dovetail {

Proposal SlotFinder::proposal_for(const Component& job, const Slot& slot) {
  // A start is carried out within moments of the snapshot, so there is no need to look further.
  constexpr Seconds kLongestDelay = kHour;
  const Booking& booking = slot.booking;
  Proposal proposal;
  proposal.entry = booking.entry;
  proposal.has_whole_nodes = shapes(job).whole_nodes;
  proposal.shape = shapes(job).left_to_ledger ? nullptr : slot.shape;
  proposal.layout = booking.layout;
  proposal.victims = booking.victims;
  proposal.time_limit = slot.time_limit;
  Availability& availability = calendar_.availability(slot.view);
  const std::vector<Occupation> reclaimed =
      slot.view.victim_set >= 0 ? reclaimable_licences(snapshot_, job) : std::vector<Occupation>();
  for (const Occupation& licence : reclaimed) availability.charge(licence, -1);
  proposal.latest_start =
      free_until(job, slot, booking.time.end + kLongestDelay) - booking.time.length();
  for (const Occupation& licence : reclaimed) availability.charge(licence, 1);
  for (const Share& share : booking.layout) {
    proposal.nodes.push_back(share.node);
    proposal.room.push_back(availability.timeline(share.node).room(booking.time).free);
  }
  return proposal;
}

NodeSet SlotFinder::unpromised_nodes(const Component& job) {
  const Availability& availability = calendar_.availability(plain_view(job));
  NodeSet nodes;
  const Request& request = snapshot_.requests[job.request];
  for (const NodeIndex node : snapshot_.node_sets[request.node_set]) {
    if (contains(request.excluded_nodes, node)) continue;
    if (calendar_.promised_before(node, snapshot_.now + job.time_limit)) continue;
    const Room& room = availability.timeline(node).steps()[0].value;
    if (!room.tenancy.admits(Tenancy::of(job.owner))) continue;
    const bool has_cores = room.free.cores > 0;
    if (job.may_oversubscribe ? snapshot_.nodes[node].usable : has_cores) nodes.push_back(node);
  }
  return nodes;
}

bool SlotFinder::may_start_now(const Component& job) {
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
  Availability& availability = calendar_.availability(plain_view(job));
  return earliest_in_pools(availability, job, {{nodes.front(), 0, least}}, now, job.time_limit)
             .start == now;
}

}  // namespace dovetail
