#include "forecast/forward_run.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_set>
#include <utility>

#include "plan/planner.hpp"

namespace dovetail {
namespace {

/// Calls keep(position) for each element, and returns where each went, or -1.
template <typename Value>
std::vector<std::int64_t> keep_only(std::vector<Value>& values, const auto& keep) {
  std::vector<std::int64_t> positions(values.size(), -1);
  std::size_t kept = 0;
  for (std::size_t position = 0; position < values.size(); ++position) {
    if (!keep(position)) continue;
    if (kept != position) values[kept] = std::move(values[position]);
    positions[position] = static_cast<std::int64_t>(kept++);
  }
  values.erase(values.begin() + static_cast<std::ptrdiff_t>(kept), values.end());
  return positions;
}

/// Each plan stands for all that happens before its horizon. It knows which jobs end by then, takes
/// the others to run to their limits, as the real planner would, and starts what it books by then.
class Future {
 public:
  Future(Snapshot snapshot, const ForwardRun& run)
      : snapshot_(std::move(snapshot)), run_(run), origin_(snapshot_.now) {
    for (WaitingJob& job : snapshot_.waiting) job.fallbacks.clear();
    for (const RunningJob& job : snapshot_.running) {
      const bool is_sure = job.leaving || job.start > origin_;
      const Seconds end = is_sure ? job.end : job.start + run.run_time(job.id, origin_ - job.start);
      ends_.push_back(std::clamp(end, origin_ + 1, std::max(job.end, origin_ + 1)));
    }
    policy_.real_end = [this](const Booking& booking) {
      const Seconds end = real_end(booking);
      return end < horizon_ ? end : booking.time.end;
    };
  }
  Future(const Future&) = delete;
  Future& operator=(const Future&) = delete;

  std::unordered_map<JobId, Seconds> run() && {
    for (std::size_t plans = run_.plans; plans > 0 && is_open(); --plans) {
      horizon_ = plans == 1 ? kNever : next_horizon(plans);
      for (std::size_t job = 0; job < ends_.size(); ++job) {
        if (ends_[job] < horizon_) snapshot_.running[job].end = ends_[job];
      }
      advance(make_plan(snapshot_, policy_));
    }
    return std::move(starts_);
  }

 private:
  [[nodiscard]] bool is_open() const {
    return !(snapshot_.waiting.empty() && snapshot_.dependent.empty()) && snapshot_.now < kNever &&
           !starts_.contains(run_.only) && (!run_.carry_on || run_.carry_on());
  }

  /// The plans that are left reach a month ahead, each a fixed factor further than the last.
  [[nodiscard]] Seconds next_horizon(std::size_t plans) const {
    constexpr double kReach = 30 * kDay;
    const auto passed = static_cast<double>(snapshot_.now - origin_ + kMinute);
    const double factor = std::pow(std::max(2.0, kReach / passed), 1 / static_cast<double>(plans));
    return snapshot_.now + static_cast<Seconds>(passed * (factor - 1)) + 1;
  }

  /// Nothing happens between the horizon and the next end or planned start.
  [[nodiscard]] Seconds next_event(const Plan& plan) const {
    Seconds next = kNever;
    const auto consider = [&](Seconds time) {
      if (time >= horizon_) next = std::min(next, time);
    };
    for (const Seconds end : ends_) consider(end);
    for (const Booking& booking : plan.bookings) consider(booking.time.start);
    for (const Booking& booking : plan.after_dependencies) consider(booking.time.start);
    return next;
  }

  [[nodiscard]] Seconds real_end(const Booking& booking) const {
    return std::min(booking.time.end, booking.time.start + run_.run_time(booking.job, 0));
  }

  /// Of a job's bookings, the earliest count: there is one for each partition that bettered it.
  static bool take_task(WaitingJob& job, const Booking& booking, std::unordered_set<JobId>& begun) {
    if (booking.component > 0) return begun.contains(job.id);
    if (job.copies == 0) return false;
    --job.copies;
    begun.insert(job.id);
    return true;
  }

