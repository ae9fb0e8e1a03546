#pragma once

#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <unordered_map>

#include "facts/facts.hpp"
#include "forecast/forecast.hpp"
#include "host/shared/status.hpp"

namespace dovetail::host {

using Forecasts = std::unordered_map<JobId, Forecast>;

/// Works out likely starts on a thread of its own, which takes none of Slurm's locks and at most a
/// thirtieth of a core. Only the planner's thread calls it.
class Forecaster {
 public:
  Forecaster() = default;
  Forecaster(const Forecaster&) = delete;
  Forecaster& operator=(const Forecaster&) = delete;
  ~Forecaster();

  /// The next forecast begins from this plan, unless a newer one comes first.
  void offer(std::shared_ptr<const WholePlan> plan, std::shared_ptr<const Facts> facts);
  /// Learns how good the forecasts were for the jobs that a plan has started.
  void note_starts(const Plan& plan);
  /// Takes over a forecast that has become ready. Returns whether there was one.
  bool collect();

  [[nodiscard]] const Forecasts& forecasts() const { return forecasts_; }

 private:
  struct Input {
    std::shared_ptr<const WholePlan> plan;
    std::shared_ptr<const Facts> facts;
  };

  void work();
  Forecasts forecast(const Input& input);

  Forecasts forecasts_;
  /// The first forecasts of a few jobs, until they start.
  Forecasts watched_;

  std::mutex mutex_;
  std::condition_variable changed_;
  Input input_;
  std::optional<Forecasts> ready_;
  std::atomic<bool> stops_ = false;
  std::thread thread_;
};

/// The CPU time that this thread has used.
Clock::duration thread_cpu_time();

}  // namespace dovetail::host
