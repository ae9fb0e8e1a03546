#include "replay/dates.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "replay/values.hpp"
#include "text/words.hpp"

namespace dovetail::replay {
namespace {

constexpr std::array<std::string_view, 12> kMonths = {
    "january", "february", "march",     "april",   "may",      "june",
    "july",    "august",   "september", "october", "november", "december"};
constexpr std::array<std::string_view, 7> kWeekdays = {
    "monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"};
constexpr std::array<std::string_view, 9> kFillers = {"t",  "z",  "utc", "gmt", "at",
                                                      "st", "nd", "rd",  "th"};

/// A run of digits or of letters.
struct Token {
  std::string_view text;
  /// The characters on either side, or a space.
  char before = ' ';
  char after = ' ';

  [[nodiscard]] bool is_number() const { return text::is_digit(text.front()); }
  [[nodiscard]] int value() const {
    return static_cast<int>(std::min<std::int64_t>(text::whole_number(text).value_or(0), 99999));
  }
};

/// What the tokens say, before any of it is checked.
struct Parts {
  std::vector<Token> date;
  std::vector<int> clock;
  /// Hours and minutes ahead of UTC.
  std::vector<int> zone;
  int zone_sign = 1;
  int named_month = 0;
  /// What to add to an hour of the 12-hour clock.
  std::optional<int> half_day;
};

std::vector<Token> tokens_of(std::string_view text) {
  std::vector<Token> tokens;
  for (std::size_t at = 0; at < text.size();) {
    std::size_t end = at;
    while (end < text.size() && text::is_alphanumeric(text[end]) &&
           text::is_digit(text[end]) == text::is_digit(text[at])) {
      ++end;
    }
    if (end > at) {
      tokens.push_back({text.substr(at, end - at), at > 0 ? text[at - 1] : ' ',
                        end < text.size() ? text[end] : ' '});
    }
    at = std::max(end, at + 1);
  }
  return tokens;
}

/// From 1, the name that the word spells or abbreviates. Otherwise zero.
int position_among(std::span<const std::string_view> names, std::string_view word) {
  const auto found = std::ranges::find_if(
      names, [word](auto name) { return word.size() >= 3 && name.starts_with(word); });
  return found == names.end() ? 0 : static_cast<int>(found - names.begin()) + 1;
}

bool take_word(const std::string& word, Parts& parts) {
  if (word == "am" || word == "pm") {
    parts.half_day = word == "am" ? 0 : 12;
  } else if (const int month = position_among(kMonths, word)) {
    parts.named_month = month;
  } else {
    return position_among(kWeekdays, word) != 0 || std::ranges::count(kFillers, word) != 0;
  }
  return true;
}

void take_number(const Token& token, Parts& parts) {
  const bool after_clock = parts.clock.size() >= 2;
  if (after_clock && (token.before == '+' || token.before == '-')) {
    parts.zone_sign = token.before == '+' ? 1 : -1;
    parts.zone = {token.value()};
    if (token.text.size() == 4) parts.zone = {token.value() / 100, token.value() % 100};
  } else if (token.before == ':') {
    (parts.zone.empty() ? parts.clock : parts.zone).push_back(token.value());
  } else if (token.after == ':') {
    parts.clock.push_back(token.value());
  } else if (const bool fraction = after_clock && (token.before == '.' || token.before == ',');
             !fraction) {
    parts.date.push_back(token);
  }
}

std::optional<Seconds> midnight(const Token& year, int month, int day) {
  int full_year = year.value();
  if (year.text.size() == 2) full_year += full_year < 70 ? 2000 : 1900;
  if (full_year < 1970 || full_year > 9999 || month > 12 || day > 31) return std::nullopt;
  const auto date = std::chrono::year(full_year) / month / day;
  if (!date.ok()) return std::nullopt;
  return std::chrono::sys_days(date).time_since_epoch().count() * kDay;
}

std::optional<Seconds> date_of(const Parts& parts, DateOrder order) {
  const std::vector<Token>& date = parts.date;
  if (date.size() != (parts.named_month != 0 ? 2 : 3)) return std::nullopt;
  const bool year_first = date[0].text.size() == 4;
  if (parts.named_month != 0) {
    return midnight(date[year_first ? 0 : 1], parts.named_month, date[year_first ? 1 : 0].value());
  }
  if (year_first) return midnight(date[0], date[1].value(), date[2].value());
  // No country writes the month first with points.
  if (order == DateOrder::day_first || date[0].after == '.') {
    return midnight(date[2], date[1].value(), date[0].value());
  }
  if (order == DateOrder::unknown) return std::nullopt;
  return midnight(date[2], date[0].value(), date[1].value());
}

std::optional<Seconds> time_of_day(Parts parts) {
  if (parts.clock.size() < 2 || parts.clock.size() > 3) return std::nullopt;
  parts.clock.resize(3);
  parts.zone.resize(2);
  int hour = parts.clock[0];
  if (hour > (parts.half_day ? 12 : 23) || parts.clock[1] > 59 || parts.clock[2] > 60 ||
      parts.zone[0] > 14 || parts.zone[1] > 59) {
    return std::nullopt;
  }
  if (parts.half_day) hour = hour % 12 + *parts.half_day;
  return hour * kHour + parts.clock[1] * kMinute + parts.clock[2] -
         parts.zone_sign * (parts.zone[0] * kHour + parts.zone[1] * kMinute);
}

std::optional<Instant> from_number(double number) {
  constexpr double kMillisecondsFrom = 1e11;
  // A spreadsheet's count of days has a fraction, and is nothing like a time since the epoch.
  constexpr double kDayCountsUpTo = 1e5;
  if (number < 0 || (number < kDayCountsUpTo && number != std::floor(number))) return std::nullopt;
  return Instant{static_cast<Seconds>(number >= kMillisecondsFrom ? number / 1000 : number)};
}

}  // namespace

std::optional<Instant> parse_instant(std::string_view text, DateOrder order) {
  if (text.find(':') == std::string_view::npos) {
    const std::optional<double> number = parse_number(text);
    return number ? from_number(*number) : std::nullopt;
  }
  Parts parts;
  for (const Token& token : tokens_of(text)) {
    if (token.is_number()) {
      take_number(token, parts);
    } else if (!take_word(text::lower(token.text), parts)) {
      return std::nullopt;
    }
  }
  const std::optional<Seconds> date = date_of(parts, order);
  const std::optional<Seconds> time = time_of_day(parts);
  if (!date || !time) return std::nullopt;
  return Instant{*date + *time, parts.clock.size() == 3};
}

}  // namespace dovetail::replay
