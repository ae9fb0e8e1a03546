#pragma once

#include <optional>

#include "plan/plan.hpp"
#include "plan/policy.hpp"

// Last: Slurm's macros have everyday names.
#include "host/sched/launcher.hpp"
#include "host/sched/watch.hpp"

namespace dovetail::host {

/// Snapshot, plan and commit, and what one cycle leaves to the next.
class Cycle {
 public:
  /// Reads slurm.conf's options and dovetail.conf. Takes the locks. With `reports`, it logs the
  /// options that have no effect.
  void configure(bool reports);
  [[nodiscard]] bool enabled() const { return policy_.enabled; }

  /// Sleeps a little, and tells whether a cycle is due.
  bool is_due();
  /// Returns how long to rest before the next.
  Clock::duration run();

 private:
  /// What is done under the locks.
  struct Reading {
    Facts facts;
    /// The jobs that are neither held nor dependent.
    std::vector<JobId> waiting;
    /// With reduce_completing_frag: those of the partitions in which a job is completing.
    NodeSet held_up_nodes;
    Epoch epoch;
    std::uint64_t unplanned_starts = 0;
    std::uint64_t debug_flags = 0;
    std::string state_folder;
    Clock::time_point began;
    Clock::duration locked{};
  };

  std::optional<Reading> read();
  [[nodiscard]] bool must_wait() const;
  void serve_burst_buffers();
  void report(const Plan& plan, const LiveSnapshot& live, const Reading& reading);
  [[nodiscard]] Seconds next_due(const Plan& plan, const LiveSnapshot& live,
                                 std::size_t waiting) const;

  BackfillPolicy policy_;
  Reader reader_;
  Watch watch_;
  FailedStarts failed_starts_;
  std::optional<Plan> previous_;
  Epoch previous_epoch_;
  /// By the wall clock.
  Seconds due_ = 0;
  /// How many cycles a job that passed the gate has cut short, since the last complete one.
  int cut_short_ = 0;
  std::optional<Clock::time_point> buffers_loaded_;
};

}  // namespace dovetail::host
