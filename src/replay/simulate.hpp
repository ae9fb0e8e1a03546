// Runs a workload through the planner.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "config/settings.hpp"
#include "plan/policy.hpp"
#include "replay/cluster.hpp"
#include "replay/ranking.hpp"
#include "replay/workload.hpp"

namespace dovetail::replay {

inline constexpr std::array<std::string_view, 5> kPolicyNames = {"fcfs", "easy", "conservative",
                                                                 "default", "responsive"};

struct Policy {
  BackfillPolicy backfill;
  /// False: the queue is in the order of arrival.
  bool by_priority = false;
  std::uint32_t responsive_weight = 0;
  std::vector<ServiceClass> classes = {};
  std::vector<SoftLimit> soft_limits = {};
};

/// Throws std::invalid_argument unless the name is one of kPolicyNames.
Policy policy_named(std::string_view name, const Settings& settings, const Priorities& priorities);

/// The start that the plan promised a job which could not start on arrival.
struct Estimate {
  std::uint32_t job = 0;
  Seconds start = 0;
};

struct Schedule {
  /// For each job of the workload; of its last run if it was requeued.
  std::vector<Seconds> starts;
  std::vector<Estimate> estimates;
  std::size_t requeues = 0;
};

struct Effort {
  /// Each estimate takes a whole plan, so only this many jobs, evenly spread, are asked about.
  std::size_t jobs_asked = 1000;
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
