// Why each core and GPU that no job holds is idle.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>

#include "explain/planned_cluster.hpp"

namespace dovetail::explain {

/// The first that applies.
enum class IdleCause : std::uint8_t {
  down,
  /// Its node is completing a job, rebooting or powering down.
  not_ready,
  reserved,
  /// A job is about to start on it.
  starting,
  /// Its node has too little of that other resource left for any job that waits for the node.
  stranded_by_memory,
  stranded_by_cores,
  stranded_by_gpus,
  /// A waiting job is booked on it, and no other fits into the time until then.
  kept,
  /// The jobs that want it are held by a limit, a licence or a throttle.
  limit,
  /// Jobs wait for its node, but their sizes, the placement rules or the classes keep them off it.
  rule,
  no_demand,
};
inline constexpr std::size_t kIdleCauses = static_cast<std::size_t>(IdleCause::no_demand) + 1;

struct CoresAndGpus {
  std::int64_t cores = 0;
  std::int64_t gpus = 0;
};

struct Idleness {
  /// By IdleCause.
  std::array<CoresAndGpus, kIdleCauses> by_cause{};
  std::map<JobId, CoresAndGpus> kept_for;
};

Idleness idleness_of(PlannedCluster& cluster);

}  // namespace dovetail::explain
