// Which resource a job's nodes have too little of, given the jobs that run now.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "explain/planned_cluster.hpp"
#include "plan/shape_cache.hpp"

namespace dovetail::explain {

struct Scarcity {
  enum class Resource : std::uint8_t { cores, memory_mb, devices };

  Resource resource = Resource::cores;
  /// For devices: "gpu", "gpu:a100".
  std::string kind;
  /// It needs this much on each of so many nodes; with no nodes, in all.
  std::int64_t need = 0;
  std::int64_t nodes = 0;
  /// On one node, the most that any has free; on several, how many have enough; or else the sum.
  std::int64_t free = 0;
  /// When the running jobs will have given back enough, or kNever.
  Seconds enough_at = kNever;
};

/// Nothing if each resource by itself would do. `slot` may be null.
std::optional<Scarcity> scarcity_of(const PlannedCluster& cluster, const Component& job,
                                    std::span<const IndexedShape> shapes, const Booking* slot);

/// The fewest tasks that a node of this shape gets.
std::int32_t least_tasks(const Shape& shape);

/// By node: what the running jobs leave of it now.
std::vector<Resources> free_now(const Snapshot& snapshot);

/// The job's nodes, without those that it excludes by name.
NodeSet nodes_for(const Snapshot& snapshot, const Component& job);

}  // namespace dovetail::explain
