#include "replay/metrics.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <functional>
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

/// Turns the accounts' sums into means, and derives the figures that depend on them.
void settle_accounts(Metrics& metrics, std::int32_t cluster_cpus) {
  std::erase_if(metrics.accounts, [](const AccountMetrics& account) { return account.jobs == 0; });
  double cpu_seconds = 0;
  for (const AccountMetrics& account : metrics.accounts) {
    cpu_seconds += account.usage;
    metrics.bounded_slowdown += ratio(account.bounded_slowdown, metrics.jobs);
  }
  metrics.utilisation = ratio(cpu_seconds, cluster_cpus) / static_cast<double>(metrics.makespan);

  double sum = 0;
  double squares = 0;
  for (AccountMetrics& account : metrics.accounts) {
    account.usage /= cpu_seconds;
    account.mean_wait = ratio(account.mean_wait, account.jobs);
    account.bounded_slowdown = ratio(account.bounded_slowdown, account.jobs);
    sum += account.bounded_slowdown;
    squares += account.bounded_slowdown * account.bounded_slowdown;
  }
  metrics.fairness = ratio(sum * sum / squares, metrics.accounts.size());
  std::ranges::stable_sort(metrics.accounts, std::greater(), &AccountMetrics::usage);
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

Metrics measure(const Log& log, const Schedule& schedule, std::int32_t cluster_cpus) {
  Metrics metrics{.jobs = log.jobs.size(),
                  .estimates = measure_estimates(schedule),
                  .requeues = schedule.requeues};
  for (const std::string& name : log.accounts.all()) metrics.accounts.push_back({.name = name});
  std::vector<Seconds> waits;
  for (std::size_t index = 0; index < log.jobs.size(); ++index) {
    const LoggedJob& job = log.jobs[index];
    const Seconds wait = waits.emplace_back(schedule.starts[index] - job.submit);
    metrics.makespan =
        std::max(metrics.makespan, schedule.starts[index] + job.run - log.jobs.front().submit);
    AccountMetrics& account = metrics.accounts[job.account];
    ++account.jobs;
    account.usage += static_cast<double>(job.run) * job.cpus;
    account.mean_wait += static_cast<double>(wait);
    account.bounded_slowdown +=
        std::max(1.0, ratio(wait + job.run, std::max(job.run, kShortestRun)));
  }
  settle_accounts(metrics, cluster_cpus);

  std::ranges::sort(waits);
  metrics.mean_wait = mean_of(waits);
  metrics.max_wait = waits.back();
  for (std::size_t percent = 0; percent <= 100; ++percent) {
    metrics.wait_percentiles.push_back(percentile(waits, percent));
  }
  return metrics;
}

Series series_of(const Log& log, const Schedule& schedule, Interval time, std::size_t slices) {
  Series series{std::vector<double>(slices), std::vector<double>(slices)};
  for (std::size_t index = 0; index < log.jobs.size(); ++index) {
    const LoggedJob& job = log.jobs[index];
    const Seconds start = schedule.starts[index];
    spread(series.waiting_jobs, time, {job.submit, start}, 1);
    spread(series.busy_cpus, time, {start, start + job.run}, job.cpus);
  }
  return series;
}

}  // namespace dovetail::replay
