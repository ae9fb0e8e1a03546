#include "plan/pool_timeline.hpp"

namespace dovetail {

void PoolTimeline::take(Interval time, std::int64_t amount) {
  if (amount < 0) bounds_.clear();
  if (time_to_run_) return time_to_run_->take(time, amount);
  free_.update(time, [&](std::int64_t& free) { free -= amount; });
}

Seconds PoolTimeline::earliest(Seconds from, Seconds duration, std::int64_t amount) {
  constexpr std::size_t kWorthRemembering = 64;
  if (amount <= 0) return from;
  if (!time_to_run_ && free_.size() < kWorthRemembering) return scan(from, duration, amount);
  // Most often a search asks about the slot that it has found, and the pool has room.
  if (!time_to_run_ && from > free_[0].start &&
      holds_until({from, from + duration}, amount) == from + duration)
    return from;
  LowerBounds& bounds = bounds_[amount];
  const Seconds first = scan(bounds.at_least(duration, free_[0].start), duration, amount);
  bounds.note(duration, first);
  return first >= from ? first : scan(from, duration, amount);
}

Seconds PoolTimeline::holds_until(Interval time, std::int64_t amount) const {
  if (time_to_run_ && amount > 0) return time_to_run_->holds_until(time, amount);
  return free_.holds_until(time.start, time.end,
                           [&](std::int64_t free) { return amount <= 0 || free >= amount; });
}

Seconds PoolTimeline::scan(Seconds from, Seconds duration, std::int64_t amount) const {
  if (time_to_run_) return time_to_run_->earliest(from, duration, amount);
  return free_.first_run(from, duration, [&](std::int64_t free) { return free >= amount; });
}

}  // namespace dovetail
