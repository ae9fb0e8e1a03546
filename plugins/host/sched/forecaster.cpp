#include "host/sched/forecaster.hpp"

#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <utility>

#include "host/shared/learning.hpp"
#include "host/slurm/boundary.hpp"
#include "plan/availability.hpp"

namespace dovetail::host {
namespace {

/// It rests so many times as long as it has worked.
constexpr int kForecastThrift = 30;
constexpr std::chrono::seconds kShortestForecastRest{1};
/// Of the jobs that are new in one forecast. A flood of like jobs must not make up all the errors.
constexpr std::size_t kWatchedAtOnce = 4;

/// A waiting job has the CPUs that it is planned for, as that is what the history knows of a job.
std::unordered_map<JobId, JobTraits> traits_in(const WholePlan& whole, const Facts& facts) {
  const Snapshot& snapshot = whole.snapshot;
  const auto cpus_of = [&](const Layout& layout) {
    return static_cast<std::uint32_t>(
        amount_of({.measure = Claim::Measure::cpus}, layout, snapshot.nodes));
  };
  std::unordered_map<JobId, JobTraits> traits;
  for (const RunningJob& job : snapshot.running)
    traits.try_emplace(job.id,
                       JobTraits{.limit = job.end - job.start, .cpus = cpus_of(job.layout)});
  for (const auto* bookings : {&whole.plan.bookings, &whole.plan.after_dependencies}) {
    for (const Booking& booking : *bookings)
      traits.try_emplace(
          booking.job, JobTraits{.limit = booking.time.length(), .cpus = cpus_of(booking.layout)});
  }
  std::unordered_map<JobId, JobTraits> known;
  for (const JobFacts& job : facts.jobs) {
    const auto found = traits.find(job.id);
    if (found == traits.end() || job.state == JobFacts::State::completing) continue;
    known[job.id] = {job.uid, job.time_limit > 0 ? job.time_limit : found->second.limit,
                     found->second.cpus};
  }
  return known;
}

}  // namespace

Clock::duration thread_cpu_time() {
  timespec used{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  return std::chrono::seconds(used.tv_sec) + std::chrono::nanoseconds(used.tv_nsec);
}

Forecaster::~Forecaster() {
  {
    const std::scoped_lock lock(mutex_);
    stops_ = true;
  }
  changed_.notify_all();
  if (thread_.joinable()) thread_.join();
}

void Forecaster::offer(std::shared_ptr<const WholePlan> plan, std::shared_ptr<const Facts> facts) {
  const auto waits = [](const Booking& booking) { return !booking.started; };
  if (plan->plan.after_dependencies.empty() && std::ranges::none_of(plan->plan.bookings, waits))
    return;
  if (!has_run_times()) return;
  if (!thread_.joinable())
    thread_ = std::thread([this] { guarded("the forecast", [this] { work(); }); });
  Input input{std::move(plan), std::move(facts)};
  const std::scoped_lock lock(mutex_);
  std::swap(input, input_);
  changed_.notify_all();
}

void Forecaster::note_starts(const Plan& plan) {
  for (const Booking& booking : plan.bookings) {
    if (!booking.started) continue;
    if (const auto watched = watched_.extract(booking.job)) learn_error(watched.mapped(), plan.now);
    forecasts_.erase(booking.job);
  }
}

bool Forecaster::collect() {
  std::unique_lock lock(mutex_);
  std::optional<Forecasts> ready = std::exchange(ready_, std::nullopt);
  lock.unlock();
  if (!ready) return false;
  std::erase_if(watched_, [&](const auto& each) { return !ready->contains(each.first); });
  std::size_t added = 0;
  for (const auto& [job, forecast] : *ready) {
    if (!forecasts_.contains(job) && added++ < kWatchedAtOnce) watched_.emplace(job, forecast);
  }
  forecasts_ = std::move(*ready);
  return true;
}

Forecasts Forecaster::forecast(const Input& input) {
  Forecasts forecasts = forecast_starts(
      input.plan->snapshot, copy_of_learning(),
      {.jobs = traits_in(*input.plan, *input.facts), .carry_on = [this] { return !stops_; }});
  // The snapshot is from before the plan's own starts.
  for (const Booking& booking : input.plan->plan.bookings) {
    if (booking.started) forecasts.erase(booking.job);
  }
  return forecasts;
}

void Forecaster::work() {
  constexpr int kNice = 10;
  pthread_setname_np(pthread_self(), "dovetail-likely");
  setpriority(PRIO_PROCESS, static_cast<id_t>(gettid()), kNice);
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return stops_ || input_.plan; });
    if (stops_) return;
    Input input = std::exchange(input_, {});
    lock.unlock();
    const Clock::duration before = thread_cpu_time();
    Forecasts forecasts;
    guarded("a forecast", [&] { forecasts = forecast(input); });
    input = {};
    const Clock::duration worked = thread_cpu_time() - before;
    lock.lock();
    ready_ = std::move(forecasts);
    changed_.wait_for(lock,
                      std::max<Clock::duration>(kShortestForecastRest, kForecastThrift * worked),
                      [&] { return stops_.load(); });
  }
}

}  // namespace dovetail::host
