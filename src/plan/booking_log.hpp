#pragma once

#include <cstdint>
#include <set>
#include <span>
#include <vector>

#include "model/snapshot.hpp"
#include "plan/timeline.hpp"

namespace dovetail {

/// What a running or booked job holds. It points into the snapshot and the plan.
struct Occupation {
  Interval time;
  std::span<const Share> layout;
  std::span<const Claim> claims;
  Tenancy tenancy;
  std::int32_t reservation = kNoReservation;
};

/// All that holds a part of the cluster, in order and by node.
class BookingLog {
 public:
  /// One occupation's share of one node.
  struct Stay {
    const Share* share = nullptr;
    /// The first are the positions in Snapshot::running.
    std::uint32_t occupation = 0;
    /// The stay on the same node that was logged before it, or -1.
    std::int32_t previous = -1;
  };

  explicit BookingLog(const Snapshot& snapshot);

  void add(const Occupation& occupation);

  [[nodiscard]] const std::vector<Occupation>& occupations() const { return occupations_; }
  [[nodiscard]] const std::vector<Stay>& stays() const { return stays_; }
  /// In stays(), or -1.
  [[nodiscard]] std::int32_t last_stay(NodeIndex node) const { return last_stays_[node]; }
  /// Whether one of them keeps its nodes to this user.
  [[nodiscard]] bool keeps_nodes_for(Tenant user) const {
    return exclusive_users_.contains(user.id);
  }

  /// A node of a reservation.
  struct Reserved {
    NodeIndex node = 0;
    std::int32_t reservation = 0;
    /// In Reservation::nodes.
    std::uint32_t position = 0;
  };
  [[nodiscard]] std::span<const Reserved> reservations_on(NodeIndex node) const;

 private:
  std::vector<Occupation> occupations_;
  std::vector<Stay> stays_;
  std::vector<std::int32_t> last_stays_;
  /// By node.
  std::vector<Reserved> reserved_;
  std::set<std::uint32_t> exclusive_users_;
};

}  // namespace dovetail
