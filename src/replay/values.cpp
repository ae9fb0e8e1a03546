#include "replay/values.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstddef>
#include <string>
#include <vector>

#include "model/request.hpp"
#include "text/words.hpp"

namespace dovetail::replay {
namespace {

template <typename Number>
std::optional<double> read_exactly(std::string_view text) {
  Number value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc{} || end != text.end()) return std::nullopt;
  const auto result = static_cast<double>(value);
  return std::abs(result) <= kLargestValue ? std::optional(result) : std::nullopt;
}

/// Whether exactly three digits stand at the position.
bool starts_group(std::string_view text, std::size_t at) {
  return std::min(text.find_first_not_of("0123456789", at), text.size()) == at + 3;
}

/// Without a plus, and without the marks that can only group digits.
std::string without_spacing(std::string_view spelling) {
  std::string text(spelling.substr(spelling.starts_with('+') ? 1 : 0));
  for (const std::string_view mark : {" ", "'", "\u00A0", "\u202F", "\u2019"}) {
    for (std::size_t at = 1; (at = text.find(mark, at)) != std::string::npos; ++at) {
      if (starts_group(text, at + mark.size())) text.erase(at, mark.size());
    }
  }
  return text;
}

/// Removes a final K, M, G, T or P, and gives its power of 1024.
int take_prefix_letter(std::string_view& text) {
  if (text.empty()) return 0;
  const std::size_t letter = std::string_view("kmgtp").find(text::lower(text.back()));
  if (letter == std::string_view::npos) return 0;
  text = text::trim(text.substr(0, text.size() - 1));
  return static_cast<int>(letter) + 1;
}

/// Fields between colons, of which the first counts `unit` seconds and each next a sixtieth.
std::optional<double> parse_clock(std::string_view text, double unit) {
  double total = 0;
  for (bool first = true; unit >= 1; unit /= 60, first = false) {
    const std::size_t colon = text.find(':');
    const std::optional<double> value = read_exactly<double>(text.substr(0, colon));
    if (!value || *value < 0 || (!first && *value >= 60)) break;
    total += *value * unit;
    if (colon == std::string_view::npos) return total;
    text.remove_prefix(colon + 1);
  }
  return std::nullopt;
}

std::optional<double> parse_seconds(std::string_view text, Seconds unit, Decimal decimal) {
  if (const auto number = parse_number(text, decimal)) return *number * static_cast<double>(unit);
  const std::size_t after_days = text.find_first_of("-d");
  if (after_days == std::string_view::npos) {
    return parse_clock(text, std::ranges::count(text, ':') == 1 ? kMinute : kHour);
  }
  const auto days = read_exactly<std::uint32_t>(text::trim(text.substr(0, after_days)));
  const std::size_t clock = text.find_first_not_of("days, ", after_days + 1);
  if (clock == std::string_view::npos && text[after_days] == '-') return std::nullopt;
  const auto rest = clock == std::string_view::npos ? 0.0 : parse_clock(text.substr(clock), kHour);
  if (!days || !rest) return std::nullopt;
  return *days * kDay + *rest;
}

}  // namespace

bool is_missing(std::string_view text) {
  constexpr std::array<std::string_view, 11> kWords = {
      "", "unknown", "none", "n/a", "#n/a", "na", "nan", "nat", "null", "(null)", "-"};
  return std::ranges::any_of(kWords, [text](auto word) { return text::same_word(text, word); });
}

bool is_unlimited(std::string_view text) {
  constexpr std::array<std::string_view, 3> kWords = {"unlimited", "infinite", "partition_limit"};
  return std::ranges::any_of(kWords, [text](auto word) { return text::same_word(text, word); });
}

bool depends_on_decimal(std::string_view text) {
  if (text.size() < 5 || text.size() > 7 || text.starts_with('0')) return false;
  const std::size_t mark = text.size() - 4;
  return (text[mark] == '.' || text[mark] == ',') && text::whole_number(text.substr(0, mark)) &&
         text::whole_number(text.substr(mark + 1));
}

Decimal decimal_shown_by(std::string_view text) {
  const auto* last =
      std::find_if(text.rbegin(), text.rend(), [](char c) { return c == '.' || c == ','; }).base();
  if (last == text.begin() || depends_on_decimal(text) || text.find(':') != std::string_view::npos)
    return Decimal::unknown;
  const char mark = *--last;
  const bool groups = std::find(text.begin(), last, mark) != last;
  return (mark == '.') != groups ? Decimal::point : Decimal::comma;
}

std::optional<double> parse_number(std::string_view text, Decimal decimal) {
  if (const auto whole = read_exactly<std::int64_t>(text)) return whole;
  if (const Decimal shown = decimal_shown_by(text); shown != Decimal::unknown) decimal = shown;
  const char grouping = decimal == Decimal::comma ? '.' : ',';
  std::string plain = without_spacing(text);
  for (std::size_t at = 0; (at = plain.find(grouping, at)) != std::string::npos;) {
    if (at == 0 || !starts_group(plain, at + 1)) return std::nullopt;
    plain.erase(at, 1);
  }
  std::ranges::replace(plain, ',', '.');
  return read_exactly<double>(plain);
}

std::optional<std::int32_t> parse_count(std::string_view text, Decimal decimal) {
  const int power = take_prefix_letter(text);
  const std::optional<double> number = parse_number(text, decimal);
  if (!number || (power == 0 && *number != std::floor(*number))) return std::nullopt;
  const double count = std::round(*number * std::pow(1024.0, power));
  if (count < 0 || count >= kUnlimited) return std::nullopt;
  return static_cast<std::int32_t>(count);
}

std::optional<Seconds> parse_duration(std::string_view text, Seconds unit, Decimal decimal) {
  const std::optional<double> seconds = parse_seconds(text, unit, decimal);
  if (!seconds || std::abs(*seconds) > kLargestValue) return std::nullopt;
  return std::llround(*seconds);
}

std::optional<double> parse_megabytes(std::string_view text) {
  if (text.ends_with('B') || text.ends_with('b')) text.remove_suffix(1);
  const int power = take_prefix_letter(text);
  const std::optional<double> number = parse_number(text);
  if (!number || *number < 0) return std::nullopt;
  const double megabytes = power == 0 ? *number : *number * std::pow(1024.0, power - 2);
  return megabytes <= kLargestValue ? std::optional(megabytes) : std::nullopt;
}

}  // namespace dovetail::replay
