#pragma once

#include <cstdint>
#include <vector>

#include "model/time.hpp"

namespace dovetail {

enum class Recurrence : std::uint8_t { none, hourly, daily, weekdays, weekends, weekly };

/// The plan knows this many windows of a recurring reservation.
inline constexpr std::size_t kMaxWindows = 100;

/// The first window and those after it, at the same local time of day.
std::vector<Interval> recurring_windows(Interval first, Recurrence recurrence);

}  // namespace dovetail
