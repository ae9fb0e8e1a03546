// Which cores of a node are free. All of it runs under the job write lock.
#pragma once

#include <span>
#include <vector>

#include "model/job.hpp"

// Last: Slurm's macros have everyday names.
#include "host/release/release.hpp"

namespace dovetail::host {

void note_allocation(const job_record_t& job);
/// The node table or the jobs' nodes have changed.
void forget_allocations();

/// The cores that are neither specialised, nor reserved, nor held by a job other than the victims.
std::vector<std::int32_t> free_cores(NodeIndex node, const ReservedCores* reserved,
                                     std::span<const JobId> victims);

}  // namespace dovetail::host
