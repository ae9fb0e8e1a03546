#pragma once

#include <chrono>
#include <optional>

#include "host/shared/status.hpp"

// Last: Slurm's macros have everyday names.
#include "host/slurm/handles.hpp"

namespace dovetail::host {

/// What Slurm's own loops hold to start a job.
inline constexpr slurmctld_lock_t kSchedulingLocks{
    .conf = READ_LOCK, .job = WRITE_LOCK, .node = WRITE_LOCK, .part = READ_LOCK, .fed = READ_LOCK};
inline constexpr slurmctld_lock_t kReadingLocks{
    .conf = READ_LOCK, .job = READ_LOCK, .node = READ_LOCK, .part = READ_LOCK};

/// Holds the scheduling locks over a run of small steps, but never for long.
class BatchLock {
 public:
  /// Takes the locks if they are not held. Returns whether it had to.
  bool acquire() {
    if (lock_) return false;
    lock_.emplace(kSchedulingLocks);
    since_ = Clock::now();
    return true;
  }

  /// Between two steps: lets others in if the batch has had its time.
  void yield_if_due() {
    if (!lock_ || Clock::now() - since_ < kLongestBatch) return;
    lock_.reset();
    // A writer that comes straight back would get the locks before the readers that it woke.
    rest(kPause);
  }

  void release() { lock_.reset(); }

 private:
  static constexpr std::chrono::milliseconds kLongestBatch{10};
  static constexpr std::chrono::milliseconds kPause{1};

  std::optional<ControllerLock> lock_;
  Clock::time_point since_;
};

}  // namespace dovetail::host
