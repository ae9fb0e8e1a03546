#pragma once

#include <pthread.h>

#include <cstdint>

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

 private:
  static void set(std::uint32_t active) {
    pthread_mutex_lock(&check_bf_running_lock);
    slurmctld_diag_stats.bf_active = active;
    if (&check_bf_running_cond != nullptr) pthread_cond_broadcast(&check_bf_running_cond);
    pthread_mutex_unlock(&check_bf_running_lock);
  }
};

}  // namespace dovetail::host
