#include "host/shared/status.hpp"

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <utility>

#include "host/release/release.hpp"
#include "host/shared/wake.hpp"
#include "host/slurm/boundary.hpp"

namespace dovetail::host {
namespace {

/// Far longer than the planner takes for any one job.
constexpr std::chrono::seconds kStaleAfter{30};

struct Status {
  std::mutex mutex;
  std::condition_variable changed;
  bool woken = false;
  std::atomic<bool> stop = false;
  std::atomic<bool> gate_locked = false;
  PlannerState state = PlannerState::off;
  std::atomic<Clock::time_point> alive_at;
  bool reported_open = false;
  std::shared_ptr<const PlanSummary> summary = std::make_shared<PlanSummary>();
};

/// Never destroyed: slurmctld may exit while its threads still run.
Status& status() {
  static auto* instance = new Status;
  return *instance;
}

}  // namespace

void wake_planner() noexcept {
  guarded("waking the planner", [] {
    const std::scoped_lock lock(status().mutex);
    if (!std::exchange(status().woken, true)) status().changed.notify_all();
  });
}

void publish_summary(PlanSummary summary) {
  std::shared_ptr<const PlanSummary> fresh = std::make_shared<PlanSummary>(std::move(summary));
  const std::scoped_lock lock(status().mutex);
  status().summary.swap(fresh);
}

std::shared_ptr<const PlanSummary> published_summary() {
  const std::scoped_lock lock(status().mutex);
  return status().summary;
}

void set_planner_state(PlannerState state) {
  const std::scoped_lock lock(status().mutex);
  if (status().state == PlannerState::off) note_alive(Clock::now());
  status().state = state;
}

void note_alive(Clock::time_point moment) { status().alive_at = moment; }

bool plan_is_in_force() {
  Status& shared = status();
  const std::scoped_lock lock(shared.mutex);
  if (shared.state == PlannerState::off) return false;
  const bool failing = shared.state == PlannerState::failing;
  const bool open = failing || Clock::now() - shared.alive_at.load() > kStaleAfter;
  if (std::exchange(shared.reported_open, open) == open) return !open;
  if (!open) {
    log_info("the planner is back; the gate is closed again");
  } else if (failing) {
    log_error("the planner is failing; the gate is open, and Slurm's own loop starts jobs");
  } else {
    log_error("the plan is stale; the gate is open, and Slurm's own loop starts jobs");
  }
  return !open;
}

void set_gate_locked(bool locked) { status().gate_locked = locked; }

bool gate_is_locked() { return status().gate_locked; }

bool await_wake(Clock::duration longest) {
  std::unique_lock lock(status().mutex);
  status().changed.wait_for(lock, longest, [] { return status().woken || status().stop; });
  return std::exchange(status().woken, false);
}

void rest(Clock::duration time) {
  std::unique_lock lock(status().mutex);
  status().changed.wait_for(lock, time, [] { return status().stop.load(); });
}

void request_stop(bool stop) {
  const std::scoped_lock lock(status().mutex);
  status().stop = stop;
  status().changed.notify_all();
}

bool stop_requested() { return status().stop; }

bool is_stopping() { return stop_requested() || !controller_is_up(); }

}  // namespace dovetail::host
