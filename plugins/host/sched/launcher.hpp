#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "plan/policy.hpp"
#include "plan/starter.hpp"

// Last: Slurm's macros have everyday names.
#include "host/sched/failed_starts.hpp"
#include "host/sched/ousting.hpp"
#include "host/sched/start_ranks.hpp"
#include "host/shared/planned_start.hpp"
#include "host/shared/status.hpp"
#include "host/slurm/locks.hpp"

namespace dovetail::host {

/// What must stay as it was for a snapshot's node numbers and settings to hold.
struct Epoch {
  time_t configuration = 0;
  int nodes = 0;
  std::uint64_t reconfigurations = 0;

  /// Needs the locks.
  static Epoch current();
  static void advance();
  bool operator==(const Epoch&) const = default;
};

/// Starts the jobs that the planner finds room for, through slurmctld's own path. The snapshot is
/// old by then, so each job and its nodes are checked again.
class Launcher final : public Starter {
 public:
  /// `epoch` and `unplanned_starts` are from under the locks of the snapshot.
  Launcher(const LiveSnapshot& live, const BackfillPolicy& policy, Reader& reader,
           FailedStarts& failed_starts, Epoch epoch, std::uint64_t unplanned_starts);

  Outcome start(std::span<const Proposal> proposals) override;
  bool carry_on() override;
  /// Gives the locks back.
  void finish() { lock_.release(); }

  /// Whether something happened that no fact would show.
  [[nodiscard]] bool wants_another_cycle() const { return wants_another_cycle_; }
  /// Whether a job that passed the gate has taken room that the plan believed to be free.
  [[nodiscard]] bool was_overtaken() const { return was_overtaken_; }
  [[nodiscard]] Clock::duration time_starting() const { return time_starting_; }
  [[nodiscard]] Clock::duration slept() const { return lock_.slept(); }

 private:
  struct Attempt {
    int result = SLURM_ERROR;
    Placed placed = Placed::no;
  };

  /// Since it has last had enough.
  struct Turn {
    /// A job that has preempted counts too.
    std::size_t starts = 0;
    Clock::duration time{};
  };

  Outcome start_locked(std::span<const Proposal> proposals);
  Outcome start_all(std::span<const Proposal> proposals);
  std::optional<Outcome::Kind> obstacle(const Proposal& proposal);
  std::optional<Outcome::Kind> rehearse(std::span<const Proposal> proposals);
  std::optional<Outcome::Kind> reclaim(std::span<const Proposal> proposals);
  Attempt attempt(job_record_t& job, const Proposal& proposal, bool rehearsal);
  Outcome::Kind after_failure(job_record_t& job, const Proposal& proposal, Attempt attempt);
  void note_failed_start(job_record_t& job, const Proposal& proposal);
  [[nodiscard]] const Component& entry_of(const Proposal& proposal) const {
    return live_.snapshot.component_of(proposal);
  }
  [[nodiscard]] job_record_t& record_of(const Proposal& proposal) const {
    return *find_job_record(entry_of(proposal).id);
  }

  /// Equal for jobs that Slurm's limits treat alike.
  using LimitKey =
      std::tuple<std::uint32_t, std::uint32_t, std::uint32_t, Seconds, std::string, Counts>;
  [[nodiscard]] LimitKey limit_key(const Proposal& proposal) const;

  const LiveSnapshot& live_;
  const BackfillPolicy& policy_;
  Reader& reader_;
  FailedStarts& failed_starts_;
  Epoch epoch_;
  std::uint64_t unplanned_starts_;
  BatchLock lock_;
  StartRanks ranks_{live_.snapshot};
  /// Kinds of job that Slurm's limits have refused in this cycle, and their reason.
  std::map<LimitKey, std::uint32_t> over_limit_;
  /// What is left to do of the present start.
  std::vector<Ousting> oustings_;
  bool wants_another_cycle_ = false;
  bool was_overtaken_ = false;
  Turn turn_;
  Clock::duration time_starting_{};
};

/// Whether max_rpc_cnt asks the scheduler to stand back.
bool too_many_rpcs(const BackfillPolicy& policy);

}  // namespace dovetail::host
