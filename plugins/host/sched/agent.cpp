#include "host/sched/agent.hpp"

#include <malloc.h>
#include <pthread.h>

#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <utility>

#include "host/sched/cycle.hpp"
#include "host/sched/publish.hpp"
#include "host/shared/wake.hpp"
#include "host/slurm/boundary.hpp"

namespace dovetail::host {
namespace {

using std::chrono::milliseconds;

constexpr milliseconds kWhileStarting{20};
constexpr milliseconds kWhileOff{1000};
constexpr milliseconds kAfterFailure{2000};
/// A cycle looks for a stop between any two jobs, so one that takes this long hangs.
constexpr std::chrono::seconds kLongestStop{10};

std::atomic<bool> configuration_changed = true;

struct Agent {
  std::mutex mutex;
  std::thread thread;
  /// False once the thread has seen a stop, and needs the mutex no more.
  bool running = false;
  std::condition_variable stopped;
};

/// Never destroyed: destroying a running thread's handle at exit would abort slurmctld.
Agent& agent() {
  static auto* instance = new Agent;
  return *instance;
}

/// A failure that repeats itself is logged at once, and then every ten minutes.
class FailureLog {
 public:
  void note(const char* cause) noexcept {
    constexpr std::chrono::minutes kQuiet{10};
    const std::size_t kind = std::hash<std::string_view>()(cause);
    if (kind == kind_ && Clock::now() - logged_at_ < kQuiet) return;
    kind_ = kind;
    logged_at_ = Clock::now();
    log_failure("a planning cycle", cause);
  }
  void clear() { kind_.reset(); }

 private:
  std::optional<std::size_t> kind_;
  Clock::time_point logged_at_;
};

/// The C library keeps the peak of each of its arenas, and a plan of a deep queue is such a peak.
/// So pages that are free go back to the system now and then.
class HeapTrimmer {
 public:
  void trim_if_due() {
    constexpr std::chrono::seconds kInterval{30};
    if (Clock::now() - trimmed_at_ < kInterval) return;
    malloc_trim(0);
    trimmed_at_ = Clock::now();
  }

 private:
  Clock::time_point trimmed_at_ = Clock::now();
};

void take_turn(Cycle& cycle, bool is_new) {
  const bool changed = configuration_changed.exchange(false);
  if (changed || is_new) {
    cycle.configure(changed);
    if (!cycle.enabled()) {
      set_planner_state(PlannerState::off);
      withdraw();
    }
  }
  if (!cycle.enabled()) {
    await_wake(kWhileOff);
    rest(kWhileStarting);
    return;
  }
  const bool due = cycle.is_due();
  if (configuration_changed || stop_requested()) return;
  if (!due) cycle.plan_on();
  const Clock::duration pause = due ? cycle.run() : Clock::duration{};
  note_alive(Clock::now() + pause);
  set_planner_state(PlannerState::working);
  if (!due) return;
  plan_is_in_force();
  rest(pause);
}

/// Opens the gate, and has Slurm's own loop take over until a cycle succeeds.
void stand_back() {
  set_planner_state(PlannerState::failing);
  plan_is_in_force();
  queue_job_scheduler();
  rest(kAfterFailure);
}

/// Whoever waits for the stop must also wait for the last save, and for the forecast's thread.
bool keeps_running(std::unique_ptr<Cycle>& cycle) {
  if (stop_requested() && cycle)
    guarded("saving the planner's state", [&] { std::exchange(cycle, nullptr)->save(); });
  const std::scoped_lock lock(agent().mutex);
  agent().running = !stop_requested() || cycle;
  agent().stopped.notify_all();
  return agent().running;
}

void work() {
  pthread_setname_np(pthread_self(), "dovetail-plan");
  std::unique_ptr<Cycle> cycle;
  FailureLog failures;
  HeapTrimmer heap;
  while (keeps_running(cycle)) {
    // Slurm loads us before its state, its federation and its other plugins.
    if (!controller_is_up()) {
      rest(kWhileStarting);
      continue;
    }
    try {
      const bool is_new = !cycle;
      if (is_new) cycle = std::make_unique<Cycle>();
      take_turn(*cycle, is_new);
      failures.clear();
      heap.trim_if_due();
      continue;
    } catch (const std::exception& failure) {
      failures.note(failure.what());
    } catch (...) {
      failures.note("unknown exception");
    }
    cycle.reset();
    guarded("opening the gate", stand_back);
  }
}

}  // namespace

bool start_planner(const char* plugin_type) noexcept {
  return guarded("starting the planner", [&] {
    const std::scoped_lock lock(agent().mutex);
    if (agent().running && !stop_requested()) return;
    request_stop(false);
    reconfigure_planner();
    publish_summary({});
    // A thread that was left behind, and has yet to see its stop, goes on as the planner.
    if (!agent().running) {
      if (agent().thread.joinable()) agent().thread.join();
      agent().thread = std::thread([] { guarded("the planner", work); });
      agent().running = true;
    }
    set_planner_state(PlannerState::working);
    log_info(std::string(plugin_type) + " is Dovetail " DOVETAIL_VERSION ", and plans the queue");
  });
}

void stop_planner() noexcept {
  guarded("stopping the planner", [] {
    std::unique_lock lock(agent().mutex);
    if (!agent().running || stop_requested()) return;
    request_stop(true);
    // Waiting for ever would keep slurmctld from exiting, and from 24.11 on from reconfiguring.
    if (agent().stopped.wait_for(lock, kLongestStop, [] { return !agent().running; })) {
      agent().thread.join();
    } else {
      log_error("the planner does not stop, and is left behind");
    }
    set_planner_state(PlannerState::off);
  });
}

void reconfigure_planner() noexcept {
  Epoch::advance();
  configuration_changed = true;
  wake_planner();
}

}  // namespace dovetail::host
