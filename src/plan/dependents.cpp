#include "plan/dependents.hpp"

#include <algorithm>
#include <optional>
#include <unordered_map>
#include <utility>

#include "plan/booking_budget.hpp"

namespace dovetail {
namespace {

class Dependents {
 public:
  Dependents(SlotFinder& finder, Plan& plan)
      : finder_(finder),
        snapshot_(finder.snapshot()),
        plan_(plan),
        sets_(snapshot_.job_sets.size()) {
    for (const RunningJob& job : snapshot_.running) {
      const Interval run{std::min(job.start, snapshot_.now), job.end};
      runs_[job.id] = {1, {run}};
    }
    for (const Booking& booking : plan.bookings) {
      Runs& runs = runs_[booking.job];
      runs.copies = snapshot_.waiting[snapshot_.queue[booking.entry].job].copies;
      // A further booking is an earlier one in another partition.
      if (runs.times.size() == runs.copies) runs.times.pop_back();
      runs.times.push_back(booking.time);
    }
  }

  /// Most jobs depend on older ones. Each further round serves those that name a newer one.
  void estimate_all() {
    constexpr int kMostRounds = 8;
    std::vector<std::uint32_t> left(snapshot_.dependent.size());
    for (std::uint32_t position = 0; position < left.size(); ++position) left[position] = position;
    std::ranges::sort(left, {},
                      [&](std::uint32_t each) { return snapshot_.dependent[each].job.id; });
    for (int round = 0; round < kMostRounds; ++round) {
      if (std::erase_if(left, [&](std::uint32_t each) { return estimate(each); }) == 0) return;
    }
  }

 private:
  struct Runs {
    std::uint32_t copies = 1;
    std::vector<Interval> times;
  };
  /// Of all tasks of a set's jobs.
  struct SetTimes {
    /// How many of its jobs have been taken in.
    std::size_t known = 0;
    Seconds last_start = 0;
    std::vector<Seconds> ends;
  };

  /// Null while one of the jobs has no time.
  const SetTimes* times_of(std::uint32_t position) {
    SetTimes& set = sets_[position];
    const std::vector<JobId>& jobs = snapshot_.job_sets[position];
    for (; set.known < jobs.size(); ++set.known) {
      const auto runs = runs_.find(jobs[set.known]);
      if (runs == runs_.end() || runs->second.times.size() < runs->second.copies) return nullptr;
      for (const Interval& time : runs->second.times) {
        set.last_start = std::max(set.last_start, time.start);
        set.ends.push_back(time.end);
      }
      if (set.known + 1 == jobs.size()) std::ranges::sort(set.ends);
    }
    return &set;
  }

  /// kNever if that is not known. `tasks_left` counts this one.
  Seconds met_at(const Dependency& dependency, std::uint32_t tasks_left) {
    const SetTimes* set = times_of(dependency.jobs);
    if (set == nullptr) return kNever;
    if (dependency.on == Dependency::On::starts) return set->last_start + dependency.delay;
    const std::size_t from_the_end = dependency.on == Dependency::On::own_task ? tasks_left : 1;
    return from_the_end <= set->ends.size() ? set->ends[set->ends.size() - from_the_end] : 0;
  }

  Seconds ready_at(const DependentJob& job, std::uint32_t tasks_left) {
    Seconds ready = job.any ? kNever : 0;
    for (const Dependency& dependency : job.dependencies) {
      const Seconds met = met_at(dependency, tasks_left);
      ready = job.any ? std::min(ready, met) : std::max(ready, met);
    }
    return ready;
  }

  /// False if it must wait for a later round.
  bool estimate(std::uint32_t position) {
    const DependentJob& job = snapshot_.dependent[position];
    const std::uint32_t copies = job.job.copies;
    if (ready_at(job, copies) >= kNever) return false;
    Runs runs{copies, {}};
    for (std::uint32_t task = 0; task < std::min(copies, kMaxPlannedArrayTasks); ++task) {
      if (task > 0 && ++later_tasks_ > kMaxLaterTasks) break;
      std::optional<Booking> booking = book(job.job, ready_at(job, copies - task));
      if (!booking) break;
      booking->entry = position;
      runs.times.push_back(booking->time);
      plan_.after_dependencies.push_back(std::move(*booking));
    }
    runs_[job.job.id] = std::move(runs);
    return true;
  }

  std::optional<Booking> book(const WaitingJob& job, Seconds from) {
    std::optional<Booking> best;
    const Component* chosen = nullptr;
    for (const Alternative& alternative : job.alternatives) {
      const Seconds until = best ? best->time.start - 1 : kNever;
      std::optional<Slot> slot = finder_.find(alternative.lead(), {.from = from, .until = until});
      if (!slot) continue;
      best = std::move(slot->booking);
      chosen = &alternative.lead();
    }
    if (!best || (nodes_ += best->layout.size()) > kMaxBookedShares) return std::nullopt;
    best->guaranteed = false;
    finder_.calendar().book(occupation_of(*chosen, *best));
    return best;
  }

  SlotFinder& finder_;
  const Snapshot& snapshot_;
  Plan& plan_;
  std::unordered_map<JobId, Runs> runs_;
  /// Beside Snapshot::job_sets.
  std::vector<SetTimes> sets_;
  std::size_t later_tasks_ = 0;
  std::size_t nodes_ = 0;
};

}  // namespace

void estimate_dependents(SlotFinder& finder, Plan& plan) {
  if (!finder.snapshot().dependent.empty()) Dependents(finder, plan).estimate_all();
}

}  // namespace dovetail
