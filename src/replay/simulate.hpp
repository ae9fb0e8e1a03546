// Runs a workload under a policy.
#pragma once

#include <cstddef>
#include <functional>

#include "replay/cluster.hpp"
#include "replay/policies.hpp"
#include "replay/ranking.hpp"
#include "replay/schedule.hpp"
#include "replay/workload.hpp"

namespace dovetail::replay {

struct Effort {
  /// Each estimate takes a whole plan, so only this many jobs, evenly spread, are asked about.
  /// On real nodes it is a quarter of them.
  std::size_t jobs_asked = 1000;
  /// Whether those jobs get a likely start too, which takes hundreds of plans for each.
  bool forecasts = false;
  /// False plans everything at every event. That is slower, and gives the same starts.
  bool prunes = true;
  /// Called now and then with the number of jobs that have finished.
  std::function<void(std::size_t)> progress;
};

/// Within one second come all completions, then all arrivals, then one pass. Throws
/// std::runtime_error if a job can never start.
Schedule simulate(const Workload& workload, const Cluster& cluster, const Priorities& priorities,
                  const Policy& policy, const Effort& effort = {});

}  // namespace dovetail::replay
