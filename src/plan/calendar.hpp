#pragma once

#include <map>
#include <vector>

#include "model/snapshot.hpp"
#include "plan/availability.hpp"
#include "plan/booking_log.hpp"

namespace dovetail {

/// Everything booked so far, and what is available in each view.
class Calendar {
 public:
  explicit Calendar(const Snapshot& snapshot)
      : log_(snapshot), default_(snapshot, log_), first_promised_(snapshot.nodes.size(), kNever) {}

  /// What the occupation points to must outlive the calendar.
  void book(const Occupation& occupation) { log_.add(occupation); }
  /// Notes that the nodes are owed to a job that has not started.
  void promise(const Occupation& occupation);
  /// Up to date with all bookings.
  Availability& availability(const View& view);

  [[nodiscard]] const BookingLog& log() const { return log_; }
  /// Whether the node is owed to a waiting job before this time.
  [[nodiscard]] bool promised_before(NodeIndex node, Seconds time) const {
    return first_promised_[node] < time;
  }

 private:
  BookingLog log_;
  Availability default_;
  std::map<View, Availability> others_;
  std::vector<Seconds> first_promised_;
};

}  // namespace dovetail
