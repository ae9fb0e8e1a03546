#include "plan/availability.hpp"

#include <algorithm>
#include <numeric>

#include "model/weights.hpp"
#include "placement/offer.hpp"

namespace dovetail {
namespace {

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
      case Claim::Measure::gpu_parts:
        amount += gpu_parts(node, share.taken, static_cast<std::size_t>(claim.value));
        break;
      default:
        amount += share.taken.devices[static_cast<std::size_t>(claim.value)];
    }
  }
  return amount;
}

Availability::Availability(const Snapshot& snapshot, const BookingLog& log)
    : snapshot_(snapshot), log_(log), nodes_(snapshot.nodes.size()) {
  std::iota(nodes_.begin(), nodes_.end(), 0);
  add_timelines();
  for (const Node& node : snapshot.nodes) costs_.push_back(node_cost(node));
  pools_.reserve(snapshot.pools.size());
  for (const Pool& pool : snapshot.pools) pools_.emplace_back(snapshot.now, pool);
  for (const Reservation& reservation : snapshot.reservations) {
    for (const Claim& licence : reservation.licences) {
      for (const Interval& window : reservation.windows) {
        pools_[licence.pool].take(window, licence.value);
      }
    }
  }
}

Availability::Availability(Availability& base, const View& view, const Disregarded& disregarded)
    : snapshot_(base.snapshot_),
      log_(base.log_),
      base_(&base),
      view_(view),
      disregarded_(disregarded.on_nodes),
      occupations_seen_(base.occupations_seen_) {
  if (view.victim_set >= 0) {
    victims_ = snapshot_.victim_sets[static_cast<std::size_t>(view.victim_set)];
    std::ranges::sort(victims_);
  }
  nodes_ = nodes_that_differ();
  constexpr std::size_t kSparsest = 128;
  if (nodes_.size() * kSparsest >= snapshot_.nodes.size()) {
    positions_.assign(snapshot_.nodes.size(), kNotHeld);
    for (std::uint32_t own = 0; own < nodes_.size(); ++own) positions_[nodes_[own]] = own;
  }
  add_timelines();
  for (const std::uint32_t position : disregarded.in_pools) {
    const Occupation& occupation = log_.occupations()[position];
    for (const Claim& claim : occupation.claims) own_pool(claim.pool);
    charge(occupation, -1);
  }
  // Slurm checks licences and limits before it preempts, so a victim's do not come free.
  const Reservation* own = snapshot_.reservation_at(view.reservation);
  if (own == nullptr) return;
  if (own->flex) flex_nodes_ = &own->nodes;
  for (const Claim& licence : own->licences) {
    for (const Interval& window : own->windows) own_pool(licence.pool).take(window, -licence.value);
  }
}

PoolTimeline& Availability::own_pool(std::uint32_t pool) {
  return own_pools_.try_emplace(pool, base_->pools_[pool]).first->second;
}

NodeSet Availability::nodes_that_differ() const {
  const Reservation* own = snapshot_.reservation_at(view_.reservation);
  NodeSet nodes = own != nullptr ? own->nodes : NodeSet{};
  for (const std::uint32_t victim : victims_) {
    for (const Share& share : snapshot_.running[victim].layout) nodes.push_back(share.node);
  }
  for (const std::uint32_t position : disregarded_) {
    for (const Share& share : log_.occupations()[position].layout) nodes.push_back(share.node);
  }
  // A job that cannot leave its reservation's nodes never looks at those of another.
  if (own == nullptr || own->flex || own->any_nodes) {
    for (const Reservation& other : snapshot_.reservations) {
      if (!must_avoid(other)) nodes.insert(nodes.end(), other.nodes.begin(), other.nodes.end());
    }
  }
  std::ranges::sort(nodes);
  nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
  return nodes;
}

void Availability::add_timelines() {
  timelines_.reserve(nodes_.size());
  listings_.resize(nodes_.size());
  for (const NodeIndex index : nodes_) {
    const Node& node = snapshot_.nodes[index];
    Timeline& timeline =
        timelines_.emplace_back(snapshot_.now, node.usable ? node.capacity : Resources{});
    timeline.close({snapshot_.now, node.ready_at});
    add_reservations(index, timeline);
  }
}

