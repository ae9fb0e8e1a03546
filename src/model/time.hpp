#pragma once

#include <cstdint>
#include <limits>

namespace dovetail {

/// An instant since the epoch, or a length of time.
using Seconds = std::int64_t;

inline constexpr Seconds kMinute = 60;
inline constexpr Seconds kHour = 60 * kMinute;
inline constexpr Seconds kDay = 24 * kHour;
/// What Slurm takes an unlimited job to last.
inline constexpr Seconds kYear = 365 * kDay;
/// Later than every real instant, and small enough that sums of a few cannot overflow.
inline constexpr Seconds kNever = std::numeric_limits<Seconds>::max() / 8;

/// Slurm takes any number for a begin time or a deadline. This cuts it to the end of the year 9999.
constexpr Seconds within_calendar(Seconds instant) {
  constexpr Seconds kLast = 253'402'214'400;
  return instant < kLast ? instant : kLast;
}

/// From start up to, but not including, end.
struct Interval {
  Seconds start = 0;
  Seconds end = 0;

  [[nodiscard]] Seconds length() const { return end - start; }
  [[nodiscard]] bool overlaps(const Interval& other) const {
    return start < other.end && other.start < end;
  }
  bool operator==(const Interval&) const = default;
};

}  // namespace dovetail
