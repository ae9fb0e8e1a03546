// Why one job waits, and what would start it now.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "explain/obstacles.hpp"
#include "explain/planned_cluster.hpp"
#include "explain/share_levels.hpp"

namespace dovetail::explain {

/// Each of these alone would start the job now.
struct Advice {
  std::optional<Seconds> time_limit;
  std::optional<Span> span;
  std::optional<std::string> partition;
  /// Without its --begin; once it is released.
  bool begin_now = false;
  bool release = false;
};

struct NamedLevel {
  /// "account physics", "user ann".
  std::string name;
  ShareLevel level;
};

struct Why {
  const JobFacts* job = nullptr;
  /// The entry of the queue that is explained. Null if the job is not in the queue.
  const Component* entry = nullptr;
  /// From 1, among all jobs in the queue and among those of its partition.
  std::size_t rank = 0;
  std::size_t waiting = 0;
  std::size_t rank_in_partition = 0;
  std::size_t waiting_in_partition = 0;
  /// Null for a priority that is no sum of factors.
  const FactorFacts* factors = nullptr;
  std::vector<NamedLevel> levels;

  std::optional<Booking> slot;
  std::optional<Omission::Cause> omitted;
  std::map<Exclusion, std::uint32_t> excluded_nodes;
  Obstacles obstacles;
  Advice advice;
};

/// "123", "123_4" or "123+1". Throws if there is no such job.
const JobFacts& find_job(const Facts& facts, std::string_view name);

/// As squeue prints it: "123", "123_4", "123_[4+9]" for a task and nine more, "123+1".
std::string label_of(const JobFacts& job);

/// The result points into the cluster.
Why explain_job(PlannedCluster& cluster, const JobFacts& job);

}  // namespace dovetail::explain
