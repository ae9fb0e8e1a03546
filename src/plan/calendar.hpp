#pragma once

#include <cstdint>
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

  /// What the occupation points to must outlive the calendar. Returns its position in the log.
  std::uint32_t book(const Occupation& occupation) {
    log_.add(occupation);
    return static_cast<std::uint32_t>(log_.occupations().size()) - 1;
  }
  /// Notes that the nodes are owed to a job that has not started.
  void promise(const Occupation& occupation);
  [[nodiscard]] std::uint32_t promises() const { return promises_; }
  /// Up to date with all bookings.
  Availability& availability(const View& view);

  [[nodiscard]] const BookingLog& log() const { return log_; }
  /// While this lives, all views are without these bookings. Room is never given back to a
  /// timeline, so those of their nodes are made anew, and kept until other bookings are named.
  class Without {
   public:
    Without(Calendar& calendar, Disregarded bookings);
    Without(const Without&) = delete;
    Without& operator=(const Without&) = delete;
    ~Without() { calendar_.disregards_ = false; }

   private:
    Calendar& calendar_;
  };

  /// Whether the node is owed to a waiting job before this time.
  [[nodiscard]] bool promised_before(NodeIndex node, Seconds time) const {
    return first_promised_[node] < time;
  }

 private:
  BookingLog log_;
  Availability default_;
  std::map<View, Availability> others_;
  Disregarded disregarded_;
  std::map<View, Availability> without_;
  bool disregards_ = false;
  std::vector<Seconds> first_promised_;
  std::uint32_t promises_ = 0;
};

}  // namespace dovetail
