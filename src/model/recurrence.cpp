#include "model/recurrence.hpp"

#include "model/local_time.hpp"

namespace dovetail {

std::vector<Seconds> later_starts(Seconds first, Recurrence recurrence, Zone zone) {
  std::vector<Seconds> starts;
  if (recurrence == Recurrence::none || first != within_calendar(first)) return starts;
  const Seconds period = recurrence == Recurrence::hourly   ? kHour
                         : recurrence == Recurrence::weekly ? 7 * kDay
                                                            : kDay;
  const auto offset_at = [&](Seconds time) { return zone == Zone::local ? local_offset(time) : 0; };
  const Seconds first_offset = offset_at(first);
  for (Seconds next = first + period;
       starts.size() + 1 < kMaxWindows && next == within_calendar(next); next += period) {
    // Summer time moves the instant, and leaves the time of day.
    const Seconds start = period == kHour ? next : next + first_offset - offset_at(next);
    const bool weekend = weekday_of(start + offset_at(start)) % 6 == 0;
    if (recurrence != (weekend ? Recurrence::weekdays : Recurrence::weekends))
      starts.push_back(start);
  }
  return starts;
}

}  // namespace dovetail
