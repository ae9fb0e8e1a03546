// Keeps the usage in Slurm's associations and QOS, which fair share and the limits on time rest on.
// All of this needs the job write lock, and the association and QOS write locks.
#pragma once

#include <span>

#include "host/priority/conf.hpp"
#include "priority/meter.hpp"

#include "host/slurm/slurm_headers.hpp"

namespace dovetail::host::prio {

// Decays all usage, charges every job for its time since the last pass, and counts anew how long
// the running jobs may still run.
void charge_all(std::span<job_record_t* const> all_jobs, priority::Meter& meter, const Conf& conf,
                priority::Seconds now);

// Charges a job that ends or changes its size, and gives back the time that it did not use.
void settle(job_record_t& job, priority::Meter& meter, const Conf& conf, priority::Seconds now);

void reset_usage();

}  // namespace dovetail::host::prio
