#include "replay/simulate.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <map>
#include <optional>
#include <queue>
#include <set>
#include <stdexcept>
#include <utility>

#include "replay/passes.hpp"
#include "replay/shelves.hpp"

namespace dovetail::replay {
namespace {

constexpr Seconds kNotStarted = -kNever;

bool ranks_higher(const Waiting& a, const Waiting& b) { return ahead_of(a.rank, b.rank); }

class Simulation {
 public:
  Simulation(const Workload& workload, const Cluster& cluster, const Priorities& priorities,
             const Policy& policy, const Effort& effort)
      : jobs_(&workload.log.jobs),
        policy_(&policy),
        effort_(&effort),
        jobs_asked_(effort.jobs_asked / (cluster.flat ? 1 : 4)),
        calc_period_(priorities.calc_period),
        passes_(workload, cluster, policy, effort.prunes),
        state_{.all_cpus = cluster.cpus, .free_cpus = cluster.cpus} {
    if (policy.order == Policy::Order::priority)
      ranking_.emplace(workload, cluster, priorities, policy.responsive_weight);
    for (const ReservationFacts& each : workload.facts.reservations) releases_.insert(each.end);
    if (policy.promises) schedule_.broken_promises = 0;
    schedule_.starts.assign(jobs_->size(), kNotStarted);
  }

  Schedule run() && {
    while (arrived_ < jobs_->size() || !ends_.empty() || backfill_at_ != kNever ||
           next_release() != kNever || passes_.next_fallback(state_) != kNever) {
      advance_to(next_event());
      finish_jobs();
      end_graces();
      const std::size_t first_arrival = arrived_;
      while (arrived_ < jobs_->size() && job(arrived_).submit == state_.now) enqueue(arrived_++);
      if (policy_->order == Policy::Order::shelves && arrived_ > first_arrival) {
        order_by_shelves(state_.queue, state_.all_cpus);
        state_.disturbed = true;
      }
      const std::size_t requeues = schedule_.requeues;
      schedule(arrived_ > first_arrival);
      // The victims may fit elsewhere, and may have left room for others.
      if (schedule_.requeues > requeues) schedule(true);
      find_overdue_jobs();
      for (std::size_t index = first_arrival; index < arrived_; ++index) maybe_estimate(index);
    }
    if (!state_.queue.empty()) {
      const LoggedJob& stuck = job(state_.queue.front().job);
      throw std::runtime_error(fmt::format(
          "job {} of line {} cannot start even on the idle cluster", stuck.id, stuck.line));
    }
    return std::move(schedule_);
  }

 private:
  using End = std::pair<Seconds, std::uint32_t>;

  [[nodiscard]] const LoggedJob& job(std::size_t index) const { return (*jobs_)[index]; }
  [[nodiscard]] bool recalculates() const { return ranking_ && ranking_->changes_with_time(); }

  [[nodiscard]] Seconds next_release() const {
    const auto next = releases_.upper_bound(state_.now);
    return next != releases_.end() && !state_.queue.empty() ? *next : kNever;
  }

