// Coschedule=yes. Slurm adds a job's supplemental variables to a batch script's environment, and
// sends them to srun and salloc, so nothing of ours has to run on the nodes.
#pragma once

#include "host/slurm/slurm_headers.hpp"

namespace dovetail::host {

/// Call it under the job write lock, when the job has its cores and is not launched yet.
void set_yield_switches(job_record_t& job);

}  // namespace dovetail::host
