// Asks slurmctld what it thinks of its waiting jobs. On the way it brings their dependencies and
// reasons up to date, so the caller holds the write locks on jobs and nodes.
#pragma once

#include <vector>

#include "host/records/reader.hpp"
#include "host/slurm/locks.hpp"

namespace dovetail::host {

struct JudgedFacts {
  /// With a verdict for each job.
  Facts facts;
  /// The jobs that are neither held nor dependent. Some may have no choice, such as those over a
  /// limit.
  std::vector<JobId> waiting = {};
};

/// The lock is held before and after, but many jobs are read with pauses. Each job is as it was at
/// one moment, and one that came in a pause is missing.
JudgedFacts read_with_verdicts(Reader& reader, BatchLock& lock);

/// All that runs, and as the last job this one, with the one choice that its record points at.
/// Licences and limits are left to Slurm.
Facts read_around(Reader& reader, job_record_t& job);

/// Whether Slurm's loops would try the job now, as far as its state and its reason tell.
bool looks_eligible(const job_record_t& job);

/// Its victims are still within the time that Slurm gives them to leave.
bool has_just_preempted(const job_record_t& job, Seconds now);

/// For --begin, its reservation or its array's throttle.
bool waits_for_a_known_time(const job_record_t& job);

}  // namespace dovetail::host
