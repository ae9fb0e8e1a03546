// Runs a queue forward in time, with given run times and no further arrivals.
#pragma once

#include <cstddef>
#include <functional>
#include <unordered_map>

#include "model/snapshot.hpp"

namespace dovetail {

struct ForwardRun {
  /// How long a job runs in all. `elapsed` is zero for one that still waits.
  std::function<Seconds(JobId job, Seconds elapsed)> run_time;
  /// The most plans that it may make. The further ahead, the more time each covers.
  std::size_t plans = 1;
  /// If this is set, it stops once that job has started.
  JobId only = 0;
  /// Asked before each plan. False ends the run.
  std::function<bool()> carry_on = nullptr;
};

/// When each waiting or dependent job starts, if it does; for an array, its first task.
std::unordered_map<JobId, Seconds> run_forward(Snapshot snapshot, const ForwardRun& run);

}  // namespace dovetail
