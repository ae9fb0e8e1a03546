// Shows a plan in squeue, sinfo, sdiag and the log.
#pragma once

#include <memory>
#include <span>

#include "model/snapshot.hpp"
#include "plan/plan.hpp"

// Last: Slurm's macros have everyday names.
#include "host/sched/notices.hpp"
#include "host/shared/status.hpp"

namespace dovetail::host {

/// Tells the select plugin. `waiting` are the jobs that were neither held nor dependent.
void publish(std::shared_ptr<const WholePlan> whole, const Facts& facts,
             std::span<const JobId> waiting);

/// Writes start times, planned nodes and reasons into the records. Takes the locks itself.
void show_plan(const Notices& notices);

/// Takes all that back, for when no plan is kept. Takes the locks itself.
void withdraw();

/// Counts a cycle for sdiag. Takes the locks itself.
void count_cycle(const Plan& plan, const Snapshot& snapshot, Clock::duration duration);

/// One line for each job, for DebugFlags=Backfill.
void log_plan(const Plan& plan, const Snapshot& snapshot);

}  // namespace dovetail::host
