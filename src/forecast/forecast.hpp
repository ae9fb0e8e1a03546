// The likely start: the queue is run forward several times, with run times drawn from the history.
#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <unordered_map>

#include "forecast/run_history.hpp"
#include "model/snapshot.hpp"

namespace dovetail {

struct Forecast {
  Seconds made = 0;
  Seconds likely = 0;
  /// The real start lies between these four times in five.
  Seconds earliest = 0;
  Seconds latest = 0;
  /// The median and the spread of the runs' waits, on a logarithmic scale.
  double centre = 0;
  double spread = 1;

  /// For a job that is promised a start by then.
  void limit_to(Seconds promised);
};

/// The runs do not know who will arrive, or how users will change their habits. So a range is drawn
/// from how far the cluster's last forecasts were off.
class ForecastErrors {
 public:
  static constexpr std::size_t kKept = 400;

  void record(const Forecast& forecast, Seconds start);
  void record(double error);

  /// In spreads from the centre, the latest last.
  [[nodiscard]] const std::deque<double>& all() const { return errors_; }

 private:
  std::deque<double> errors_;
};

struct Learning {
  RunHistory history;
  ForecastErrors errors;
  /// The history has all jobs that ended before this.
  Seconds learnt_until = 0;
};

struct ForecastQuery {
  /// Of the running and waiting jobs. Any other runs to its limit.
  std::unordered_map<JobId, JobTraits> jobs;
  /// If this is set, no other job's forecast is wanted.
  JobId only = 0;
  /// Asked between plans. False gives up, with no forecast.
  std::function<bool()> carry_on = nullptr;
};

/// For each waiting or dependent job that can start; for an array, its first task. Nothing without
/// a history. The same input gives the same forecast.
std::unordered_map<JobId, Forecast> forecast_starts(const Snapshot& snapshot,
                                                    const Learning& learning,
                                                    const ForecastQuery& query);

}  // namespace dovetail
