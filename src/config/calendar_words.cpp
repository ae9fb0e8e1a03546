#include "config/calendar_words.hpp"

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "text/words.hpp"

namespace dovetail::config {
namespace {

constexpr auto kDays = std::to_array<std::string_view>(
    {"Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"});
constexpr std::size_t kShortDay = 3;

/// "8:00" or "08:00:00", up to "24:00".
std::optional<Seconds> clock_in(std::string_view word) {
  const std::vector<std::string_view> parts = text::split(word, ":");
  if (parts.size() != 2 && !(parts.size() == 3 && parts[2] == "00")) return std::nullopt;
  const std::int64_t hours = text::whole_number(parts[0]).value_or(kDay);
  const std::int64_t minutes = text::whole_number(parts[1]).value_or(kDay);
  if (hours > 24 || minutes > (hours < 24 ? 59 : 0) || parts[1].size() != 2) return std::nullopt;
  return hours * kHour + minutes * kMinute;
}

std::optional<std::size_t> day_in(std::string_view word) {
  for (std::size_t day = 0; day < kDays.size() && word.size() >= 2; ++day) {
    if (text::same_word(word, kDays.at(day).substr(0, word.size()))) return day;
  }
  return std::nullopt;
}

std::string clock_words(Seconds time) {
  const auto two_digits = [](Seconds number) { return std::to_string(100 + number).substr(1); };
  return two_digits(time / kHour) + ":" + two_digits(time % kHour / kMinute);
}

std::string day_words(std::uint32_t days) {
  const auto has = [&](std::size_t day) { return day < kDays.size() && (days >> day & 1U) != 0; };
  std::string words;
  for (std::size_t day = 0; day < kDays.size(); ++day) {
    const bool follows = day > 0 && has(day - 1);
    if (!has(day) || (follows && has(day + 1))) continue;
    words += words.empty() ? "" : follows ? "-" : ",";
    words += kDays.at(day).substr(0, kShortDay);
  }
  return words;
}

}  // namespace

Seconds time_of_day(const Field& field) {
  const std::optional<Seconds> time = clock_in(field.value);
  if (!time)
    field.refuse(text::quote(field.value) + " is not a time of day, such as 06:00 or 18:30");
  return *time % kDay;
}

WeeklyWindow weekly_window(const Field& field) {
  WeeklyWindow window{.days = 0};
  bool has_hours = false;
  for (const std::string_view piece : text::split(field.value, ", \t")) {
    const std::size_t dash = piece.find('-');
    const std::string_view from = piece.substr(0, dash);
    const std::string_view to = piece.substr(dash + 1);
    const auto [first, last] = std::pair(day_in(from), day_in(to));
    const auto [opens, closes] = std::pair(clock_in(from), clock_in(to));
    if (first && last) {
      for (std::size_t day = *first; day != *last; day = (day + 1) % kDays.size())
        window.days |= 1U << day;
      window.days |= 1U << *last;
    } else if (!opens || !closes || opens == closes) {
      field.refuse(text::quote(piece) + " is neither days nor hours; write Mon-Fri,08:00-18:00");
    } else if (std::exchange(has_hours, true)) {
      field.refuse("takes one range of hours; for another, give the goal again");
    } else {
      window.opens = *opens % kDay;
      window.closes = *closes == 0 ? kDay : *closes;
    }
  }
  if (window.days == 0 && !has_hours)
    field.refuse("needs days or hours, as in Mon-Fri,08:00-18:00");
  if (window.days == 0) window.days = WeeklyWindow::kEveryDay;
  return window;
}

std::string as_written(const Goal& goal) {
  const std::string aim = goal.kind == Goal::Kind::deadline ? "Deadline=" + clock_words(goal.value)
                          : goal.kind == Goal::Kind::velocity
                              ? "Velocity=" + std::to_string(goal.value)
                              : "Throughput=" + std::to_string(goal.value);
  const WeeklyWindow& window = goal.window;
  std::string when = window.days != WeeklyWindow::kEveryDay ? day_words(window.days) : "";
  if (window.opens != 0 || window.closes != kDay)
    when +=
        (when.empty() ? "" : ",") + clock_words(window.opens) + "-" + clock_words(window.closes);
  return when.empty() ? aim : aim + " Window=" + when;
}

}  // namespace dovetail::config
