// Why one job waits, and what would start it now.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "explain/labels.hpp"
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
  /// For each node or each CPU, as the job names it.
  std::optional<std::int64_t> memory_mb;
  std::optional<std::string> gpu_type;
  std::optional<std::string> qos;
  /// Ahead of its owner's other jobs, by `scontrol top`.
  bool top = false;
};

struct NamedLevel {
  /// "account physics", "user ann".
  std::string name;
  ShareLevel level;
};

/// Where a chain of dependencies begins.
struct ChainStart {
  const JobFacts* job = nullptr;
  /// One for a job that is named directly.
  std::size_t steps = 0;
};

struct Why {
  const JobFacts* job = nullptr;
  /// One of an array's waiting tasks, and how many of them come before it.
  std::optional<std::uint32_t> task;
  std::size_t tasks_before = 0;
  /// The entry of the queue that is explained. Null if the job is not in the queue.
  const Component* entry = nullptr;
  /// From 1, among all jobs in the queue and among those of its partition.
  std::size_t rank = 0;
  std::size_t waiting = 0;
  std::size_t rank_in_partition = 0;
  std::size_t waiting_in_partition = 0;
  /// Its own, also where a heterogeneous job has one rank for all components.
  std::uint32_t priority = 0;
  /// Null for a priority that is no sum of factors.
  const FactorFacts* factors = nullptr;
  std::vector<NamedLevel> levels;

  std::optional<Booking> slot;
  /// The slot is one of Plan::after_dependencies.
  bool is_dependent = false;
  std::optional<Omission::Cause> omitted;
  std::map<Exclusion, std::uint32_t> excluded_nodes;
  /// Outside the partition that is explained, but in another of the job's.
  std::uint32_t nodes_in_other_partitions = 0;
  ChainStart chain;
  Obstacles obstacles;
  Advice advice;
  /// From -M. Without it, the commands of the advice would change a job of the local cluster.
  std::string cluster;
};

/// The result points into the cluster.
Why explain_job(PlannedCluster& cluster, const NamedJob& job);

/// The same without advice, for which one pass over the queue does.
std::vector<Why> survey_jobs(PlannedCluster& cluster, const std::vector<NamedJob>& jobs);

}  // namespace dovetail::explain
