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
/// A number such as 1.67253E+09, which has fewer digits than its whole part.
bool is_rounded(std::string_view text, Decimal decimal);

/// "12", "-1", "12,5", "1.2E+3", "1,024", "1 024". The sign counts only if the number shows none.
std::optional<double> parse_number(std::string_view text, Decimal decimal = Decimal::point);

/// A number as above, or else what parse_count and parse_duration read.
std::optional<std::int32_t> count_in_cell(std::string_view text, Decimal decimal = Decimal::point);
std::optional<Seconds> duration_in_cell(std::string_view text, double unit,
                                        Decimal decimal = Decimal::point);

}  // namespace dovetail::replay