void Availability::add_reservations(NodeIndex node, Timeline& timeline) const {
  for (const BookingLog::Reserved& reserved : log_.reservations_on(node)) {
    const Reservation& reservation = *snapshot_.reservation_at(reserved.reservation);
    const std::int32_t all = snapshot_.nodes[node].capacity.cores;
    const std::int32_t cores =
        reservation.cores.empty() ? all : reservation.cores[reserved.position];
    if (reserved.reservation == view_.reservation) {
      if (!reservation.confines_to_cores()) continue;
      timeline.take({snapshot_.now, kNever}, {.cores = std::max(0, all - cores)});
    } else if (must_avoid(reservation)) {
      for (const Interval& window : reservation.windows) timeline.take(window, {.cores = cores});
    }
  }
}

bool Availability::must_avoid(const Reservation& other) const {
  const Reservation* own = snapshot_.reservation_at(view_.reservation);
  if (own == nullptr) return view_.leaves_within > other.max_start_delay;
  if (own->maintenance || (own->may_overlap && !other.maintenance)) return false;
  return other.cores.empty() || !confines_to_cores(own);
}

/// The cores of a core reservation and the other cores of its nodes are two separate stocks.
bool Availability::counts_cores_of(std::int32_t reservation) const {
  return reservation == view_.reservation ||
         (!confines_to_cores(snapshot_.reservation_at(reservation)) &&
          !confines_to_cores(snapshot_.reservation_at(view_.reservation)));
}

void Availability::update() {
  if (occupations_seen_ < log_.occupations().size()) update_pools();
  if (stays_seen_ < log_.stays().size()) update_nodes();
}

/// Goes by node or by booking, whichever are fewer.
void Availability::update_nodes() {
  const std::vector<BookingLog::Stay>& stays = log_.stays();
  if (base_ != nullptr && nodes_.size() < stays.size() - stays_seen_) {
    for (std::uint32_t position = 0; position < nodes_.size(); ++position) {
      for (std::int32_t stay = log_.last_stay(nodes_[position]);
           stay >= static_cast<std::int32_t>(stays_seen_);
           stay = stays[static_cast<std::size_t>(stay)].previous) {
        occupy(position, stays[static_cast<std::size_t>(stay)]);
      }
    }
  } else {
    for (const BookingLog::Stay& stay : std::span(stays).subspan(stays_seen_)) {
      if (base_ == nullptr) {
        occupy(stay.share->node, stay);
      } else if (const std::uint32_t own = position_of(stay.share->node); own != kNotHeld) {
        occupy(own, stay);
      }
    }
  }
  stays_seen_ = stays.size();
}

void Availability::occupy(std::uint32_t position, const BookingLog::Stay& stay) {
  if (std::ranges::binary_search(disregarded_, stay.occupation)) return;
  const Occupation& occupation = log_.occupations()[stay.occupation];
  Resources taken = stay.share->taken;
  if (!counts_cores_of(occupation.reservation)) taken.cores = 0;
  Interval time = occupation.time;
  if (stay.occupation < snapshot_.running.size() &&
      std::ranges::binary_search(victims_, stay.occupation)) {
    const RunningJob& victim = snapshot_.running[stay.occupation];
    time.end = std::min(time.end, victim.preemptable_from);
    const Interval preempted{std::max(time.start, time.end), occupation.time.end};
    if (victim.suspends) timelines_[position].take(preempted, {0, taken.memory_mb, taken.devices});
  }
  timelines_[position].take(time, taken, occupation.tenancy);
  for (const Listing* listing = &listings_[position]; listing->index != nullptr;
       listing = &further_listings_[listing->next]) {
    listing->index->note_change(listing->member, occupation.time);
    if (listing->next == kNotHeld) break;
  }
}

void Availability::update_pools() {
  const auto unseen = std::span(log_.occupations()).subspan(occupations_seen_);
  occupations_seen_ = log_.occupations().size();
  if (base_ == nullptr) {
    for (const Occupation& occupation : unseen) charge(occupation, 1);
  }
  for (auto& [number, pool] : own_pools_) {
    for (const Occupation& occupation : unseen) {
      for (const Claim& claim : occupation.claims) {
        if (claim.pool != number) continue;
        pool.take(occupation.time, amount_of(claim, occupation.layout, snapshot_.nodes));
      }
    }
  }
}

PoolTimeline& Availability::pool(std::uint32_t pool) {
  if (base_ == nullptr) return pools_[pool];
  const auto own = own_pools_.find(pool);
  return own != own_pools_.end() ? own->second : base_->pools_[pool];
}

void Availability::charge(const Occupation& occupation, int sign) {
  for (const Claim& claim : occupation.claims) {
    const std::int64_t amount = amount_of(claim, occupation.layout, snapshot_.nodes);
    if (amount > 0) pool(claim.pool).take(occupation.time, sign * amount);
  }
}

}  // namespace dovetail
