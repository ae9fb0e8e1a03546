#include "text/amounts.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstddef>
#include <string>
#include <system_error>

#include "text/words.hpp"

namespace dovetail {
namespace {

constexpr std::size_t kAbsent = std::string_view::npos;

std::optional<double> within_limit(double value) {
  return value <= kLargestAmount ? std::optional(value) : std::nullopt;
}

/// Digits with at most one point, and nothing else.
std::optional<double> decimal(std::string_view text) {
  double value = 0;
  const auto [end, error] =
      std::from_chars(text.begin(), text.end(), value, std::chars_format::fixed);
  if (error != std::errc() || end != text.end() || !text::is_digit(text.front()))
    return std::nullopt;
  return within_limit(value);
}

/// A number, and perhaps a unit from K to P. Without one it counts in 1024 to the `plain_power`,
/// and so does the result.
std::optional<double> scaled(std::string_view text, int plain_power) {
  constexpr std::size_t kLongestUnit = 3;
  text = text::trim(text);
  const std::size_t digits = std::min(text.find_first_not_of("0123456789."), text.size());
  const std::optional<double> number = decimal(text.substr(0, digits));
  const std::string unit = text::lower(text::trim(text.substr(digits)).substr(0, kLongestUnit + 1));
  if (!number || unit.empty()) return number;
  const std::size_t letter = std::string_view("kmgtp").find(unit.front());
  const std::string_view rest = std::string_view(unit).substr(1);
  if (letter == kAbsent || (!rest.empty() && rest != "b" && rest != "ib")) return std::nullopt;
  return within_limit(*number * std::pow(1024.0, static_cast<int>(letter) + 1 - plain_power));
}

/// Fields between colons, of which the first counts `unit` seconds and each next a sixtieth.
std::optional<double> clock_seconds(std::string_view text, Seconds unit) {
  double total = 0;
  for (bool first = true; unit >= 1; unit /= 60, first = false) {
    const std::size_t colon = text.find(':');
    const std::optional<double> value = decimal(text.substr(0, colon));
    // Slurm takes 0:90:00 too, but in a log it would more likely be something else.
    if (!value || (!first && *value >= 60)) break;
    total += *value * static_cast<double>(unit);
    if (colon == kAbsent) return total;
    text.remove_prefix(colon + 1);
  }
  return std::nullopt;
}

std::optional<double> seconds_in(std::string_view text, Seconds unit) {
  const std::size_t after_days = text.find_first_of("-d");
  if (after_days == kAbsent) {
    const auto colons = std::ranges::count(text, ':');
    if (colons == 0) return clock_seconds(text, unit);
    return clock_seconds(text, colons == 1 ? kMinute : kHour);
  }
  const auto days = text::whole_number(text::trim(text.substr(0, after_days)));
  const std::size_t clock = text.find_first_not_of("days, ", after_days + 1);
  if (clock == kAbsent && text[after_days] == '-') return std::nullopt;
  const auto rest = clock == kAbsent ? 0.0 : clock_seconds(text.substr(clock), kHour);
  if (!days || !rest) return std::nullopt;
  return static_cast<double>(*days) * kDay + *rest;
}

}  // namespace

std::optional<double> parse_megabytes(std::string_view text) { return scaled(text, 2); }

std::optional<std::int64_t> parse_count(std::string_view text) {
  const std::optional<double> count = scaled(text, 0);
  // Only an abbreviation is rounded.
  if (!count || (*count != std::floor(*count) && decimal(text::trim(text)))) return std::nullopt;
  return std::llround(*count);
}

std::optional<Seconds> parse_duration(std::string_view text, Seconds unit) {
  const std::optional<double> seconds = seconds_in(text::trim(text), unit);
  if (!seconds || !within_limit(*seconds)) return std::nullopt;
  return std::llround(*seconds);
}

}  // namespace dovetail
