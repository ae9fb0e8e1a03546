// The largest jobs that the viewer could start now.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "explain/planned_cluster.hpp"

namespace dovetail::explain {

/// `sbatch -p PARTITION -n TASKS -t LIMIT` would start at once.
struct Opening {
  std::string partition;
  Seconds time_limit = 0;
  std::int32_t tasks = 0;
  std::size_t nodes = 0;
};

/// Empty and zero leave the choice to Slurm's defaults.
struct OpeningQuery {
  std::string partition;
  std::string account;
  std::string qos;
  std::string features;
  std::int64_t memory_per_cpu_mb = 0;
  /// Only for this limit.
  Seconds time_limit = 0;
};

/// For each partition, from the shortest limit to the longest, each smaller than the one before.
/// They are tried behind the whole queue, so the viewer's priority does not matter.
std::vector<Opening> find_openings(PlannedCluster& cluster, const OpeningQuery& query);

}  // namespace dovetail::explain
