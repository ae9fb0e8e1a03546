#include "replay/metrics.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <functional>
#include <limits>
#include <numeric>

namespace dovetail::replay {
namespace {

constexpr Seconds kShortestRun = 10;

double ratio(auto part, auto whole) {
  return static_cast<double>(part) / static_cast<double>(whole);
}

double mean_of(const std::vector<Seconds>& values) {
  return ratio(std::accumulate(values.begin(), values.end(), 0.0), values.size());
}

/// By nearest rank.
Seconds percentile(const std::vector<Seconds>& sorted, std::size_t percent) {
  return sorted[std::max<std::size_t>(1, (sorted.size() * percent + 99) / 100) - 1];
}

std::optional<EstimateMetrics> measure_estimates(const Schedule& schedule) {
  if (schedule.estimates.empty()) return std::nullopt;
  std::vector<Seconds> errors;
  std::size_t kept = 0;
  for (const Estimate& estimate : schedule.estimates) {
    const Seconds lateness = schedule.starts[estimate.job] - estimate.start;
    errors.push_back(std::abs(lateness));
    if (lateness <= 0) ++kept;
  }
  std::ranges::sort(errors);
  return EstimateMetrics{errors.size(), mean_of(errors), percentile(errors, 50),
                         ratio(kept, errors.size())};
}

std::optional<ForecastMetrics> measure_forecasts(const Schedule& schedule) {
  std::vector<Seconds> errors;
  std::vector<Seconds> ranges;
  std::size_t in_range = 0;
  for (const Estimate& estimate : schedule.estimates) {
    if (!estimate.forecast) continue;
    const Seconds start = schedule.starts[estimate.job];
    errors.push_back(std::abs(start - estimate.forecast->likely));
    ranges.push_back(estimate.forecast->latest - estimate.forecast->earliest);
    if (estimate.forecast->earliest <= start && start <= estimate.forecast->latest) ++in_range;
  }
  if (errors.empty()) return std::nullopt;
  std::ranges::sort(errors);
  std::ranges::sort(ranges);
  return ForecastMetrics{errors.size(), mean_of(errors), percentile(errors, 50),
                         ratio(in_range, errors.size()), percentile(ranges, 50)};
}

Seconds end_of(const Log& log, const Schedule& schedule, std::size_t job) {
  return schedule.ends.empty() ? schedule.starts[job] + log.jobs[job].run : schedule.ends[job];
}

/// The groups that have a job. `group_of` gives a job's position among the names.
std::vector<GroupMetrics> measure_groups(const Log& log, const Schedule& schedule,
                                         const std::vector<std::string>& names, auto group_of) {
  std::vector<GroupMetrics> groups;
  for (const std::string& name : names) groups.push_back({.name = name});
  double cpu_seconds = 0;
  for (std::size_t index = 0; index < log.jobs.size(); ++index) {
    const LoggedJob& job = log.jobs[index];
    GroupMetrics& group = groups[std::invoke(group_of, job)];
    ++group.jobs;
    group.usage += static_cast<double>(job.run) * job.cpus;
    cpu_seconds += static_cast<double>(job.run) * job.cpus;
    group.mean_wait += static_cast<double>(schedule.starts[index] - job.submit);
    group.bounded_slowdown += std::max(
        1.0, ratio(end_of(log, schedule, index) - job.submit, std::max(job.run, kShortestRun)));
  }
  std::erase_if(groups, [](const GroupMetrics& group) { return group.jobs == 0; });
  for (GroupMetrics& group : groups) {
    group.usage /= cpu_seconds;
    group.mean_wait = ratio(group.mean_wait, group.jobs);
    group.bounded_slowdown = ratio(group.bounded_slowdown, group.jobs);
  }
  return groups;
}

std::vector<GroupMetrics> by_name(const Log& log, const Schedule& schedule, const NameTable& names,
                                  std::uint32_t LoggedJob::*name) {
  std::vector<GroupMetrics> groups = measure_groups(log, schedule, names.all(), name);
  std::ranges::stable_sort(groups, std::greater(), &GroupMetrics::usage);
  return groups;
}

/// In the ranges 0, 1, 2-4, 5-16, 17-64 and so on.
std::vector<GroupMetrics> by_count(const Log& log, const Schedule& schedule,
                                   std::int32_t LoggedJob::*count) {
  std::vector<std::string> names = {"0", "1"};
  std::vector<std::int64_t> tops = {0, 1};
  while (tops.back() < std::numeric_limits<std::int32_t>::max()) {
    names.push_back(std::to_string(tops.back() + 1) + "-" + std::to_string(tops.back() * 4));
    tops.push_back(tops.back() * 4);
  }
  return measure_groups(log, schedule, names, [&](const LoggedJob& job) {
    return static_cast<std::size_t>(std::ranges::lower_bound(tops, job.*count) - tops.begin());
  });
}

double fairness_between(const std::vector<GroupMetrics>& groups) {
  double sum = 0;
  double squares = 0;
  for (const GroupMetrics& group : groups) {
    sum += group.bounded_slowdown;
    squares += group.bounded_slowdown * group.bounded_slowdown;
  }
  return ratio(sum * sum / squares, groups.size());
}

/// Adds an amount to each slice, by how much of the slice `during` covers.
void spread(std::vector<double>& slices, Interval whole, Interval during, double amount) {
  const auto place = [&](Seconds time) {
    return std::clamp(ratio(time - whole.start, whole.length()), 0.0, 1.0) *
           static_cast<double>(slices.size());
  };
  const double end = place(during.end);
  for (double from = place(during.start); from < end; from = std::floor(from) + 1) {
    slices[static_cast<std::size_t>(from)] += amount * (std::min(end, std::floor(from) + 1) - from);
  }
}

}  // namespace

Metrics measure(const Log& log, const Schedule& schedule, std::int32_t cluster_cpus,
                std::int64_t cluster_gpus) {
  Metrics metrics{.jobs = log.jobs.size(),
                  .accounts = by_name(log, schedule, log.accounts, &LoggedJob::account),
                  .users = by_name(log, schedule, log.users, &LoggedJob::user),
                  .partitions = by_name(log, schedule, log.partitions, &LoggedJob::partition),
                  .sizes = by_count(log, schedule, &LoggedJob::cpus),
                  .gpus = by_count(log, schedule, &LoggedJob::gpus),
                  .estimates = measure_estimates(schedule),
                  .forecasts = measure_forecasts(schedule),
                  .broken_promises = schedule.broken_promises,
                  .requeues = schedule.requeues};
  std::vector<Seconds> waits;
  double cpu_seconds = 0;
  double gpu_seconds = 0;
  for (std::size_t index = 0; index < log.jobs.size(); ++index) {
    const LoggedJob& job = log.jobs[index];
    const Seconds end = end_of(log, schedule, index);
    waits.push_back(schedule.starts[index] - job.submit);
    metrics.mean_response += ratio(end - job.submit, metrics.jobs);
    metrics.makespan = std::max(metrics.makespan, end - log.jobs.front().submit);
    cpu_seconds += static_cast<double>(job.run) * job.cpus;
    gpu_seconds += static_cast<double>(job.run) * job.gpus;
  }
  metrics.utilisation = ratio(ratio(cpu_seconds, cluster_cpus), metrics.makespan);
  if (cluster_gpus > 0)
    metrics.gpu_utilisation = ratio(ratio(gpu_seconds, cluster_gpus), metrics.makespan);
  for (const GroupMetrics& account : metrics.accounts) {
    metrics.bounded_slowdown += account.bounded_slowdown * ratio(account.jobs, metrics.jobs);
  }
  metrics.fairness = fairness_between(metrics.accounts);

  std::ranges::sort(waits);
  metrics.mean_wait = mean_of(waits);
  metrics.max_wait = waits.back();
  for (std::size_t percent = 0; percent <= 100; ++percent) {
    metrics.wait_percentiles.push_back(percentile(waits, percent));
  }
  return metrics;
}

Comparison compare(const Schedule& schedule, const Metrics& metrics,
                   const Schedule& baseline_schedule, const Metrics& baseline) {
  Comparison result;
  for (std::size_t job = 0; job < metrics.jobs; ++job) {
    const Seconds delay = schedule.starts[job] - baseline_schedule.starts[job];
    if (std::abs(delay) >= kMinute) ++(delay < 0 ? result.sooner : result.later);
  }
  result.sooner = ratio(result.sooner, metrics.jobs);
  result.later = ratio(result.later, metrics.jobs);
  const auto add = [&](const char* kind, std::vector<GroupMetrics> Metrics::*member) {
    const std::vector<GroupMetrics>& groups = metrics.*member;
    for (std::size_t index = 0; index < groups.size() && groups.size() > 1; ++index) {
      const GroupMetrics& group = groups[index];
      const double before = (baseline.*member)[index].mean_wait;
      if (group.mean_wait >= before + kMinute)
        result.losses.push_back({kind, group.name, group.jobs, group.mean_wait, before});
    }
  };
  add("account", &Metrics::accounts);
  add("user", &Metrics::users);
  add("partition", &Metrics::partitions);
  add("size", &Metrics::sizes);
  add("gpus", &Metrics::gpus);
  std::ranges::stable_sort(result.losses, std::greater(), [](const Loss& loss) {
    return (loss.mean_wait - loss.baseline_wait) * static_cast<double>(loss.jobs);
  });
  return result;
}

Series series_of(const Log& log, const Schedule& schedule, Interval time, std::size_t slices) {
  Series series{std::vector<double>(slices), std::vector<double>(slices)};
  for (std::size_t index = 0; index < log.jobs.size(); ++index) {
    const LoggedJob& job = log.jobs[index];
    const Seconds start = schedule.starts[index];
    spread(series.waiting_jobs, time, {job.submit, start}, 1);
    const Seconds end = end_of(log, schedule, index);
    spread(series.busy_cpus, time, {start, end}, job.cpus * ratio(job.run, end - start));
  }
  return series;
}

}  // namespace dovetail::replay
