#include "model/local_time.hpp"

#include <ctime>

namespace dovetail {

Seconds local_offset(Seconds instant) {
  const std::time_t time = within_calendar(instant);
  std::tm calendar{};
  localtime_r(&time, &calendar);
  return calendar.tm_gmtoff;
}

LocalTime local_time_from(Seconds now) {
  const Seconds offset = local_offset(now);
  Seconds changed = now + 2 * kDay;
  const Seconds later_offset = local_offset(changed);
  if (later_offset == offset) return {offset};
  for (Seconds unchanged = now; changed - unchanged > 1;) {
    const Seconds middle = (unchanged + changed) / 2;
    (local_offset(middle) == offset ? unchanged : changed) = middle;
  }
  return {offset, changed, later_offset};
}

}  // namespace dovetail
