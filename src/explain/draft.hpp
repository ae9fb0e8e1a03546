// A job that is not submitted yet, and what Slurm would make of it in each partition.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "explain/planned_cluster.hpp"

namespace dovetail::explain {

/// What sbatch's options say. Empty and zero leave the choice to Slurm's defaults.
struct Draft {
  /// Without its owner, its nodes and its TRES, and with no CPUs but those of --mincpus.
  JobFacts job{.time_limit = 0};
  Names required_nodes;
  Names excluded_nodes;
  std::int64_t nice = 0;
  std::optional<bool> requeues;
  /// What the answer leaves out, in sentences for the user.
  Names caveats;
  /// Of a heterogeneous job.
  std::vector<Draft> later_components;
};

/// Throws if the draft names something that the cluster lacks, or that the viewer may not use.
void check_draft(const Facts& facts, const Draft& draft);

struct NewJob {
  JobFacts job;
  /// Why sbatch would refuse it in that partition, or it would never start. Otherwise empty.
  std::string refusal;
};

/// The viewer's job in one partition, with its defaults and the priority that it would get.
NewJob submit_to(PlannedCluster& cluster, const Draft& draft, const PartitionFacts& partition);

/// Whether sbatch would use this partition for the draft.
bool is_asked_for(const Draft& draft, const PartitionFacts& partition);

}  // namespace dovetail::explain