  [[nodiscard]] Seconds next_event() const {
    Seconds next = arrived_ < jobs_->size() ? job(arrived_).submit : kNever;
    next = std::min({next, backfill_at_, next_release(), passes_.next_fallback(state_)});
    if (!ends_.empty()) next = std::min(next, ends_.top().first);
    for (const auto& [borrower, end] : state_.warned) next = std::min(next, end);
    if (recalculates() && state_.queue.size() > 1 && state_.free_cpus > 0) {
      // The bound keeps a job that runs for centuries from taking as long to replay.
      const Seconds periods = std::max<Seconds>(1, (next - state_.now) / calc_period_ / 10'000);
      next = std::min(next, recalculated_ + periods * calc_period_);
    }
    return next;
  }

  void advance_to(Seconds now) {
    state_.now = now;
    state_.disturbed |= releases_.contains(now);
    const Seconds due = now - now % calc_period_;
    if (!recalculates() || due == recalculated_) return;
    recalculated_ = due;
    ranking_->recalculate(due);
    for (Waiting& waiting : state_.queue) waiting.rank = ranking_->rank_of(waiting.job, due);
    order_queue();
  }

  void order_queue() {
    for (Waiting& waiting : state_.queue) waiting.rank.overdue = passes_.is_overdue(waiting.job);
    if (std::ranges::is_sorted(state_.queue, ranks_higher)) return;
    std::ranges::sort(state_.queue, ranks_higher);
    state_.disturbed = true;
  }

  /// The controller does this after each plan. Here it takes a whole plan of its own, so an hour
  /// passes between two, and nobody is overtaken while ranks follow the order of arrival.
  void find_overdue_jobs() {
    const bool applies = policy_->slack != kNever && !policy_->promises && !state_.queue.empty();
    if (!applies || state_.now < delays_noted_ + kHour || !ranking_->can_overtake()) return;
    delays_noted_ = state_.now;
    passes_.note_delays(state_, policy_->slack);
    order_queue();
    if (state_.disturbed) schedule(false);
  }

  void enqueue(std::size_t index) {
    const LoggedJob& logged = job(index);
    const Waiting waiting{
        .job = static_cast<std::uint32_t>(index),
        .cpus = logged.cpus,
        .limit = logged.limit,
        .rank = ranking_ ? ranking_->rank_of(index, state_.now)
                         : Rank{.submit_time = logged.submit, .id = static_cast<JobId>(index + 1)}};
    state_.queue.insert(std::ranges::upper_bound(state_.queue, waiting, ranks_higher), waiting);
  }

  void finish_jobs() {
    constexpr std::size_t kJobsPerReport = 256;
    for (; !ends_.empty() && ends_.top().first == state_.now; ends_.pop()) {
      const std::uint32_t index = ends_.top().second;
      // The end of a run that was cut short stays in the heap.
      if (schedule_.starts[index] + job(index).run != state_.now || !remove(index, true)) continue;
      if (++finished_ % kJobsPerReport == 0 && effort_->progress) effort_->progress(finished_);
    }
  }

  void end_graces() {
    std::vector<std::uint32_t> due;
    for (const auto& [borrower, end] : state_.warned) {
      if (end == state_.now) due.push_back(borrower);
    }
    for (const std::uint32_t borrower : due) {
      remove(borrower, false);
      requeue(borrower);
    }
  }

  void requeue(std::uint32_t index) {
    schedule_.starts[index] = kNotStarted;
    ++schedule_.requeues;
    enqueue(index);
  }

  /// Returns whether the job was running.
  bool remove(std::uint32_t index, bool finished) {
    const auto alike = std::ranges::equal_range(
        state_.running, schedule_.starts[index] + job(index).limit, {}, &Running::limit_ends);
    const auto running = std::ranges::find(alike, index, &Running::job);
    if (running == alike.end()) return false;
    state_.free_cpus += running->cpus;
    state_.running.erase(running);
    state_.warned.erase(index);
    state_.disturbed = true;
    passes_.release(index);
    if (finished && effort_->forecasts)
      learning_.history.record({traits_of(job(index)), job(index).run});
    if (ranking_) ranking_->job_left(index, state_.now, finished);
    return true;
  }

  /// Stock Slurm backfills only at its next turn after something has changed.
  void schedule(bool arrivals) {
    if (policy_->promises) return schedule_within_promises();
    if (policy_->scheduler != Policy::Scheduler::stock)
      return start_jobs(passes_.find_starts(state_));
    const Seconds interval = policy_->stock.interval;
    if (arrivals || state_.disturbed) {
      start_jobs(passes_.find_stock_starts(state_, false));
      if (interval > 0 && !state_.queue.empty())
        backfill_at_ = (state_.now + interval - 1) / interval * interval;
    }
    if (state_.now != backfill_at_) return;
    const std::vector<Start>& starts = passes_.find_stock_starts(state_, true);
    backfill_at_ = starts.empty() ? kNever : state_.now + interval;
    start_jobs(starts);
  }

  /// A job that starts gives up its fallback, which may make room for another.
  void schedule_within_promises() {
    for (std::size_t waiting = 0;
         std::exchange(waiting, state_.queue.size()) != state_.queue.size();)
      start_jobs(passes_.find_starts(state_));
  }

  void start_jobs(const std::vector<Start>& starts) {
    state_.disturbed = false;
    std::vector<std::uint32_t> requeued;
    for (const Start& start : starts) {
      for (const std::uint32_t victim : start.victims) {
        if (start.grace > 0) {
          state_.warned.try_emplace(victim, state_.now + start.grace);
        } else if (remove(victim, false)) {
          requeued.push_back(victim);
        }
      }
      if (start.grace == 0) launch(state_.queue[start.position], start.cpus);
    }
    if (!starts.empty())
      std::erase_if(state_.queue, [](const Waiting& job) { return job.cpus == 0; });
    state_.first_fresh_job = static_cast<std::uint32_t>(arrived_);
    for (const std::uint32_t victim : requeued) requeue(victim);
  }

  /// Leaves the entry of the queue without CPUs, to be removed.
  void launch(Waiting& waiting, std::int32_t cpus) {
    const Running running{
        .limit_ends = state_.now + waiting.limit, .job = waiting.job, .cpus = cpus};
    state_.running.insert(
        std::ranges::upper_bound(state_.running, running.limit_ends, {}, &Running::limit_ends),
        running);
    state_.free_cpus -= cpus;
    schedule_.starts[waiting.job] = state_.now;
    if (state_.now > passes_.end_promise(waiting.job)) ++*schedule_.broken_promises;
    if (const auto open = forecasts_.extract(waiting.job))
      learning_.errors.record(open.mapped(), state_.now);
    ends_.emplace(state_.now + job(waiting.job).run, waiting.job);
    if (ranking_) ranking_->job_started(waiting.job, state_.now);
    waiting.cpus = 0;
  }

  void maybe_estimate(std::size_t index) {
    if (jobs_asked_ == 0 || schedule_.starts[index] != kNotStarted) return;
    if (policy_->scheduler == Policy::Scheduler::stock) return;
    if (index % ((jobs_->size() - 1) / jobs_asked_ + 1) != 0) return;
    const auto waiting = std::ranges::find(state_.queue, index, &Waiting::job);
    const auto position = static_cast<std::uint32_t>(waiting - state_.queue.begin());
    const std::optional<Seconds> start = passes_.estimate(state_, position);
    if (!start) return;
    Estimate& estimate = schedule_.estimates.emplace_back(Estimate{waiting->job, *start});
    if (!effort_->forecasts) return;
    estimate.forecast = passes_.forecast(state_, position, learning_);
    if (!estimate.forecast) {
      estimate.forecast = {.likely = *start, .earliest = *start, .latest = *start};
      return;
    }
    forecasts_[waiting->job] = *estimate.forecast;
    if (policy_->promises) estimate.forecast->limit_to(*start);
  }

  const std::vector<LoggedJob>* jobs_;
  const Policy* policy_;
  const Effort* effort_;
  /// A whole plan costs far more on real nodes than on a pool.
  std::size_t jobs_asked_;
  Seconds calc_period_;
  std::optional<Ranking> ranking_;
  Passes passes_;

  State state_;
  std::priority_queue<End, std::vector<End>, std::greater<>> ends_;
  /// When reservations end.
  std::set<Seconds> releases_;
  std::size_t arrived_ = 0;
  std::size_t finished_ = 0;
  Seconds recalculated_ = 0;
  Seconds backfill_at_ = kNever;
  Seconds delays_noted_ = -kNever;
  Learning learning_;
  /// Of the jobs that have not started yet.
  std::map<std::uint32_t, Forecast> forecasts_;
  Schedule schedule_;
};

}  // namespace

Schedule simulate(const Workload& workload, const Cluster& cluster, const Priorities& priorities,
                  const Policy& policy, const Effort& effort) {
  const Log& log = workload.log;
  if (policy.scheduler == Policy::Scheduler::gang) return run_gang(log, cluster.cpus, policy.gang);
  if (policy.scheduler == Policy::Scheduler::queues)
    return run_queues(log, cluster, policy.queues, policy.seed);
  if (policy.scheduler == Policy::Scheduler::logged) {
    Schedule schedule;
    for (const LoggedJob& job : log.jobs) schedule.starts.push_back(job.start);
    return schedule;
  }
  return Simulation(workload, cluster, priorities, policy, effort).run();
}

}  // namespace dovetail::replay
