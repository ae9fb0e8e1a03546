#include "forecast/forecast.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <random>
#include <vector>

#include "forecast/forward_run.hpp"
#include "model/hash.hpp"
#include "plan/booking_budget.hpp"

namespace dovetail {
namespace {

constexpr std::size_t kMostRuns = 21;
/// With fewer, the runs start jobs later than the real planner would.
constexpr std::size_t kMostPlans = 120;
/// How many jobs one forecast may plan in all. A long queue gets fewer runs and fewer plans.
constexpr std::size_t kMostPlanned = 400'000;

/// Waits far below this count as alike.
constexpr double kShortWait = 600;
/// Runs that agree may all be wrong.
constexpr double kLeastSpread = 0.3;

double scaled(Seconds wait) { return std::log(static_cast<double>(wait) + kShortWait); }

Seconds unscaled(double value) {
  return std::llround(std::clamp(std::exp(value) - kShortWait, 0.0, 100.0 * kYear));
}

/// The errors that a tenth of all stay below, half, and nine tenths.
struct ErrorRange {
  double low = -1.3;
  double middle = 0;
  double high = 1.3;
};

ErrorRange range_of(const ForecastErrors& errors) {
  // The usual range counts as so many errors.
  constexpr double kWeightOfTheUsual = 20;
  ErrorRange range;
  std::vector<double> sorted(errors.all().begin(), errors.all().end());
  if (sorted.empty()) return range;
  std::ranges::sort(sorted);
  const auto count = static_cast<double>(sorted.size());
  const auto blend = [&](double usual, double part) {
    return std::lerp(usual, sorted[static_cast<std::size_t>(part * count)],
                     count / (count + kWeightOfTheUsual));
  };
  return {blend(range.low, 0.1), blend(range.middle, 0.5), blend(range.high, 0.9)};
}

Forecast summarise(std::vector<Seconds> waits, Seconds now, const ErrorRange& range) {
  std::ranges::sort(waits);
  const auto runs = static_cast<double>(waits.size());
  Forecast forecast{.made = now};
  double mean = 0;
  for (const Seconds wait : waits) mean += scaled(wait) / runs;
  double variance = 0;
  for (const Seconds wait : waits) variance += std::pow(scaled(wait) - mean, 2) / runs;
  forecast.centre = scaled(waits[waits.size() / 2]);
  forecast.spread = kLeastSpread + std::sqrt(variance);
  const auto at = [&](double error) {
    return now + unscaled(forecast.centre + error * forecast.spread);
  };
  forecast.earliest = at(range.low);
  forecast.likely = at(range.middle);
  forecast.latest = at(range.high);
  return forecast;
}

/// The run times of all jobs, in each of several runs.
class Draws {
 public:
  Draws(const RunHistory& history, const ForecastQuery& query, std::size_t runs) : runs_(runs) {
    for (const auto& [job, traits] : query.jobs) {
      auto kind = kinds_.find(traits);
      if (kind == kinds_.end()) kind = kinds_.emplace(traits, history.run_times(traits)).first;
      jobs_.emplace(job, draw(kind->second, seed_of(job, traits)));
    }
  }

  [[nodiscard]] Seconds run_time(std::size_t run, JobId job, Seconds elapsed) const {
    const auto found = jobs_.find(job);
    if (found == jobs_.end()) return kNever;
    const auto& [times, offset, stride] = found->second;
    const double step = static_cast<double>(run * stride % runs_) / static_cast<double>(runs_);
    return times->quantile(std::fmod(offset + step, 1.0), elapsed);
  }

 private:
  /// Over the runs, a job goes once through all parts of its range, in this order.
  struct Draw {
    const RunTimes* times = nullptr;
    double offset = 0;
    std::size_t stride = 1;
  };

  static std::minstd_rand random_from(std::uint64_t seed) {
    std::minstd_rand random(seed + 1);
    // The first numbers of neighbouring seeds are alike.
    random.discard(2);
    return random;
  }

  /// A user's like jobs tend to be all short or all long, so seven in ten share their order.
  static std::uint64_t seed_of(JobId job, const JobTraits& traits) {
    if (random_from(job)() % 10 >= 7) return job;
    return combine(combine(traits.user, static_cast<std::uint64_t>(traits.limit)), traits.cpus);
  }

  [[nodiscard]] Draw draw(const RunTimes& times, std::uint64_t seed) const {
    constexpr std::uint32_t kOffsets = 1 << 16;
    std::minstd_rand random = random_from(seed);
    Draw result{&times, static_cast<double>(random() % kOffsets) / kOffsets, 1 + random() % runs_};
    while (std::gcd(result.stride, runs_) != 1) ++result.stride;
    return result;
  }

  std::size_t runs_;
  std::map<JobTraits, RunTimes> kinds_;
  std::unordered_map<JobId, Draw> jobs_;
};

}  // namespace

void Forecast::limit_to(Seconds promised) {
  for (Seconds* time : {&likely, &earliest, &latest}) *time = std::min(*time, promised);
}

void ForecastErrors::record(const Forecast& forecast, Seconds start) {
  record((scaled(std::max<Seconds>(0, start - forecast.made)) - forecast.centre) / forecast.spread);
}

void ForecastErrors::record(double error) {
  if (errors_.size() == kKept) errors_.pop_front();
  errors_.push_back(error);
}

std::unordered_map<JobId, Forecast> forecast_starts(const Snapshot& snapshot,
                                                    const Learning& learning,
                                                    const ForecastQuery& query) {
  if (learning.history.empty()) return {};
  std::size_t size =
      (snapshot.running.size() + snapshot.nodes.size()) / 4 + snapshot.dependent.size() + 1;
  for (const WaitingJob& job : snapshot.waiting)
    size += std::min(job.copies, kMaxPlannedArrayTasks);
  const std::size_t all_plans = std::max<std::size_t>(1, kMostPlanned / size);
  const auto balanced = static_cast<std::size_t>(std::sqrt(all_plans * kMostRuns / kMostPlans));
  const std::size_t runs = std::min(kMostRuns, balanced | 1U);
  const Draws draws(learning.history, query, runs);
  std::unordered_map<JobId, std::vector<Seconds>> waits;
  for (std::size_t run = 0; run < runs; ++run) {
    const ForwardRun forward{
        .run_time = [&](JobId job, Seconds elapsed) { return draws.run_time(run, job, elapsed); },
        .plans = std::min(kMostPlans, all_plans / runs),
        .only = query.only,
        .carry_on = query.carry_on};
    for (const auto& [job, start] : run_forward(snapshot, forward)) {
      if (query.only == 0 || job == query.only) waits[job].push_back(start - snapshot.now);
    }
    if (query.carry_on && !query.carry_on()) return {};
  }
  const ErrorRange range = range_of(learning.errors);
  std::unordered_map<JobId, Forecast> forecasts;
  for (auto& [job, each] : waits) forecasts[job] = summarise(std::move(each), snapshot.now, range);
  return forecasts;
}

}  // namespace dovetail
