#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "model/time.hpp"

namespace dovetail {

enum class Recurrence : std::uint8_t { none, hourly, daily, weekdays, weekends, weekly };

/// The plan knows this many windows of a recurring reservation.
inline constexpr std::size_t kMaxWindows = 100;

enum class Zone : std::uint8_t { local, utc };

/// When a reservation starts again after its first window: at the same time of day in that zone.
std::vector<Seconds> later_starts(Seconds first, Recurrence recurrence, Zone zone);

}  // namespace dovetail
