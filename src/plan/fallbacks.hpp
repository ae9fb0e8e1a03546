#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "model/snapshot.hpp"
#include "plan/calendar.hpp"
#include "plan/plan.hpp"

namespace dovetail {

Occupation occupation_of(const WaitingJob& job, const Fallback& fallback, std::size_t part);

/// The fallback's parts at another start, as a search takes them from a previous plan: it keeps to
/// their nodes, and waits no longer for a layout that follows the rules.
std::vector<Booking> as_previous(const Fallback& fallback, Seconds start);

/// Puts the waiting jobs' fallbacks on a calendar, each tier's when the planner comes to it: a
/// higher tier need not respect them.
class FallbackBookings {
 public:
  FallbackBookings(const Snapshot& snapshot, Calendar& calendar);

  /// Books all that a job of this rank must respect. Returns whether one of them is due.
  bool book_for(const Rank& rank);
  void book_all();
  /// For a position in Snapshot::waiting: the task in this place has started. It gives up its own
  /// fallback, whose room it may have taken, or else the earliest. Returns Booking::fallback.
  std::uint32_t note_start(std::uint32_t job, std::uint32_t task);

  [[nodiscard]] bool empty() const { return booked_.empty(); }
  /// That of the job's task in this place, or null.
  [[nodiscard]] const Fallback* of(std::uint32_t job, std::uint32_t task) const;
  [[nodiscard]] bool is_due(std::uint32_t job, std::uint32_t task) const;
  /// Where it is in the calendar's log, together with those that starts have given up.
  [[nodiscard]] std::vector<std::uint32_t> free_for(std::uint32_t job, std::uint32_t task) const;

 private:
  struct Booked {
    /// The tasks whose fallbacks no start has given up.
    std::vector<std::uint32_t> held;
    /// Of the first task that is booked, and of its first part in the log.
    std::uint32_t task = 0;
    std::uint32_t position = 0;
    bool is_booked = false;
  };

  [[nodiscard]] const Rank& rank_of(std::uint32_t job) const;
  void add_positions(std::uint32_t job, std::uint32_t task, std::vector<std::uint32_t>& to) const;
  void book_next();

  const Snapshot& snapshot_;
  Calendar& calendar_;
  /// Those that have fallbacks and are not booked, the highest last.
  std::vector<std::uint32_t> left_;
  /// Beside Snapshot::waiting, unless no job has a fallback.
  std::vector<Booked> booked_;
  /// Ascending positions in the log.
  std::vector<std::uint32_t> given_up_;
};

}  // namespace dovetail
