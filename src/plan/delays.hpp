// Keeps a trickle of higher-ranked arrivals from holding a job back for ever.
#pragma once

#include <cstdint>
#include <map>
#include <set>

#include "model/snapshot.hpp"
#include "plan/plan.hpp"

namespace dovetail {

/// How far later arrivals have pushed back each booked job, from plan to plan.
struct Delays {
  struct OfJob {
    Seconds booked_for = 0;
    /// From the earliest start that it has had.
    Seconds pushed_back = 0;
    /// It has been pushed back by the slack. That holds until it starts.
    bool has_waited = false;
    /// Fewer means that a task has started.
    std::uint32_t copies = 1;
    std::uint32_t user = 0;
    std::uint32_t partition = 0;

    bool operator==(const OfJob&) const = default;
  };

  std::map<JobId, OfJob> by_job;
  /// Those that go first in the next plan: of each partition, the highest-ranked that has waited.
  std::set<JobId> overdue;
  Seconds noted_at = 0;

  /// Takes in a complete plan.
  void note(const Snapshot& snapshot, const Plan& plan, Seconds slack);

  bool operator==(const Delays&) const = default;
};

}  // namespace dovetail
