#pragma once

#include <cstddef>
#include <cstdint>
#include <unordered_map>
#include <vector>

#include "model/snapshot.hpp"

namespace dovetail {

/// Of one array, only this many tasks that cannot start now are planned.
inline constexpr std::uint32_t kMaxPlannedArrayTasks = 10'000;
/// The same for all arrays together, not counting the first task of each.
inline constexpr std::size_t kMaxLaterTasks = 100'000;
/// A plan holds at most so many jobs, with so many nodes in all. Its memory depends on these.
inline constexpr std::size_t kMaxBookings = 500'000;
inline constexpr std::size_t kMaxBookedShares = 2'000'000;

/// Bounds the size of a plan, at the cost of whoever would make it too large. A job that is left
/// out has no start time, but still starts if it fits at once.
class BookingBudget {
 public:
  explicit BookingBudget(const Snapshot& snapshot);

  /// For a position in Snapshot::waiting, of which so many tasks are planned already.
  [[nodiscard]] bool allows(std::uint32_t job, std::uint32_t planned) const;
  void count(std::uint32_t job, std::uint32_t planned, std::size_t nodes);

 private:
  struct Use {
    std::size_t bookings = 0;
    std::size_t nodes = 0;
  };

  [[nodiscard]] std::uint32_t user_of(std::uint32_t job) const;

  const Snapshot& snapshot_;
  /// What the first tasks of jobs use.
  Use of_all_;
  std::unordered_map<std::uint32_t, Use> by_user_;
  /// What the later tasks of an array may use, and the nodes that they do.
  Use for_each_array_{kMaxPlannedArrayTasks, kMaxBookedShares / 2};
  std::vector<std::size_t> later_nodes_;
};

}  // namespace dovetail
