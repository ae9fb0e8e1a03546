// Whether the plan meets the classes' goals.
#pragma once

#include <cstdint>
#include <vector>

#include "model/snapshot.hpp"
#include "plan/plan.hpp"

namespace dovetail {

struct GoalOutlook {
  /// The later ones matter more.
  enum class State : std::uint8_t { inactive, on_time, delayed };

  Goal goal;
  State state = State::inactive;
  /// How many jobs it needs at a time.
  std::int64_t jobs = 0;
  /// A deadline's next time; for another goal that is delayed, when too few jobs begin to run.
  Seconds due = 0;
  /// For how long after that it stays unmet. kNever if the plan does not get that far.
  Seconds late_by = 0;
};

/// Beside the classes. The plan is of `planned`, which is `plain` after apply_classes.
std::vector<std::vector<GoalOutlook>> goal_outlooks(const Snapshot& plain, const Snapshot& planned,
                                                    const Plan& plan);

}  // namespace dovetail
