// Smaller or other requests that a job could make, from the least change to the greatest.
#pragma once

#include <string>
#include <vector>

#include "facts/facts.hpp"

namespace dovetail::explain {

/// A limit below this part of the job's own would not do its work, so it is never advised.
constexpr Seconds least_useful_limit(Seconds limit) { return limit >= kYear ? 0 : limit / 24; }

/// Down to a quarter of what it names. None for a job that names no memory.
std::vector<JobFacts> with_less_memory(const JobFacts& job);
/// With each other type that the cluster has, for a job that names one type of GPU.
std::vector<JobFacts> with_other_gpus(const Facts& facts, const JobFacts& job);
/// Down to a quarter of its nodes, each with the tasks that it had.
std::vector<JobFacts> with_fewer_nodes(const JobFacts& job);

/// The job's request for GPUs, or null.
const DeviceRequest* gpus_of(const JobFacts& job);

/// Sets the TRES of a waiting job from its geometry, as Slurm does at its submission.
void count_tres(JobFacts& job);

/// The job's nodes in that partition would be GPU nodes that it has no use for, and could not have
/// had in its own partitions.
bool wastes_gpus(const Facts& facts, const JobFacts& job, const Layout& layout);

}  // namespace dovetail::explain
