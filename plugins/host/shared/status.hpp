// What the planner's thread shares with the rest of slurmctld. All of it is thread-safe.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "plan/recent_plans.hpp"

namespace dovetail::host {

using Clock = std::chrono::steady_clock;

enum class Standing : std::uint8_t { unseen, planned, passed_over };

/// What the last plan made of each waiting job.
struct PlanSummary {
  std::unordered_map<JobId, Standing> by_job;
  /// By node: when the first slot on it begins, or kNever.
  std::vector<Seconds> booked_from;
  /// By the name of a licence or a limit: the most that waiting jobs have booked of it at any time.
  std::unordered_map<std::string, std::int64_t> booked_of_pools;
  std::set<JobId> overdue = {};
  /// Null until there is one.
  std::shared_ptr<const WholePlan> whole = nullptr;

  [[nodiscard]] Standing of(JobId job) const {
    const auto found = by_job.find(job);
    return found == by_job.end() ? Standing::unseen : found->second;
  }
};

void publish_summary(PlanSummary summary);
/// Never null.
std::shared_ptr<const PlanSummary> published_summary();

enum class PlannerState : std::uint8_t { off, working, failing };

void set_planner_state(PlannerState state);
/// The planner is making progress, or rests until this moment. Cheap enough for every job.
void note_alive(Clock::time_point moment);
/// False if there is no planner, if it is failing, or if it has been silent for too long: the gate
/// is then open. Logs each change.
bool plan_is_in_force();

/// While a plan is in force and the gate is locked, not even srun and salloc pass it.
void set_gate_locked(bool locked);
bool gate_is_locked();

/// Sleeps until wake_planner() or request_stop(), for at most so long. Returns whether it was
/// woken.
bool await_wake(Clock::duration longest);
/// Sleeps until request_stop(), for at most so long.
void rest(Clock::duration time);
void request_stop(bool stop);
bool stop_requested();
/// The same, or slurmctld is going down. From then on the planner keeps off the locks: Slurm skips
/// its last save if one is held.
bool is_stopping();

}  // namespace dovetail::host
