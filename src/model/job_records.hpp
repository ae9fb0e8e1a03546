// What the controller and the dovetail command must read alike from their records of jobs.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string_view>

#include "model/device_catalog.hpp"
#include "model/time.hpp"

namespace dovetail {

/// How long a job waits for nodes before it preempts: enough for a node that is completing.
inline constexpr Seconds kPreemptorPatience = 5;

/// Rank::preempted_by of each QOS that has waiting jobs, from those that each one may preempt.
std::map<std::uint32_t, std::uint32_t> preemption_depths(
    const std::map<std::uint32_t, std::set<std::uint32_t>>& preempts);

/// Whether the plan models the limit that Slurm names as a job's reason, and so knows when it
/// lifts.
bool is_planned_limit(std::string_view reason);

/// Adds devices to what a running job takes of a node, if the node has that kind in a slot.
void charge_devices(const DeviceCatalog& catalog, std::string_view kind, std::int64_t count,
                    Share& share);

}  // namespace dovetail
