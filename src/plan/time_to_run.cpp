#include "plan/time_to_run.hpp"

#include <algorithm>
#include <cmath>

namespace dovetail {

void TimeToRun::take(Interval time, std::int64_t amount) {
  const auto rate = static_cast<double>(amount);
  const auto end = static_cast<double>(std::min(time.end, time.start + 100 * kYear) - now_);
  use_.update(time, [&](Use& use) {
    use.at_origin += rate * end;
    use.amount += rate;
  });
}

Seconds TimeToRun::earliest(Seconds from, Seconds duration, std::int64_t amount) const {
  const auto rate = static_cast<double>(amount);
  const double need = rate * static_cast<double>(duration);
  if (need > capacity_) return kNever;
  Seconds start = from;
  for (std::size_t step = use_.at(from); step < use_.size() && use_[step].start < start + duration;
       ++step) {
    const Seconds at = std::max(start, use_[step].start);
    if (rate * static_cast<double>(start + duration - at) <= spare_at(step, at)) continue;
    // Until then, a later start would only leave more of the job to count against this step.
    const double wait =
        std::ceil((need - spare_at(step, at)) / std::max(1.0, use_[step].value.amount));
    const Seconds end = use_.end_of(step);
    start = wait < static_cast<double>(end - at) ? at + static_cast<Seconds>(wait) : end;
  }
  return start;
}

Seconds TimeToRun::holds_until(Interval time, std::int64_t amount) const {
  for (std::size_t step = use_.at(time.start); step < use_.size() && use_[step].start < time.end;
       ++step) {
    const Seconds at = std::max(time.start, use_[step].start);
    const double seconds = std::max(0.0, spare_at(step, at)) / static_cast<double>(amount);
    if (seconds < static_cast<double>(time.end - at)) time.end = at + static_cast<Seconds>(seconds);
  }
  return time.end;
}

}  // namespace dovetail
