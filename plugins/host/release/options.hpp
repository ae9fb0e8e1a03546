// Readers of the options that the model knows, and that not every release has.
#pragma once

#include <cstdint>

#include "facts/facts.hpp"

// Last: Slurm's macros have everyday names.
#include "host/release/release.hpp"

namespace dovetail::host {

/// A list of node counts, and --segment.
void read_sizes(const JobDetails& details, Submission& job);
/// How many of the job's cores on the node at this position are not kept for GPUs. Zero if none
/// are kept.
std::int32_t open_cores_held(const job_resources_t& resources, std::uint32_t position,
                             NodeIndex node);
/// For topology/block. The facts have their nodes, and the partitions in Slurm's order.
void read_blocks(Facts& facts);

}  // namespace dovetail::host
