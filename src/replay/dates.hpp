#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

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

class DateReader {
 public:
  /// The zone, such as "Europe/Oslo", is that of dates which name none. Throws
  /// std::invalid_argument if there is no such zone.
  explicit DateReader(DateOrder order, const std::string& zone = "UTC");

  /// A date with a time of day: "2024-02-01T13:05:00", "1.2.2024 13:05", "2/1/24 1:05:00 PM",
  /// "Thu Feb 1 13:05:00 2024". Gives nothing for one that depends on an order which is unknown.
  std::optional<Instant> read(std::string_view text);

 private:
  class Zone;

  std::shared_ptr<const Zone> zone_;
  std::vector<std::string> formats_;
  /// The one that fitted last, which is tried first.
  std::size_t format_ = 0;
};

/// Seconds or milliseconds since the epoch.
std::optional<Instant> instant_from(double number);

}  // namespace dovetail::replay
