// Borrowers that must give capacity back to its owner: at once, or after their ReclaimGrace.
//
// Slurm's own grace time is not used, as it ends in the job's PreemptMode, which may cancel it.
#pragma once

#include "model/snapshot.hpp"

// Last: Slurm's macros have everyday names.
#include "host/slurm/slurm_headers.hpp"

namespace dovetail::host {

/// These three need the job write lock. A borrower that has been warned keeps its first grace.
void recall(job_record_t& borrower, const job_record_t& owner, Seconds grace);
void requeue_after_grace();
/// A job that the warning has ended has not finished its work, so Slurm is to requeue it.
void note_end_of_run(job_record_t& job) noexcept;

/// Shows the warned jobs as leaving. Returns when the first grace ends, or kNever.
Seconds show_graces(Snapshot& snapshot);

}  // namespace dovetail::host
