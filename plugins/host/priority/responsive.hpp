// Policy=responsive in slurmctld. Both functions need the job write lock.
#pragma once

#include <cstdint>

#include "host/priority/conf.hpp"
#include "priority/factors.hpp"

#include "host/release/priority.hpp"

namespace dovetail::host::prio {

// Learns from the jobs that have ended since the last call. It reads the job list, because
// slurmctld reports the end of a job only while it enforces limits.
void learn_run_times(priority::Seconds now);

std::int64_t responsive_points_of(const job_record_t& job, const priority::JobFacts& facts,
                                  const Conf& conf);

}  // namespace dovetail::host::prio
