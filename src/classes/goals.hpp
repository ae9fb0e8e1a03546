// A goal comes down to a number of jobs that run side by side, and so to a start for each job.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "model/local_time.hpp"
#include "model/service_class.hpp"
#include "model/time.hpp"

namespace dovetail {

/// How far ahead a velocity or a throughput books, and is judged.
inline constexpr Seconds kGoalHorizon = kHour;
/// Of a class's waiting jobs and tasks, a goal books no more than these.
inline constexpr std::size_t kMaxGoalJobs = 10'000;

/// The work of one class.
struct Backlog {
  std::vector<Interval> running;
  /// The time limits of its first waiting jobs and tasks that could start, in the queue's order.
  std::vector<Seconds> waiting;
  /// The sum of those limits, and of any past kMaxGoalJobs.
  Seconds work_waiting = 0;
};

bool is_open(const WeeklyWindow& window, Seconds time, const LocalTime& local);
/// When the window is first closed, but no later than kGoalHorizon from now.
Seconds horizon_of(const WeeklyWindow& window, Seconds now, const LocalTime& local);
/// When the clock next shows a deadline's time.
Seconds due_time(const Goal& deadline, Seconds now, const LocalTime& local);

/// The fewest jobs at a time that meet the goal.
std::int64_t jobs_needed(const Goal& goal, const Backlog& backlog, Seconds now,
                         const LocalTime& local);

/// When the first of the waiting jobs must start to meet all the goals, in ascending order.
std::vector<Seconds> starts_for(const std::vector<Goal>& goals, const Backlog& backlog, Seconds now,
                                const LocalTime& local);

}  // namespace dovetail
