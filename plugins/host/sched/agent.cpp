#include "host/sched/agent.hpp"

#include <pthread.h>

#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <thread>

#include "host/boundary.hpp"
#include "host/sched/cycle.hpp"
#include "host/sched/publish.hpp"
#include "host/wake.hpp"

namespace dovetail::host {
namespace {

using std::chrono::milliseconds;

constexpr milliseconds kWhileStarting{20};
constexpr milliseconds kWhileOff{1000};
constexpr milliseconds kAfterFailure{2000};

std::atomic<bool> configuration_changed = true;

struct Agent {
  std::mutex mutex;
  std::thread thread;
};

/// Never destroyed: destroying a running thread's handle at exit would abort slurmctld.
Agent& agent() {
  static auto* instance = new Agent;
  return *instance;
}

void take_turn(Cycle& cycle) {
  if (configuration_changed.exchange(false)) {
    cycle.configure();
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
  const Clock::duration pause = due ? cycle.run() : Clock::duration{};
  note_caught_up(Clock::now());
  set_planner_state(PlannerState::working);
  if (!due) return;
  plan_is_in_force();
  rest(pause);
}

/// Opens the gate, and has Slurm's own loop take over until a cycle succeeds.
void stand_back() {
  set_planner_state(PlannerState::failing);
  plan_is_in_force();
  configuration_changed = true;
  queue_job_scheduler();
  rest(kAfterFailure);
}

void work() {
  pthread_setname_np(pthread_self(), "dovetail-plan");
  // Slurm loads us before its state, its federation and its other plugins.
  while (!stop_requested() && !controller_is_up()) rest(kWhileStarting);
  std::unique_ptr<Cycle> cycle;
  while (!stop_requested()) {
    const bool succeeded = guarded("a planning cycle", [&] {
      if (!cycle) cycle = std::make_unique<Cycle>();
      take_turn(*cycle);
    });
    if (succeeded) continue;
    cycle.reset();
    guarded("opening the gate", stand_back);
  }
}

}  // namespace

bool start_planner(const char* plugin_type) noexcept {
  return guarded("starting the planner", [&] {
    const std::scoped_lock lock(agent().mutex);
    if (agent().thread.joinable()) return;
    request_stop(false);
    configuration_changed = true;
    publish_verdicts({});
    agent().thread = std::thread([] { guarded("the planner", work); });
    set_planner_state(PlannerState::working);
    log_info(std::string(plugin_type) + " is Dovetail " DOVETAIL_VERSION ", and plans the queue");
  });
}

void stop_planner() noexcept {
  guarded("stopping the planner", [] {
    const std::scoped_lock lock(agent().mutex);
    if (!agent().thread.joinable()) return;
    request_stop(true);
    agent().thread.join();
    set_planner_state(PlannerState::off);
  });
}

void reconfigure_planner() noexcept {
  Epoch::advance();
  configuration_changed = true;
  wake_planner();
}

}  // namespace dovetail::host
