#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "forecast/forecast.hpp"
#include "model/time.hpp"

namespace dovetail::replay {

/// The start that the plan gave a job which could not start on arrival, or its promise.
struct Estimate {
  std::uint32_t job = 0;
  Seconds start = 0;
  /// Only under Effort::forecasts.
  std::optional<Forecast> forecast = {};
};

struct Schedule {
  /// For each job of the workload; of its last run if it was requeued.
  std::vector<Seconds> starts;
  /// Beside them. Empty if each job ran without a pause.
  std::vector<Seconds> ends = {};
  std::vector<Estimate> estimates = {};
  std::size_t requeues = 0;
  /// Under the policy promise: how many jobs started after their first promise.
  std::optional<std::size_t> broken_promises = {};
};

}  // namespace dovetail::replay
