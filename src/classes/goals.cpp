#include "classes/goals.hpp"

#include <algorithm>
#include <functional>
#include <queue>

#include "placement/footprint.hpp"

namespace dovetail {
namespace {

/// When each waiting job starts if so many run at a time, as far as the first start from `until`.
std::vector<Seconds> starts_in_lanes(const Backlog& backlog, std::int64_t lanes, Seconds now,
                                     Seconds until) {
  lanes = std::min(lanes, std::ssize(backlog.running) + std::ssize(backlog.waiting));
  std::priority_queue<Seconds, std::vector<Seconds>, std::greater<>> free_at;
  for (const Interval& job : backlog.running) free_at.push(job.end);
  while (std::ssize(free_at) < lanes) free_at.push(now);
  while (std::ssize(free_at) > lanes) free_at.pop();
  std::vector<Seconds> starts;
  for (const Seconds limit : backlog.waiting) {
    if (free_at.empty() || free_at.top() >= until) break;
    starts.push_back(free_at.top());
    free_at.pop();
    free_at.push(starts.back() + limit);
  }
  return starts;
}

/// Each running job finishes a part of a job an hour.
std::int64_t lanes_for_throughput(std::int32_t jobs_an_hour, const Backlog& backlog) {
  constexpr double kRounding = 1e-6;
  double rate = 0;
  std::int64_t lanes = 0;
  const auto add = [&](Seconds limit) {
    if (rate + kRounding >= jobs_an_hour) return;
    rate += static_cast<double>(kHour) / static_cast<double>(std::max(kMinute, limit));
    ++lanes;
  };
  for (const Interval& job : backlog.running) add(job.length());
  for (const Seconds limit : backlog.waiting) add(limit);
  return lanes;
}

/// A job that is too long to end in time counts as served if it starts now.
std::int64_t lanes_for_deadline(Seconds due, const Backlog& backlog, Seconds now) {
  const auto is_enough = [&](std::int64_t lanes) {
    const std::vector<Seconds> starts = starts_in_lanes(backlog, lanes, now, kNever);
    for (std::size_t job = 0; job < starts.size(); ++job) {
      if (starts[job] > now && starts[job] + backlog.waiting[job] > due) return false;
    }
    return true;
  };
  std::int64_t most = std::ssize(backlog.running) + std::ssize(backlog.waiting);
  std::int64_t least = std::min(most, divide_up(backlog.work_waiting, due - now));
  if (is_enough(least)) return least;
  while (least < most) {
    const std::int64_t middle = (least + most) / 2;
    if (is_enough(middle)) {
      most = middle;
    } else {
      least = middle + 1;
    }
  }
  return most;
}

}  // namespace

bool is_open(const WeeklyWindow& window, Seconds time, const LocalTime& local) {
  if (window == WeeklyWindow()) return true;
  const Seconds clock = local.clock_at(time) % kDay;
  const auto opened = [&](Seconds days_ago) {
    return (window.days >> (weekday_of(local.clock_at(time)) + 13 - days_ago) % 7 & 1U) != 0;
  };
  if (window.opens < window.closes)
    return opened(0) && window.opens <= clock && clock < window.closes;
  return (opened(0) && window.opens <= clock) || (opened(1) && clock < window.closes);
}

Seconds horizon_of(const WeeklyWindow& window, Seconds now, const LocalTime& local) {
  Seconds time = now;
  while (time < now + kGoalHorizon && is_open(window, time, local))
    time += kMinute - time % kMinute;
  return std::min(time, now + kGoalHorizon);
}

Seconds due_time(const Goal& deadline, Seconds now, const LocalTime& local) {
  const Seconds today = local.clock_at(now) / kDay * kDay + deadline.value % kDay;
  const Seconds due = local.instant_of(today);
  return due > now ? due : std::max(now + 1, local.instant_of(today + kDay));
}

std::int64_t jobs_needed(const Goal& goal, const Backlog& backlog, Seconds now,
                         const LocalTime& local) {
  if (goal.kind == Goal::Kind::velocity) return goal.value;
  if (goal.kind == Goal::Kind::throughput) return lanes_for_throughput(goal.value, backlog);
  return lanes_for_deadline(due_time(goal, now, local), backlog, now);
}

std::vector<Seconds> starts_for(const std::vector<Goal>& goals, const Backlog& backlog, Seconds now,
                                const LocalTime& local) {
  std::vector<Seconds> earliest;
  for (const Goal& goal : goals) {
    if (backlog.waiting.empty() || !is_open(goal.window, now, local)) continue;
    const Seconds until =
        goal.kind == Goal::Kind::deadline ? kNever : horizon_of(goal.window, now, local);
    const std::vector<Seconds> starts =
        starts_in_lanes(backlog, jobs_needed(goal, backlog, now, local), now, until);
    earliest.resize(std::max(earliest.size(), starts.size()), kNever);
    for (std::size_t job = 0; job < starts.size(); ++job)
      earliest[job] = std::min(earliest[job], starts[job]);
  }
  return earliest;
}

}  // namespace dovetail
