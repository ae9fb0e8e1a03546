// Policy=responsive in slurmctld.
#pragma once

#include <cstdint>

#include "host/priority/conf.hpp"
#include "priority/factors.hpp"

#include "host/release/priority.hpp"

namespace dovetail::host::prio {

std::int64_t responsive_points_of(const job_record_t& job, const priority::JobFacts& facts,
                                  const Conf& conf);

}  // namespace dovetail::host::prio
