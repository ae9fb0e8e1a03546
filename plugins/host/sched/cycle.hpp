#pragma once

#include <memory>
#include <optional>

#include "plan/plan.hpp"
#include "plan/policy.hpp"

// Last: Slurm's macros have everyday names.
#include "host/records/verdicts.hpp"
#include "host/release/active_cycle.hpp"
#include "host/sched/forecaster.hpp"
#include "host/sched/launcher.hpp"
#include "host/sched/notices.hpp"
#include "host/sched/protections.hpp"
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
  /// Saves what a later run of the planner will need.
  void save();

 private:
  /// What is done under the locks.
  struct Reading {
    JudgedFacts judged;
    /// With reduce_completing_frag: those of the partitions in which a job is completing.
    NodeSet held_up_nodes;
    /// See keep_promises.
    NodeSet silent_nodes;
    Epoch epoch;
    std::uint64_t unplanned_starts = 0;
    std::uint64_t debug_flags = 0;
    std::string state_folder;
    Clock::time_point began;
  };

  std::optional<Reading> read();
  [[nodiscard]] bool must_wait() const;
  void serve_burst_buffers();
  void conclude(LiveSnapshot& live, Plan plan, const Reading& reading);
  void show();
  void report(const LiveSnapshot& live, const Reading& reading);
  [[nodiscard]] Seconds next_due(std::size_t waiting) const;

  BackfillPolicy policy_;
  Reader reader_;
  Watch watch_;
  ActiveCycle::Watchdog watchdog_;
  FailedStarts failed_starts_;
  std::optional<Protections> protections_;
  Forecaster forecaster_;
  /// The last complete plan, and what the jobs show of it.
  std::shared_ptr<const WholePlan> previous_;
  Notices notices_;
  /// By the wall clock; see add_times.
  Seconds shows_again_ = kNever;
  Epoch previous_epoch_;
  /// By the wall clock.
  Seconds due_ = 0;
  /// How many cycles a job that passed the gate has cut short, since the last complete one.
  int cut_short_ = 0;
  std::optional<Clock::time_point> buffers_loaded_;
};

}  // namespace dovetail::host
