#include "replay/values.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstddef>
#include <cstdlib>
#include <string>

#include "model/request.hpp"
#include "text/amounts.hpp"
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

bool is_rounded(std::string_view text, Decimal decimal) {
  const std::size_t exponent = text.find_first_of("eE");
  if (exponent == std::string_view::npos) return false;
  const auto digits = std::ranges::count_if(text.substr(0, exponent), text::is_digit);
  return parse_number(text, decimal).value_or(0) >= std::pow(10, digits);
}

std::optional<std::int32_t> count_in_cell(std::string_view text, Decimal decimal) {
  const std::optional<double> number = parse_number(text, decimal);
  if (number && *number != std::floor(*number)) return std::nullopt;
  const std::int64_t result = number ? std::llround(*number) : parse_count(text).value_or(-1);
  if (result < 0 || result >= kUnlimited) return std::nullopt;
  return static_cast<std::int32_t>(result);
}

std::optional<Seconds> duration_in_cell(std::string_view text, double unit, Decimal decimal) {
  const std::optional<double> number = parse_number(text, decimal);
  const std::optional<Seconds> seconds =
      number ? std::llround(*number * unit) : parse_duration(text);
  return seconds && static_cast<double>(std::abs(*seconds)) <= kLargestValue ? seconds
                                                                             : std::nullopt;
}

}  // namespace dovetail::replay
