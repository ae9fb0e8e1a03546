// Shows a plan in squeue, sinfo, sdiag and the log.
#pragma once

#include "plan/plan.hpp"

// Last: Slurm's macros have everyday names.
#include "host/records/live_snapshot.hpp"
#include "host/shared/status.hpp"

namespace dovetail::host {

/// Writes start times, planned nodes and reasons into the records of jobs that have not changed
/// since the snapshot. Takes the locks itself.
void publish(const Plan& plan, const LiveSnapshot& live);

/// Takes all that back, for when no plan is kept. Takes the locks itself.
void withdraw();

/// Counts a cycle for sdiag. Takes the locks itself.
void count_cycle(const Plan& plan, const LiveSnapshot& live, Clock::duration duration);

/// One line for each job, for DebugFlags=Backfill.
void log_plan(const Plan& plan, const LiveSnapshot& live);

}  // namespace dovetail::host
