#pragma once

#include <string>
#include <vector>

namespace dovetail {

/// From a node's `lstopo` XML: for each core in Slurm's order, the number of its domain, from 0.
/// Cores are in one domain if they share socket, NUMA node and L3 cache. Throws std::runtime_error
/// with the cause, also if hwloc is not installed.
std::vector<int> read_core_domains(const std::string& xml);

}  // namespace dovetail
