#pragma once

#include <chrono>
#include <optional>
#include <thread>

// Last: Slurm's macros have everyday names.
#include "host/slurm/handles.hpp"

namespace dovetail::host {

/// What Slurm's own loops hold to start a job.
inline constexpr slurmctld_lock_t kSchedulingLocks{
    .conf = READ_LOCK, .job = WRITE_LOCK, .node = WRITE_LOCK, .part = READ_LOCK, .fed = READ_LOCK};
inline constexpr slurmctld_lock_t kReadingLocks{
    .conf = READ_LOCK, .job = READ_LOCK, .node = READ_LOCK, .part = READ_LOCK};

/// Holds locks over a run of small steps, but never for long.
class BatchLock {
 public:
  /// For steps that take about a microsecond a job.
  static constexpr std::size_t kJobsInStep = 64;

  explicit BatchLock(slurmctld_lock_t levels = kSchedulingLocks) : levels_(levels) {}

  /// Takes the locks if they are not held. Returns whether it had to.
  bool acquire() {
    if (lock_) return false;
    // After a plan is freed, malloc tidies up for milliseconds at the first request of this size.
    XString(static_cast<char*>(xmalloc(kLargeBlock))).reset();
    lock_.emplace(levels_);
    return true;
  }

  [[nodiscard]] bool has_had_its_time() const {
    return lock_ && lock_->held_for() >= kLongestBatch;
  }

  /// Between two steps: lets others in if the batch has had its time.
  void yield_if_due() {
    if (has_had_its_time()) yield();
  }

  /// The same, but the locks are held afterwards. No record found before may be used then.
  void pause_if_due() {
    yield_if_due();
    acquire();
  }

  /// Before a long step: a pause, unless the batch has hardly begun. Returns as acquire() does.
  bool begin_batch() {
    if (lock_ && lock_->held_for() >= kPause) yield();
    return acquire();
  }

  /// Gives the locks up for a moment. A writer that came straight back would get them before the
  /// readers that it woke.
  void yield() {
    lock_.reset();
    const auto began = std::chrono::steady_clock::now();
    std::this_thread::sleep_for(kPause);
    slept_ += std::chrono::steady_clock::now() - began;
  }
  [[nodiscard]] std::chrono::steady_clock::duration slept() const { return slept_; }

  void release() { lock_.reset(); }

 private:
  static constexpr std::chrono::milliseconds kLongestBatch{5};
  static constexpr std::chrono::milliseconds kPause{1};
  static constexpr std::size_t kLargeBlock = 4096;

  slurmctld_lock_t levels_;
  std::optional<ControllerLock> lock_;
  std::chrono::steady_clock::duration slept_{};
};

}  // namespace dovetail::host
