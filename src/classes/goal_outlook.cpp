#include "classes/goal_outlook.hpp"

#include <algorithm>
#include <cstddef>
#include <map>
#include <utility>

#include "classes/class_order.hpp"
#include "classes/goals.hpp"

namespace dovetail {
namespace {

/// The moments between one job and the next are no delay.
constexpr Seconds kShortestDelay = kMinute;

/// A class's waiting job in the plan.
struct PlannedJob {
  Seconds not_before = 0;
  std::vector<Interval> runs;
  bool is_whole = true;
};

std::vector<std::vector<PlannedJob>> planned_jobs(const Snapshot& planned, const Plan& plan) {
  std::vector<std::vector<const Booking*>> bookings(planned.waiting.size());
  for (const Booking& booking : plan.bookings) {
    if (booking.component == 0) bookings[planned.queue[booking.entry].job].push_back(&booking);
  }
  std::vector<std::vector<PlannedJob>> by_class(planned.classes.size());
  for (std::size_t position = 0; position < bookings.size(); ++position) {
    const WaitingJob& waiting = planned.waiting[position];
    // A job keeps its first booking when it finds an earlier one.
    std::vector<const Booking*>& own = bookings[position];
    std::ranges::sort(own, {}, [](const Booking* each) { return each->time.start; });
    own.resize(std::min<std::size_t>(own.size(), waiting.copies));
    const Component& submitted = waiting.alternatives.front().lead();
    const std::int32_t owner =
        (own.empty() ? submitted : planned.component_of(*own.front())).owner.service_class;
    if (owner == kNoClass) continue;
    PlannedJob& job = by_class[static_cast<std::size_t>(owner)].emplace_back();
    job.not_before = submitted.not_before;
    job.is_whole = own.size() == waiting.copies;
    for (const Booking* booking : own) job.runs.push_back(booking->time);
  }
  return by_class;
}

void judge_deadline(GoalOutlook& outlook, const Backlog& backlog,
                    const std::vector<PlannedJob>& jobs, const Snapshot& snapshot) {
  outlook.due = due_time(outlook.goal, snapshot.now, snapshot.local_time);
  Seconds last_end = 0;
  for (const Interval& run : backlog.running) last_end = std::max(last_end, run.end);
  for (const PlannedJob& job : jobs) {
    if (job.not_before >= outlook.due) continue;
    if (!job.is_whole) last_end = kNever;
    for (const Interval& run : job.runs) last_end = std::max(last_end, run.end);
  }
  outlook.late_by = last_end == kNever ? kNever : std::max<Seconds>(0, last_end - outlook.due);
}

/// Finds the first stretch in which too few jobs run although some wait.
void judge_running_jobs(GoalOutlook& outlook, const Backlog& backlog,
                        const std::vector<PlannedJob>& jobs, const Snapshot& snapshot) {
  const Seconds now = snapshot.now;
  // By time: the change in the number of jobs that run, and that wait.
  std::map<Seconds, std::pair<std::int64_t, std::int64_t>> changes{{now, {}}};
  for (const Interval& run : backlog.running) {
    ++changes[now].first;
    --changes[run.end].first;
  }
  for (const PlannedJob& job : jobs) {
    changes[std::max(now, job.not_before)].second += std::ssize(job.runs) + (job.is_whole ? 0 : 1);
    for (const Interval& run : job.runs) {
      ++changes[run.start].first;
      --changes[run.start].second;
      --changes[run.end].first;
    }
  }
  const Seconds horizon = horizon_of(outlook.goal.window, now, snapshot.local_time);
  std::int64_t running = 0;
  std::int64_t waiting = 0;
  Seconds short_since = kNever;
  for (const auto& [time, change] : changes) {
    running += change.first;
    waiting += change.second;
    if (running < outlook.jobs && waiting > 0) {
      if (time < horizon) short_since = std::min(short_since, time);
    } else if (time - short_since >= kShortestDelay) {
      outlook.due = short_since;
      outlook.late_by = time - short_since;
      return;
    } else {
      short_since = kNever;
    }
  }
  if (short_since == kNever) return;
  outlook.due = short_since;
  outlook.late_by = kNever;
}

}  // namespace

std::vector<std::vector<GoalOutlook>> goal_outlooks(const Snapshot& plain, const Snapshot& planned,
                                                    const Plan& plan) {
  const std::vector<Backlog> backlogs = backlogs_of(plain);
  const std::vector<std::vector<PlannedJob>> jobs = planned_jobs(planned, plan);
  std::vector<std::vector<GoalOutlook>> outlooks(plain.classes.size());
  for (std::size_t own = 0; own < outlooks.size(); ++own) {
    for (const Goal& goal : plain.classes[own].settings.goals) {
      GoalOutlook& outlook = outlooks[own].emplace_back(GoalOutlook{goal});
      if (!is_open(goal.window, plain.now, plain.local_time)) continue;
      outlook.jobs = jobs_needed(goal, backlogs[own], plain.now, plain.local_time);
      const auto judge = goal.kind == Goal::Kind::deadline ? judge_deadline : judge_running_jobs;
      judge(outlook, backlogs[own], jobs[own], plain);
      outlook.state =
          outlook.late_by > 0 ? GoalOutlook::State::delayed : GoalOutlook::State::on_time;
    }
  }
  return outlooks;
}

}  // namespace dovetail
