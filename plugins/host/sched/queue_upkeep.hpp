#pragma once

#include <cstdint>

// Last: Slurm's macros have everyday names.
#include "host/shared/status.hpp"
#include "host/slurm/locks.hpp"

namespace dovetail::host {

/// As Slurm builds its queue, it splits tasks off some arrays, tidies reasons and notes them for
/// accounting. That takes one long hold of the locks, so it is left to Slurm's own loop, unless
/// tasks wait to be split off or that loop is too rare.
class QueueUpkeep {
 public:
  /// The lock is held before and after.
  void run_if_due(BatchLock& lock);

 private:
  /// A hash of the arrays that Slurm splits, from before it last did.
  std::uint64_t arrays_ = 0;
  Clock::time_point last_run_;
};

}  // namespace dovetail::host
