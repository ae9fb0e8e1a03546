#pragma once

#include <memory>
#include <optional>

#include "plan/planner.hpp"
#include "plan/recent_plans.hpp"

// Last: Slurm's macros have everyday names.
#include "host/records/verdicts.hpp"
#include "host/release/active_cycle.hpp"
#include "host/sched/forecaster.hpp"
#include "host/sched/launcher.hpp"
#include "host/sched/notices.hpp"
#include "host/sched/protections.hpp"
#include "host/sched/queue_upkeep.hpp"
#include "host/sched/watch.hpp"

namespace dovetail::host {

/// Snapshot, plan and commit, and what one cycle leaves to the next.
class Cycle {
 public:
  /// Reads slurm.conf's options and dovetail.conf. Takes the locks. With `reports`, it logs the
  /// options that have no effect.
  void configure(bool reports);
  [[nodiscard]] bool enabled() const { return policy_.enabled; }

  /// Tells whether a cycle is due. It sleeps a little, unless a plan is still to be finished.
  bool is_due();
  /// Makes the starts, and plans on for a while. Returns how long to rest before the next cycle.
  Clock::duration run();
  /// Goes on for a moment with the plan that is still to be finished, if there is one.
  void plan_on();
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
    Clock::duration slept{};
  };

  /// A plan in the making, with all that it points into.
  struct Draft {
    Reading reading;
    LiveSnapshot live;
    RecentPlans::Latest previous;
    std::optional<Planner> planner;
    /// By the wall clock: the next cycle is due then at the latest.
    Seconds due = kNever;
    /// Without the time that later cycles took meanwhile.
    Clock::duration worked{};
    /// Of that, between two holds of the locks. sdiag leaves it out, as it does for stock Slurm.
    Clock::duration slept{};

    Draft(Reading read, std::shared_ptr<const Settings> site);
  };

  void forget_plans();
  std::optional<Reading> read();
  std::unique_ptr<Draft> draft_from(Reading reading);
  /// Returns how long the starts took.
  Clock::duration make_starts(Draft& draft);
  void plan_far_end(Clock::duration longest);
  [[nodiscard]] bool must_wait() const;
  void serve_burst_buffers();
  void conclude(Draft& draft);
  void show();
  void report(const Draft& draft);
  [[nodiscard]] Seconds next_due(std::size_t waiting) const;

  BackfillPolicy policy_;
  Reader reader_;
  Watch watch_;
  QueueUpkeep upkeep_;
  ActiveCycle::Watchdog watchdog_;
  FailedStarts failed_starts_;
  std::optional<Protections> protections_;
  Forecaster forecaster_;
  RecentPlans plans_;
  /// The plan that has made its starts and is still to be finished, or null. Later cycles make only
  /// their starts meanwhile, or a queue that keeps changing would never have a whole plan.
  std::unique_ptr<Draft> unfinished_;
  /// What the jobs show of the last whole plan.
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
