// The planner's victims, as slurmctld and the ledger want them.
#pragma once

#include <span>
#include <vector>

#include "model/job.hpp"
// Last: Slurm's macros have everyday names.
#include "host/release/release.hpp"

namespace dovetail::host {

/// Those of Slurm's preemptable jobs that we chose, or null.
OwnedList chosen_victims(list_t* preemptable, std::span<const JobId> victims);

/// Whether the victims are too many to try out, and the job needs nothing of them that only the
/// ledger knows. It would test the job again after each of them, in up to three rounds.
bool victims_go_untried(const JobTest& test, std::span<const JobId> victims, bool has_whole_nodes);

/// Answers that all of the test's preemptable jobs have to go first. False if none of them would
/// leave, as slurmctld then starts the job at once.
bool preempt_all(const JobTest& test);

/// Leaves one of the victims that would be ended in the test's answer, and returns the others.
std::vector<JobId> hold_back_victims(const JobTest& test);

}  // namespace dovetail::host
