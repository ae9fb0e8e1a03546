#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "model/pool.hpp"
#include "model/time.hpp"
#include "plan/lower_bounds.hpp"
#include "plan/steps.hpp"
#include "plan/time_to_run.hpp"

namespace dovetail {

/// The future of a licence, a limit or a throttle.
class PoolTimeline {
 public:
  PoolTimeline(Seconds now, const Pool& pool) : free_(now, pool.capacity) {
    if (pool.kind == Pool::Kind::time_to_run) time_to_run_.emplace(now, pool.capacity);
  }

  /// A negative amount gives back.
  void take(Interval time, std::int64_t amount);
  /// The first time from `from` on at which the amount is free for the duration, or kNever.
  Seconds earliest(Seconds from, Seconds duration, std::int64_t amount);
  /// How long the amount stays free, but no later than time.end.
  [[nodiscard]] Seconds holds_until(Interval time, std::int64_t amount) const;

 private:
  [[nodiscard]] Seconds scan(Seconds from, Seconds duration, std::int64_t amount) const;

  /// Takes over, for a pool of that kind.
  std::optional<TimeToRun> time_to_run_;
  Steps<std::int64_t> free_;
  std::map<std::int64_t, LowerBounds> bounds_;
};

}  // namespace dovetail
