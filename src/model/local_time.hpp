#pragma once

#include "model/time.hpp"

namespace dovetail {

/// What a site's clocks show from some instant on, for a day at least. The default is UTC.
struct LocalTime {
  /// Ahead of UTC.
  Seconds offset = 0;
  /// When summer time begins or ends within that day, and the offset from then on.
  Seconds changes_at = kNever;
  Seconds later_offset = 0;

  /// In seconds since midnight of 1 January 1970.
  [[nodiscard]] Seconds clock_at(Seconds instant) const {
    return instant + (instant < changes_at ? offset : later_offset);
  }
  [[nodiscard]] Seconds instant_of(Seconds clock) const {
    return clock - (clock - offset < changes_at ? offset : later_offset);
  }
  bool operator==(const LocalTime&) const = default;
};

/// Of a time that a clock shows, with 0 for Sunday.
constexpr Seconds weekday_of(Seconds clock) { return (clock / kDay + 4) % 7; }

/// Both in the zone of this process.
Seconds local_offset(Seconds instant);
LocalTime local_time_from(Seconds now);

}  // namespace dovetail
