#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "model/time.hpp"

namespace dovetail::replay {

/// How to read 01/02/2024.
enum class DateOrder : std::uint8_t { unknown, day_first, month_first };

struct Instant {
  Seconds time = 0;
  /// Spreadsheets often drop them.
  bool has_seconds = true;

  bool operator==(const Instant&) const = default;
};

/// Seconds or milliseconds since the epoch, or a date and a time of day: "2024-02-01T13:05:00",
/// "1.2.2024 13:05", "2/1/24 1:05:00 PM", "Thu Feb 1 13:05:00 2024". Without a zone it is taken
/// as UTC. Gives nothing for a date that depends on an order which is unknown.
std::optional<Instant> parse_instant(std::string_view text, DateOrder order);

}  // namespace dovetail::replay
