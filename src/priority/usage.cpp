#include "priority/usage.hpp"

#include <algorithm>
#include <cmath>
#include <ctime>
#include <limits>

namespace dovetail::priority {

double decay_over(Seconds elapsed, Seconds half_life) {
  // Slurm takes ln 2 to three digits, and the first term of the series. The exact curve would
  // move the usage that sshare shows.
  constexpr double kLogOfTwo = 0.693;
  if (elapsed <= 0 || half_life <= 0) return 1;
  const double per_second = 1 - kLogOfTwo / static_cast<double>(half_life);
  // Never quite 0, so that users keep their order after any pause.
  return std::max(std::pow(per_second, static_cast<double>(elapsed)),
                  std::numeric_limits<double>::min());
}

double decayed_seconds(Seconds ran, Seconds half_life) {
  return ran > 0 ? static_cast<double>(ran) * decay_over(ran, half_life) : 0;
}

Seconds start_of_period(Seconds now, ResetPeriod period) {
  const std::time_t moment = now;
  std::tm date{};
  if (period == ResetPeriod::never || localtime_r(&moment, &date) == nullptr) return 0;
  date.tm_sec = date.tm_min = date.tm_hour = 0;
  date.tm_isdst = -1;
  if (period == ResetPeriod::weekly) date.tm_mday -= date.tm_wday;
  if (period >= ResetPeriod::monthly) date.tm_mday = 1;
  if (period == ResetPeriod::quarterly) date.tm_mon -= date.tm_mon % 3;
  if (period == ResetPeriod::yearly) date.tm_mon = 0;
  return std::min<Seconds>(std::mktime(&date), now);
}

Seconds seconds_run(const Run& run, Seconds moment) {
  const Seconds since_start = std::max<Seconds>(moment - run.start, 0);
  if (run.last_switch == 0) return since_start;
  if (run.suspended || moment < run.last_switch) {
    return std::min(since_start, run.ran_before_suspension);
  }
  return run.ran_before_suspension + (moment - run.last_switch);
}

}  // namespace dovetail::priority
