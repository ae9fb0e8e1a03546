#pragma once

#include <cstdint>

#include "model/time.hpp"
#include "plan/steps.hpp"

namespace dovetail {

/// The future of a GrpTRESRunMins. Each running job uses its amount times the time that it still
/// has to run, so the use jumps at a start and then falls. It must be within the limit at every
/// start.
class TimeToRun {
 public:
  /// In amounts times seconds.
  TimeToRun(Seconds now, std::int64_t capacity)
      : now_(now), capacity_(static_cast<double>(capacity)), use_(now, {}) {}

  /// A negative amount gives back.
  void take(Interval time, std::int64_t amount);
  /// The first time from `from` on at which the job could start and keep no later one from it, or
  /// kNever.
  [[nodiscard]] Seconds earliest(Seconds from, Seconds duration, std::int64_t amount) const;
  /// The latest end, up to time.end, that a job could have if it started at time.start.
  [[nodiscard]] Seconds holds_until(Interval time, std::int64_t amount) const;

 private:
  /// A falling line. Doubles hold the sums exactly at any real size, and cannot overflow at any
  /// other.
  struct Use {
    double at_origin = 0;
    double amount = 0;

    bool operator==(const Use&) const = default;
  };

  [[nodiscard]] double spare_at(std::size_t step, Seconds time) const {
    const Use& use = use_[step].value;
    return capacity_ - use.at_origin + use.amount * static_cast<double>(time - now_);
  }

  Seconds now_;
  double capacity_;
  Steps<Use> use_;
};

}  // namespace dovetail
