// The spellings of numbers in logs. Each reader gives nothing for text that it does not know.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "model/time.hpp"

namespace dovetail::replay {

/// No reader gives more than this, so sums and products of a few values cannot overflow.
inline constexpr double kLargestValue = 1e13;

/// Empty, "Unknown", "None", "N/A" and the like.
bool is_missing(std::string_view text);

/// Slurm's words for a job with no time limit of its own.
bool is_unlimited(std::string_view text);

/// The decimal sign. The other of the two groups thousands.
enum class Decimal : std::uint8_t { unknown, point, comma };

/// The sign that this number shows its writer to use: "12.5" and "1,200,000" do, "3.600" does not.
Decimal decimal_shown_by(std::string_view text);
/// Whether it is a different number under each sign, as "3.600" is.
bool depends_on_decimal(std::string_view text);

/// "12", "-1", "12,5", "1.2E+3", "1,024", "1 024". The sign counts only if the number shows none.
std::optional<double> parse_number(std::string_view text, Decimal decimal = Decimal::point);

/// A whole number from 0, also as sacct abbreviates it: "2K" is 2048.
std::optional<std::int32_t> parse_count(std::string_view text, Decimal decimal = Decimal::point);

/// Slurm's "D-HH:MM:SS", "D-HH", "HH:MM:SS" and "MM:SS"; "2 days, 3:00:00"; or a number of `unit`.
std::optional<Seconds> parse_duration(std::string_view text, Seconds unit,
                                      Decimal decimal = Decimal::point);

/// "4000", "4000M", "3.5G", "1TB".
std::optional<double> parse_megabytes(std::string_view text);

}  // namespace dovetail::replay
