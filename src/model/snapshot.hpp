#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/job.hpp"
#include "model/node.hpp"
#include "model/pool.hpp"
#include "model/request.hpp"
#include "model/reservation.hpp"
#include "model/rules.hpp"
#include "model/service_class.hpp"
#include "model/time.hpp"

namespace dovetail {

struct Partition {
  std::string name;
  PlacementRules rules;
  /// CR_LLN or LLN=YES: the loosest fit instead of the tightest.
  bool least_loaded = false;
};

struct ClassNodes {
  ServiceClass settings;
  /// Those that meet its constraint.
  NodeSet nodes;
};

/// A cluster at one instant: all that the planner knows.
struct Snapshot {
  Seconds now = 0;
  std::vector<Node> nodes;
  std::vector<Partition> partitions;
  std::vector<Reservation> reservations;
  std::vector<Pool> pools;
  /// These two take effect through apply_classes. A soft limit names a user by number.
  std::vector<ClassNodes> classes;
  std::vector<SoftLimit> soft_limits;
  std::vector<RunningJob> running;
  /// In the order in which it is planned; see sort_queue.
  std::vector<Component> queue;

  // Tables that many jobs point into. The planner does its preparation once for each entry.
  std::vector<Request> requests;
  std::vector<NodeSet> node_sets;
  /// Positions in running, the first to be preempted first.
  std::vector<std::vector<std::uint32_t>> victim_sets;
  std::vector<std::string> accounts;
};

/// Puts the queue in Slurm's order. Entries of equal rank keep theirs.
void sort_queue(std::vector<Component>& queue);

}  // namespace dovetail
