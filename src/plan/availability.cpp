#include "plan/availability.hpp"

#include <algorithm>
#include <limits>

#include "placement/offer.hpp"

namespace dovetail {
namespace {

/// About 400 MB as first built. Indexes are made again on demand, so this only costs time.
constexpr std::size_t kMaxIndexedHoles = 16'000'000;

const Reservation* reservation_at(const Snapshot& snapshot, std::int32_t position) {
  return position < 0 ? nullptr : &snapshot.reservations[static_cast<std::size_t>(position)];
}

bool confines_to_cores(const Reservation* reservation) {
  return reservation != nullptr && reservation->confines_to_cores();
}

}  // namespace

std::int64_t amount_of(const Claim& claim, std::span<const Share> layout,
                       std::span<const Node> nodes) {
  if (claim.measure == Claim::Measure::fixed) return claim.value;
  std::int64_t amount = 0;
  for (const Share& share : layout) {
    const Node& node = nodes[share.node];
    const std::int64_t cores = share.taken.cores;
    switch (claim.measure) {
      case Claim::Measure::cpus:
        amount += cores * node.threads_per_core;
        break;
      case Claim::Measure::cores:
        amount += cores;
        break;
      case Claim::Measure::memory_mb:
        amount += share.taken.memory_mb;
        break;
      case Claim::Measure::node_parts:
        amount += cores * kNodeParts / std::max(1, node.capacity.cores);
        break;
      default:
        amount += share.taken.devices[static_cast<std::size_t>(claim.value)];
    }
  }
  return amount;
}

Availability::Availability(const Snapshot& snapshot, const View& view)
    : snapshot_(snapshot), view_(view) {
  timelines_.reserve(snapshot.nodes.size());
  for (const Node& node : snapshot.nodes) {
    timelines_.emplace_back(snapshot.now, node.usable ? node.capacity : Resources{})
        .close({snapshot.now, node.ready_at});
  }
  pools_.reserve(snapshot.pools.size());
  for (const Pool& pool : snapshot.pools) pools_.emplace_back(snapshot.now, pool);
  add_running_jobs();
  for (std::size_t position = 0; position < snapshot.reservations.size(); ++position) {
    add_reservation(static_cast<std::int32_t>(position));
  }
}

void Availability::add_running_jobs() {
  std::vector<bool> is_victim(snapshot_.running.size());
  if (view_.victim_set >= 0) {
    for (const auto victim : snapshot_.victim_sets[static_cast<std::size_t>(view_.victim_set)]) {
      is_victim[victim] = true;
    }
  }
  for (std::size_t position = 0; position < snapshot_.running.size(); ++position) {
    const RunningJob& job = snapshot_.running[position];
    const Occupation held{{snapshot_.now, std::max(job.end, snapshot_.now + 1)},
                          job.layout,
                          job.claims,
                          Tenancy::of(job.owner),
                          job.reservation};
    if (!is_victim[position]) {
      occupy(held);
      continue;
    }
    // Slurm checks licences and limits before it preempts, so a victim's do not come free.
    charge(held, 1);
    if (!job.suspends) continue;
    for (const Share& share : job.layout) {
      timelines_[share.node].take(held.time, {0, share.taken.memory_mb, share.taken.devices});
    }
  }
}

void Availability::add_reservation(std::int32_t position) {
  const Reservation& reservation = *reservation_at(snapshot_, position);
  if (position == view_.reservation) {
    if (!confines_to_cores(&reservation)) return;
    for (std::size_t i = 0; i < reservation.nodes.size(); ++i) {
      const NodeIndex node = reservation.nodes[i];
      const std::int32_t others = snapshot_.nodes[node].capacity.cores - reservation.cores[i];
      timelines_[node].take({snapshot_.now, kNever}, {.cores = std::max(0, others)});
    }
    return;
  }
  for (const Interval& window : reservation.windows) {
    for (const Claim& licence : reservation.licences) {
      pools_[licence.pool].take(window, licence.value);
    }
    if (!must_avoid(reservation)) continue;
    for (std::size_t i = 0; i < reservation.nodes.size(); ++i) {
      Timeline& timeline = timelines_[reservation.nodes[i]];
      if (reservation.cores.empty()) {
        timeline.close(window);
      } else {
        timeline.take(window, {.cores = reservation.cores[i]});
      }
    }
  }
}

bool Availability::must_avoid(const Reservation& other) const {
  const Reservation* own = reservation_at(snapshot_, view_.reservation);
  if (own == nullptr) return view_.leaves_within > other.max_start_delay;
  if (own->maintenance || (own->may_overlap && !other.maintenance)) return false;
  return other.cores.empty() || !confines_to_cores(own);
}

/// The cores of a core reservation and the other cores of its nodes are two separate stocks.
bool Availability::counts_cores_of(std::int32_t reservation) const {
  return reservation == view_.reservation ||
         (!confines_to_cores(reservation_at(snapshot_, reservation)) &&
          !confines_to_cores(reservation_at(snapshot_, view_.reservation)));
}

void Availability::occupy(const Occupation& occupation) {
  has_exclusive_user_ |= occupation.tenancy.user.exclusive != 0;
  const bool counts_cores = counts_cores_of(occupation.reservation);
  for (const Share& share : occupation.layout) {
    Resources taken = share.taken;
    if (!counts_cores) taken.cores = 0;
    timelines_[share.node].take(occupation.time, taken, occupation.tenancy);
  }
  charge(occupation, 1);
}

void Availability::charge(const Occupation& occupation, int sign) {
  for (const Claim& claim : occupation.claims) {
    const std::int64_t amount = amount_of(claim, occupation.layout, snapshot_.nodes);
    if (amount > 0) pools_[claim.pool].take(occupation.time, sign * amount);
  }
}

std::uint64_t Availability::cost(NodeIndex node) const {
  constexpr std::uint64_t kOutsideReservation = std::uint64_t{1} << 33U;
  const Reservation* own = reservation_at(snapshot_, view_.reservation);
  const bool outside = own != nullptr && own->flex && !contains(own->nodes, node);
  return node_cost(snapshot_.nodes[node]) + (outside ? kOutsideReservation : 0);
}

HoleIndex& Availability::holes(const Level& level) {
  if (const auto known = indexes_.find(level); known != indexes_.end()) return known->second;
  std::vector<Hole> holes;
  std::vector<Interval> times;
  for (const NodeIndex node : *level.nodes) {
    if (!level.filter.admits(snapshot_.nodes[node])) continue;
    const auto order = static_cast<std::uint32_t>(
        std::min<std::uint64_t>(cost(node), std::numeric_limits<std::uint32_t>::max()));
    find_holes(level, node, {snapshot_.now, kNever}, snapshot_.now, times);
    for (const Interval& time : times) holes.push_back({time, order, node});
  }
  indexed_holes_ += holes.size();
  return indexes_.emplace(level, std::move(holes)).first->second;
}

void Availability::trim() {
  if (indexed_holes_ <= kMaxIndexedHoles) return;
  indexes_.clear();
  indexed_holes_ = 0;
}

void Availability::find_holes(const Level& level, NodeIndex node, Interval within, Seconds from,
                              std::vector<Interval>& holes) const {
  holes.clear();
  const Steps<Room>& steps = timelines_[node].steps();
  Seconds start = within.start;
  for (std::size_t step = steps.at(std::max(from, within.start));
       step < steps.size() && steps[step].start < within.end; ++step) {
    if (level.met_by(snapshot_.nodes[node], steps[step].value)) continue;
    if (start < steps[step].start) holes.push_back({start, steps[step].start});
    start = steps.end_of(step);
  }
  if (start < within.end) holes.push_back({start, within.end});
}

}  // namespace dovetail
