// How the sched plugin tells the select plugin where a job is to start. The job write lock guards
// it.
#pragma once

#include <cstdint>
#include <exception>
#include <vector>

#include "plan/starter.hpp"
// Last: Slurm's macros have everyday names.
#include "host/records/live_snapshot.hpp"

namespace dovetail::host {

enum class Placed : std::uint8_t {
  no,
  as_planned,
  /// The ledger chose the shares.
  by_ledger,
};

/// The planner's own start of a job, for as long as this thread is inside slurmctld's select_nodes.
class PlannedStart {
 public:
  /// A rehearsal goes through all of the placing, and then refuses the job.
  PlannedStart(const job_record_t& job, const Proposal& proposal, const LiveSnapshot& live,
               bool rehearsal);
  ~PlannedStart();
  PlannedStart(const PlannedStart&) = delete;
  PlannedStart& operator=(const PlannedStart&) = delete;

  /// This thread's, or null.
  static PlannedStart* current();

  const job_record_t& job;
  const Proposal& proposal;
  const LiveSnapshot& live;
  const bool rehearsal;

  // The select plugin's answer.
  Placed placed = Placed::no;
  /// The victims that slurmctld was not given, as it would end them all in one hold of the locks.
  std::vector<JobId> further_victims;
  /// What the placing threw, which could not pass through Slurm's frames.
  std::exception_ptr failure;
};

std::vector<JobId> victim_ids(const Proposal& proposal, const Snapshot& snapshot);

/// Whether our select plugin is the one in use.
bool select_is_ours();
void set_select_is_ours(bool ours);

/// How many jobs have started without the planner.
std::uint64_t unplanned_starts();
void count_unplanned_start();

}  // namespace dovetail::host
