#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "model/snapshot.hpp"
#include "placement/shape.hpp"
#include "plan/hole_index.hpp"
#include "plan/lower_bounds.hpp"
#include "plan/pool_timeline.hpp"
#include "plan/timeline.hpp"

namespace dovetail {

/// What a job may disregard. Most jobs share the default view.
struct View {
  std::int32_t reservation = kNoReservation;
  Seconds leaves_within = kNever;
  std::int32_t victim_set = -1;

  auto operator<=>(const View&) const = default;
};

/// What a running or booked job holds. It points into the snapshot and the plan.
struct Occupation {
  Interval time;
  std::span<const Share> layout;
  std::span<const Claim> claims;
  Tenancy tenancy;
  std::int32_t reservation = kNoReservation;
};

/// What the claim takes from its pool, for a job that lies like this.
std::int64_t amount_of(const Claim& claim, std::span<const Share> layout,
                       std::span<const Node> nodes);

/// Which holes an index lists. It may ask for less than a job needs, so that many jobs share it.
struct Level {
  const NodeSet* nodes = nullptr;
  NodeFilter filter;
  Resources need;
  bool whole_node = false;
  /// Nobody, unless service classes keep nodes to themselves.
  Tenant service_class = {};

  [[nodiscard]] bool met_by(const Node& node, const Room& room) const {
    return room.free.covers(need) && (!whole_node || room.free.cores == node.capacity.cores) &&
           (service_class.id == Tenant::kNobody ||
            room.tenancy.service_class.admits(service_class));
  }
  auto operator<=>(const Level&) const = default;
};

/// The future of all nodes and pools, as the jobs with one view see it.
class Availability {
 public:
  Availability(const Snapshot& snapshot, const View& view);

  void occupy(const Occupation& occupation);
  /// Takes from the pools only. With sign -1, gives back.
  void charge(const Occupation& occupation, int sign);

  [[nodiscard]] const Snapshot& snapshot() const { return snapshot_; }
  [[nodiscard]] const Timeline& timeline(NodeIndex node) const { return timelines_[node]; }
  PoolTimeline& pool(std::uint32_t pool) { return pools_[pool]; }
  /// See node_cost. A flex reservation's jobs also pay for each node outside it.
  [[nodiscard]] std::uint64_t cost(NodeIndex node) const;

  /// Whether no node could admit another job of its class and refuse this one.
  [[nodiscard]] bool treats_alike(const Tenancy& guest) const {
    return !has_exclusive_user_ && guest.user.exclusive == 0;
  }

  /// Valid until trim().
  HoleIndex& holes(const Level& level);
  /// Forgets the indexes if they have grown too large.
  void trim();
  /// The parts of `within` in which the node meets the level; before `from` it takes that on trust.
  void find_holes(const Level& level, NodeIndex node, Interval within, Seconds from,
                  std::vector<Interval>& holes) const;
  LowerBounds& bounds(const Shape& shape, const Tenancy& guest) {
    return bounds_[{&shape, guest.service_class}];
  }

 private:
  void add_running_jobs();
  void add_reservation(std::int32_t position);
  [[nodiscard]] bool must_avoid(const Reservation& other) const;
  [[nodiscard]] bool counts_cores_of(std::int32_t reservation) const;

  const Snapshot& snapshot_;
  View view_;
  std::vector<Timeline> timelines_;
  std::vector<PoolTimeline> pools_;
  std::map<Level, HoleIndex> indexes_;
  std::size_t indexed_holes_ = 0;
  bool has_exclusive_user_ = false;
  std::map<std::pair<const Shape*, Tenant>, LowerBounds> bounds_;
};

}  // namespace dovetail
