#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "model/time.hpp"

namespace dovetail::replay {

/// The start that the plan promised a job which could not start on arrival.
struct Estimate {
  std::uint32_t job = 0;
  Seconds start = 0;
};

struct Schedule {
  /// For each job of the workload; of its last run if it was requeued.
  std::vector<Seconds> starts;
  /// Beside them. Empty if each job ran without a pause.
  std::vector<Seconds> ends = {};
  std::vector<Estimate> estimates = {};
  std::size_t requeues = 0;
};

}  // namespace dovetail::replay
