// Asks slurmctld what it thinks of its waiting jobs. On the way it brings their dependencies and
// reasons up to date, so the caller holds the write locks on jobs and nodes.
#pragma once

#include <vector>

#include "host/records/reader.hpp"

namespace dovetail::host {

/// All facts, with a verdict for each job. `waiting` gets the jobs that are neither held nor
/// dependent, some of which may have no choice, such as those over a limit.
Facts read_with_verdicts(Reader& reader, std::vector<JobId>& waiting);

/// All that runs, and as the last job this one, with the one choice that its record points at.
/// Licences and limits are left to Slurm.
Facts read_around(Reader& reader, job_record_t& job);

/// Whether Slurm's loops would try the job now, as far as its state and its reason tell.
bool looks_eligible(const job_record_t& job);

/// For --begin, its reservation or its array's throttle.
bool waits_for_a_known_time(const job_record_t& job);

}  // namespace dovetail::host
