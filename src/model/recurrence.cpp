#include "model/recurrence.hpp"

#include <ctime>

namespace dovetail {
namespace {

std::tm calendar_at(Seconds time, Zone zone) {
  const std::time_t instant = within_calendar(time);
  std::tm calendar{};
  (zone == Zone::local ? localtime_r : gmtime_r)(&instant, &calendar);
  return calendar;
}

}  // namespace

std::vector<Seconds> later_starts(Seconds first, Recurrence recurrence, Zone zone) {
  std::vector<Seconds> starts;
  if (recurrence == Recurrence::none || first != within_calendar(first)) return starts;
  const Seconds period = recurrence == Recurrence::hourly   ? kHour
                         : recurrence == Recurrence::weekly ? 7 * kDay
                                                            : kDay;
  const Seconds first_offset = calendar_at(first, zone).tm_gmtoff;
  for (Seconds next = first + period;
       starts.size() + 1 < kMaxWindows && next == within_calendar(next); next += period) {
    // Summer time moves the instant, and leaves the time of day.
    const Seconds start =
        period == kHour ? next : next + first_offset - calendar_at(next, zone).tm_gmtoff;
    const bool weekend = calendar_at(start, zone).tm_wday % 6 == 0;
    if (recurrence != (weekend ? Recurrence::weekdays : Recurrence::weekends))
      starts.push_back(start);
  }
  return starts;
}

}  // namespace dovetail
