// Time and usage: how long a job has run, what that is worth, and how it fades.
#pragma once

#include "priority/settings.hpp"

namespace dovetail::priority {

// The fraction of usage that is left after `elapsed`.
double decay_over(Seconds elapsed, Seconds half_life);

// What the seconds that a job ran since it was last charged count for, now.
double decayed_seconds(Seconds ran, Seconds half_life);

// The local midnight at which the day, week (from Sunday), month, quarter or year of `now` began.
// Usage is due for a reset if the last one was earlier. Gives 0 for ResetPeriod::never.
Seconds start_of_period(Seconds now, ResetPeriod period);

// One run of a job. Slurm remembers only the last time at which it was suspended or resumed.
struct Run {
  Seconds start = 0;
  Seconds last_switch = 0;  // 0: never suspended
  Seconds ran_before_suspension = 0;
  bool suspended = false;
  bool operator==(const Run&) const = default;
};

// For how long it had really run at `moment`. Before the last switch this is an upper bound, which
// is exact if the job had not yet been suspended.
Seconds seconds_run(const Run& run, Seconds moment);

}  // namespace dovetail::priority
