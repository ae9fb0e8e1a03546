// What a schedule was like for its users.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "replay/log.hpp"
#include "replay/schedule.hpp"

namespace dovetail::replay {

/// Of the jobs of one account, of one size, and so on.
struct GroupMetrics {
  std::string name;
  std::size_t jobs = 0;
  /// Its part of all CPU time.
  double usage = 0;
  double mean_wait = 0;
  double bounded_slowdown = 0;
};

struct EstimateMetrics {
  std::size_t jobs = 0;
  /// Of the distance between estimate and start.
  double mean_error = 0;
  Seconds median_error = 0;
  /// The part of the jobs that started no later than estimated.
  double kept = 0;
};

struct ForecastMetrics {
  std::size_t jobs = 0;
  /// Of the distance between the likely start and the real one.
  double mean_error = 0;
  Seconds median_error = 0;
  /// The part of the jobs that started within their range, and the median length of a range.
  double in_range = 0;
  Seconds median_range = 0;
};

/// Times are in seconds.
struct Metrics {
  std::size_t jobs = 0;
  double mean_wait = 0;
  /// From arrival to end.
  double mean_response = 0;
  Seconds max_wait = 0;
  /// From the 0th to the 100th.
  std::vector<Seconds> wait_percentiles;
  /// The mean of max(1, response / max(run, 10 s)).
  double bounded_slowdown = 0;
  /// From the first submission to the last completion.
  Seconds makespan = 0;
  double utilisation = 0;
  /// Nothing on a cluster without GPUs.
  std::optional<double> gpu_utilisation;
  /// Jain's index of the accounts' bounded slowdowns: 1 if all are alike, 1/n at worst.
  double fairness = 1;
  /// The largest user of CPU time first.
  std::vector<GroupMetrics> accounts;
  std::vector<GroupMetrics> users;
  std::vector<GroupMetrics> partitions;
  /// By the number of CPUs and of GPUs, the smallest first.
  std::vector<GroupMetrics> sizes;
  std::vector<GroupMetrics> gpus;
  /// Nothing if no job that was asked about had to wait.
  std::optional<EstimateMetrics> estimates;
  std::optional<ForecastMetrics> forecasts;
  std::optional<std::size_t> broken_promises;
  std::size_t requeues = 0;
};

/// The log must have a job.
Metrics measure(const Log& log, const Schedule& schedule, std::int32_t cluster_cpus,
                std::int64_t cluster_gpus = 0);

/// A group of jobs that waits longer under one policy than under another.
struct Loss {
  /// "account", "user", "partition", "size" or "gpus".
  std::string kind;
  std::string name;
  std::size_t jobs = 0;
  double mean_wait = 0;
  double baseline_wait = 0;
};

struct Comparison {
  /// The parts of all jobs that start at least a minute sooner, and later.
  double sooner = 0;
  double later = 0;
  /// The most time lost in all first.
  std::vector<Loss> losses;
};

/// How the jobs fare under a policy, against a baseline on the same log.
Comparison compare(const Schedule& schedule, const Metrics& metrics,
                   const Schedule& baseline_schedule, const Metrics& baseline);

/// Means over equal slices of a time.
struct Series {
  std::vector<double> busy_cpus;
  std::vector<double> waiting_jobs;
};

Series series_of(const Log& log, const Schedule& schedule, Interval time, std::size_t slices);

}  // namespace dovetail::replay