  void start(const Component& job, const Booking& booking) {
    Seconds& first = starts_.try_emplace(job.id, kNever).first->second;
    first = std::min(first, booking.time.start);
    for (const std::uint32_t victim : booking.victims) ends_[victim] = booking.time.start;
    if (horizon_ >= kNever) return;
    ends_.push_back(real_end(booking));
    snapshot_.running.push_back({.id = job.id,
                                 .owner = job.owner,
                                 .start = booking.time.start,
                                 .end = booking.time.end,
                                 .layout = booking.layout,
                                 .claims = job.claims,
                                 .reservation = job.reservation});
  }

  void advance(const Plan& plan) {
    std::vector<const Booking*> due;
    for (const Booking& booking : plan.bookings) {
      if (booking.time.start < horizon_) due.push_back(&booking);
    }
    std::ranges::stable_sort(due, {}, [](const Booking* each) { return each->time.start; });
    std::unordered_set<JobId> begun;
    std::vector<std::uint32_t> started(snapshot_.waiting.size());
    for (const Booking* booking : due) {
      const std::uint32_t job = snapshot_.queue[booking->entry].job;
      if (!take_task(snapshot_.waiting[job], *booking, begun)) continue;
      if (booking->component == 0) ++started[job];
      start(snapshot_.component_of(*booking), *booking);
    }
    for (const Booking& booking : plan.after_dependencies) {
      WaitingJob& job = snapshot_.dependent[booking.entry].job;
      if (booking.time.start < horizon_ && take_task(job, booking, begun))
        start(job.alternatives.front().lead(), booking);
    }
    snapshot_.now = next_event(plan);
    drop_started(started);
    drop_ended();
  }

  void drop_started(const std::vector<std::uint32_t>& started) {
    std::erase_if(snapshot_.dependent,
                  [](const DependentJob& each) { return each.job.copies == 0; });
    const std::vector<std::int64_t> positions = keep_only(
        snapshot_.waiting, [&](std::size_t job) { return snapshot_.waiting[job].copies > 0; });
    std::erase_if(snapshot_.queue,
                  [&](const QueueEntry& entry) { return entry.copies <= started[entry.job]; });
    for (QueueEntry& entry : snapshot_.queue) {
      entry.copies -= started[entry.job];
      entry.job = static_cast<std::uint32_t>(positions[entry.job]);
    }
  }

  void drop_ended() {
    const auto goes_on = [&](std::size_t job) { return ends_[job] > snapshot_.now; };
    if (!snapshot_.dependent.empty()) {
      std::unordered_set<JobId> ended;
      for (std::size_t job = 0; job < ends_.size(); ++job) {
        if (!goes_on(job)) ended.insert(snapshot_.running[job].id);
      }
      for (const WaitingJob& job : snapshot_.waiting) ended.erase(job.id);
      for (const DependentJob& each : snapshot_.dependent) ended.erase(each.job.id);
      for (std::size_t job = 0; job < ends_.size(); ++job) {
        if (goes_on(job)) ended.erase(snapshot_.running[job].id);
      }
      for (std::vector<JobId>& set : snapshot_.job_sets)
        std::erase_if(set, [&](JobId job) { return ended.contains(job); });
    }
    const std::vector<std::int64_t> positions = keep_only(snapshot_.running, goes_on);
    std::erase_if(ends_, [&](Seconds end) { return end <= snapshot_.now; });
    for (std::vector<std::uint32_t>& victims : snapshot_.victim_sets) {
      std::erase_if(victims, [&](std::uint32_t victim) { return positions[victim] < 0; });
      for (std::uint32_t& victim : victims) victim = static_cast<std::uint32_t>(positions[victim]);
    }
  }

  Snapshot snapshot_;
  const ForwardRun& run_;
  Seconds origin_;
  Seconds horizon_ = 0;
  /// Every job is booked: between two plans, nothing else could start one.
  BackfillPolicy policy_;
  /// Beside Snapshot::running.
  std::vector<Seconds> ends_;
  std::unordered_map<JobId, Seconds> starts_;
};

}  // namespace

std::unordered_map<JobId, Seconds> run_forward(Snapshot snapshot, const ForwardRun& run) {
  return Future(std::move(snapshot), run).run();
}

}  // namespace dovetail
