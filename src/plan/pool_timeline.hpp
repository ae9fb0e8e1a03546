#pragma once

#include <cstdint>
#include <map>

#include "model/time.hpp"
#include "plan/lower_bounds.hpp"
#include "plan/steps.hpp"

namespace dovetail {

/// The future of a licence, a limit or a throttle.
class PoolTimeline {
 public:
  PoolTimeline(Seconds now, std::int64_t capacity) : free_(now, capacity) {}

  /// A negative amount gives back.
  void take(Interval time, std::int64_t amount);
  /// The first time from `from` on at which the amount is free for the duration, or kNever.
  Seconds earliest(Seconds from, Seconds duration, std::int64_t amount);
  /// How long the amount stays free, but no later than time.end.
  [[nodiscard]] Seconds holds_until(Interval time, std::int64_t amount) const;

 private:
  [[nodiscard]] Seconds scan(Seconds from, Seconds duration, std::int64_t amount) const;

  Steps<std::int64_t> free_;
  std::map<std::int64_t, LowerBounds> bounds_;
};

}  // namespace dovetail
