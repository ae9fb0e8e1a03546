#pragma once

#include <span>
#include <vector>

#include "host/records/live_snapshot.hpp"

namespace dovetail::host {

/// Positions in Snapshot::running of the jobs in one of Slurm's lists of preemptable jobs.
std::vector<std::uint32_t> victim_positions(list_t* preemptable, const Snapshot& snapshot);

/// Tells each entry of the queue whom it may preempt, and ranks it behind those who may preempt it.
void read_preemption(LiveSnapshot& live);

}  // namespace dovetail::host
