#include "model/recurrence.hpp"

#include <ctime>

namespace dovetail {
namespace {

struct LocalTime {
  Seconds time;
  bool weekend;
};

LocalTime days_later(Seconds time, int days) {
  const std::time_t instant = time;
  std::tm local{};
  localtime_r(&instant, &local);
  local.tm_mday += days;
  local.tm_isdst = -1;
  const Seconds later = std::mktime(&local);
  return {later, local.tm_wday == 0 || local.tm_wday == 6};
}

}  // namespace

std::vector<Interval> recurring_windows(Interval first, Recurrence recurrence) {
  std::vector<Interval> windows{first};
  if (recurrence == Recurrence::none) return windows;
  for (int step = 1; windows.size() < kMaxWindows; ++step) {
    LocalTime next{first.start + step * kHour, false};
    if (recurrence != Recurrence::hourly) {
      next = days_later(first.start, recurrence == Recurrence::weekly ? 7 * step : step);
    }
    if (recurrence == (next.weekend ? Recurrence::weekdays : Recurrence::weekends)) continue;
    if (next.time <= windows.back().start) break;
    windows.push_back({next.time, next.time + first.length()});
  }
  return windows;
}

}  // namespace dovetail
