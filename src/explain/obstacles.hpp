// What keeps a waiting job from starting now, read off the calendar as that job sees it.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "explain/planned_cluster.hpp"
#include "explain/scarcity.hpp"
#include "plan/planner.hpp"

namespace dovetail::explain {

/// Why one of the nodes that a job may use does not take a part of it now. The first that applies.
enum class Misfit : std::uint8_t {
  down,
  too_small,
  not_ready,
  reserved,
  cores_in_use,
  memory_in_use,
  devices_in_use,
  /// It is kept for another user's or another class's jobs.
  not_shared,
  /// There is room now, but a job ahead needs it before this one would end.
  promised,
  /// It has room.
  none,
};

/// A job that holds, or is owed, something that the waiting job needs.
struct Blocker {
  JobId job = 0;
  Interval time;
  bool running = false;
  /// It comes before the waiting job on that job's planned nodes, or in a pool that it waits for.
  bool direct = false;
  /// The waiting job starts just when this one ends.
  bool decides = false;
};

struct PoolShortage {
  std::uint32_t pool = 0;
  std::int64_t need = 0;
  /// By the running jobs. For time to run, this and the need are multiplied by seconds.
  std::int64_t used = 0;
  /// When there is enough for the job's whole limit, or kNever.
  Seconds enough_at = 0;
};

struct Obstacles {
  std::map<Misfit, std::uint32_t> nodes;
  /// The nodes alone would keep it waiting.
  bool lacks_nodes = false;
  std::optional<Scarcity> scarcity;
  /// It takes several nodes, in blocks of this many CPUs. Otherwise zero.
  std::int32_t block_cpus = 0;
  /// How many waiting jobs are planned on its nodes before it.
  std::size_t jobs_ahead = 0;
  /// Each job once: the direct ones first, and then by their end.
  std::vector<Blocker> blockers;
  /// In Snapshot::reservations.
  std::vector<std::uint32_t> reservations;
  std::vector<PoolShortage> pools;
};

/// The planner has planned the jobs ahead of this one. `slot` is what the job gets; may be null.
Obstacles obstacles_of(const PlannedCluster& cluster, Planner& planner, const Component& job,
                       const Booking* slot);

}  // namespace dovetail::explain
