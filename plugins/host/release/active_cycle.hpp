#pragma once

#include <pthread.h>

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <thread>

// Last: Slurm's macros have everyday names.
#include "host/slurm/slurm_headers.hpp"

// Only later releases have the condition, on which a stop or a reconfiguration waits for the cycle.
extern "C" {
// NOLINTBEGIN(readability-redundant-declaration)
extern pthread_mutex_t check_bf_running_lock __attribute__((weak));
extern pthread_cond_t check_bf_running_cond __attribute__((weak));
// NOLINTEND(readability-redundant-declaration)
}

namespace dovetail::host {

/// Tells slurmctld, and so sdiag, that a cycle runs. Slurm purges no old jobs meanwhile, but does
/// in the rest that follows. None of slurmctld's locks may be held when this comes or goes.
class ActiveCycle {
 public:
  ActiveCycle() { set(1); }
  ActiveCycle(const ActiveCycle&) = delete;
  ActiveCycle& operator=(const ActiveCycle&) = delete;
  ~ActiveCycle() { set(0); }

  /// While it lives, a cycle that hangs holds up a stop or a reconfiguration for seconds only.
  class Watchdog {
   public:
    Watchdog() {
      if (&check_bf_running_cond != nullptr) thread_ = std::jthread(watch);
    }

   private:
    static void watch(const std::stop_token& stop) {
      constexpr int kPatience = 5;
      pthread_setname_np(pthread_self(), "dovetail-watch");
      std::mutex mutex;
      std::condition_variable_any stopped;
      std::unique_lock lock(mutex);
      for (int seconds = 0; !stop.stop_requested();) {
        stopped.wait_for(lock, stop, std::chrono::seconds(1), [] { return false; });
        seconds = slurmctld_config.shutdown_time != 0 ? seconds + 1 : 0;
        if (seconds >= kPatience) set(0);
      }
    }

    std::jthread thread_;
  };

 private:
  static void set(std::uint32_t active) {
    pthread_mutex_lock(&check_bf_running_lock);
    slurmctld_diag_stats.bf_active = active;
    if (&check_bf_running_cond != nullptr) pthread_cond_broadcast(&check_bf_running_cond);
    pthread_mutex_unlock(&check_bf_running_lock);
  }
};

}  // namespace dovetail::host
