// Sizes and durations as Slurm and its users write them. Each reader gives nothing for text that
// it does not know, for a negative amount, and for one above kLargestAmount.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "model/time.hpp"

namespace dovetail {

/// Sums and products of a few such amounts cannot overflow.
inline constexpr double kLargestAmount = 1e15;

/// "4000" (megabytes), "2048K", "3.5G", "1 TB", "180GiB". Each unit is 1024 of the one before.
std::optional<double> parse_megabytes(std::string_view text);

/// "12", or as Slurm abbreviates it: "2K" is 2048, and "1.50K" 1536.
std::optional<std::int64_t> parse_count(std::string_view text);

/// "MM:SS", "HH:MM:SS", "D-HH", "D-HH:MM", "D-HH:MM:SS", "2 days, 3:00:00", or a number of `unit`.
/// A fraction of a second is rounded.
std::optional<Seconds> parse_duration(std::string_view text, Seconds unit = kMinute);

}  // namespace dovetail
