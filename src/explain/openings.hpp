// The largest jobs that the viewer could start now.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "explain/draft.hpp"

namespace dovetail::explain {

/// `sbatch -p PARTITION -n TASKS -t LIMIT` would start at once.
struct Opening {
  std::string partition;
  Seconds time_limit = 0;
  std::int32_t tasks = 0;
  std::size_t nodes = 0;
};

/// For each partition, from the shortest limit to the longest, each smaller than the one before.
/// A draft with a limit gets only that one, and a draft with a number of tasks no more than those.
std::vector<Opening> find_openings(PlannedCluster& cluster, const Draft& draft);

/// What no running job holds in a partition. Waiting jobs may be owed it soon.
struct Vacancy {
  std::string partition;
  std::int64_t cores = 0;
  /// By kind: "gpu", "gpu:a100".
  Counts gpus = {};
  /// The most that one node has.
  std::int64_t gpus_on_a_node = 0;
  std::int64_t memory_on_a_node_mb = 0;
};

/// Of the nodes that are up and have a core free, in the partitions that are open to the draft.
std::vector<Vacancy> find_vacancies(const PlannedCluster& cluster, const Draft& draft);

}  // namespace dovetail::explain
