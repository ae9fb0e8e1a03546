#include "plan/kept_plan.hpp"

#include <algorithm>
#include <iterator>
#include <tuple>

namespace dovetail {
namespace {

/// What a job holds of one node. It goes without the job's id, as a task gets a new one to start.
using Held = std::tuple<NodeIndex, Seconds, Seconds, Resources, Owner, std::int32_t>;

/// Without what a timeline does not know, and what changes its number from snapshot to snapshot.
Owner as_tenant(Owner owner) {
  owner.account = 0;
  return owner;
}

void add_held(const auto& job, Interval time, const Layout& layout, Seconds now,
              std::vector<Held>& held) {
  if (time.end <= now) return;
  for (const Share& share : layout) {
    held.emplace_back(share.node, time.end, std::max(time.start, now), share.taken,
                      as_tenant(job.owner), job.reservation);
  }
}

std::vector<Held> held_by_running(const Snapshot& snapshot, Seconds now) {
  std::vector<Held> held;
  for (const RunningJob& job : snapshot.running)
    add_held(job, {job.start, job.end}, job.layout, now, held);
  return held;
}

/// A fallback comes and goes outside the order of the plan's bookings.
bool is_comparable(const Snapshot& old, const Snapshot& snapshot) {
  return old.now <= snapshot.now && old.nodes.size() == snapshot.nodes.size() &&
         old.partitions == snapshot.partitions && old.reservations == snapshot.reservations &&
         std::ranges::all_of(old.waiting,
                             [](const WaitingJob& job) { return job.fallbacks.empty(); });
}

}  // namespace

KeptPlan::KeptPlan(const Snapshot& snapshot, const Previous& previous) : snapshot_(snapshot) {
  if (previous.plan == nullptr) return;
  old_ = previous.plan->bookings;
  slots_.reserve(old_.size());
  successors_.assign(old_.size(), kNone);
  for (auto position = static_cast<std::uint32_t>(old_.size()); position-- > 0;) {
    if (old_[position].started) continue;
    Slots& slots = slots_[old_[position].job];
    successors_[position] = slots.first;
    slots = {position, position};
  }
  if (previous.snapshot == nullptr || !is_comparable(*previous.snapshot, snapshot)) return;
  old_snapshot_ = previous.snapshot;
  repeated_.resize(old_.size());
  is_gain_.resize(snapshot.nodes.size());
  verdicts_.resize(snapshot.node_sets.size());
  old_requests_.assign(snapshot.requests.size(), kNone);
  for (NodeIndex node = 0; node < snapshot.nodes.size(); ++node) {
    // The search prefers nodes that need not boot, so there the earliest slot is not all.
    const Node& now = snapshot.nodes[node];
    if (now != old_snapshot_->nodes[node] || now.boot_time > 0) gain(node);
  }
  note_what_has_left();
}

void KeptPlan::note_what_has_left() {
  std::vector<Held> before = held_by_running(*old_snapshot_, snapshot_.now);
  for (std::size_t position = 0; position < old_.size(); ++position) {
    const Booking& booking = old_[position];
    if (!booking.started) continue;
    add_held(old_snapshot_->component_of(booking), booking.time, booking.layout, snapshot_.now,
             before);
    repeated_[position] = true;
  }
  std::vector<Held> after = held_by_running(snapshot_, snapshot_.now);
  std::ranges::sort(before);
  std::ranges::sort(after);
  std::vector<Held> gone;
  std::ranges::set_difference(before, after, std::back_inserter(gone));
  for (const Held& held : gone) gain(std::get<0>(held));
}

std::span<const Booking> KeptPlan::slots_from(JobId job) const {
  const auto found = slots_.find(job);
  return old_.subspan(found != slots_.end() ? found->second.first : old_.size());
}

bool KeptPlan::is_still_earliest(const Booking& old, const Component& job) {
  // The search for few switches is greedy, and may find a slot among fewer nodes that it missed.
  if (old_snapshot_ == nullptr || job.max_switches > 0) return false;
  const std::uint32_t nodes = snapshot_.requests[job.request].node_set;
  if (has_gained(nodes) || !needs_the_same(old_snapshot_->component_of(old), job)) return false;
  for (; &old_[passed_] < &old; ++passed_) {
    if (repeated_[passed_]) continue;
    for (const Share& share : old_[passed_].layout) gain(share.node);
  }
  return !has_gained(nodes);
}

void KeptPlan::note(const Booking& booking) {
  if (old_snapshot_ == nullptr) return;
  const auto found = slots_.find(booking.job);
  if (found == slots_.end() || found->second.next == kNone) return;
  const std::uint32_t position = found->second.next;
  found->second.next = successors_[position];
  const Booking& old = old_[position];
  const Component& before = old_snapshot_->component_of(old);
  const Component& job = snapshot_.component_of(booking);
  repeated_[position] = booking.time.start <= std::max(old.time.start, snapshot_.now) &&
                        booking.time.end >= old.time.end && booking.layout == old.layout &&
                        as_tenant(job.owner) == as_tenant(before.owner) &&
                        job.reservation == before.reservation;
}

void KeptPlan::gain(NodeIndex node) {
  if (is_gain_[node]) return;
  is_gain_[node] = true;
  gains_.push_back(node);
}

bool KeptPlan::has_gained(std::uint32_t node_set) {
  Verdict& verdict = verdicts_[node_set];
  for (; !verdict.has_gained && verdict.gains_seen < gains_.size(); ++verdict.gains_seen)
    verdict.has_gained = contains(snapshot_.node_sets[node_set], gains_[verdict.gains_seen]);
  return verdict.has_gained;
}

/// Of nodes. Pools, windows and deadlines only bound the times that a search looks at.
bool KeptPlan::needs_the_same(const Component& old, const Component& job) {
  const auto needs = [](const Component& each) {
    return std::tuple(as_tenant(each.owner), each.time_limit, each.min_time, each.max_switches,
                      each.reservation, each.leaves_within);
  };
  return needs(old) == needs(job) && is_same_request(old.request, job.request);
}

bool KeptPlan::is_same_request(std::uint32_t old, std::uint32_t request) {
  if (old_requests_[request] == old) return true;
  Request before = old_snapshot_->requests[old];
  const Request& now = snapshot_.requests[request];
  const auto [same_nodes, is_new] = same_node_sets_.try_emplace({before.node_set, now.node_set});
  if (is_new) {
    same_nodes->second =
        old_snapshot_->node_sets[before.node_set] == snapshot_.node_sets[now.node_set];
  }
  before.node_set = now.node_set;
  if (!same_nodes->second || before != now) return false;
  old_requests_[request] = old;
  return true;
}

}  // namespace dovetail
