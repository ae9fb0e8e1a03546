#include "host/slurm/handles.hpp"

#include <atomic>

namespace dovetail::host {
namespace {

std::atomic<std::chrono::steady_clock::duration> longest_hold{};

}  // namespace

ControllerLock::ControllerLock(slurmctld_lock_t levels) : levels_(levels) {
  lock_slurmctld(levels_);
  since_ = std::chrono::steady_clock::now();
}

ControllerLock::~ControllerLock() {
  const auto held = held_for();
  unlock_slurmctld(levels_);
  auto longest = longest_hold.load();
  while (held > longest && !longest_hold.compare_exchange_weak(longest, held)) {
  }
}

std::chrono::steady_clock::duration ControllerLock::held_for() const {
  return std::chrono::steady_clock::now() - since_;
}

std::chrono::steady_clock::duration ControllerLock::take_longest_hold() {
  return longest_hold.exchange({});
}

}  // namespace dovetail::host
