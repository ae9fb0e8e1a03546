#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "model/job.hpp"
#include "model/local_time.hpp"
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

  bool operator==(const Partition&) const = default;
};

struct ClassNodes {
  ServiceClass settings;
  /// Those on which it may have what it owns.
  NodeSet nodes;
  /// Of the GPUs that it counts in.
  std::size_t gpu_slot = kGpuSlot;
};

/// A point in the queue at which the planner tries one of a job's alternatives.
struct QueueEntry {
  /// In Snapshot::waiting.
  std::uint32_t job = 0;
  std::uint32_t alternative = 0;
  /// How many of an array's tasks have a slot once this entry is planned.
  std::uint32_t copies = 1;
};

/// A cluster at one instant: all that the planner knows.
struct Snapshot {
  Seconds now = 0;
  LocalTime local_time;
  std::vector<Node> nodes;
  std::vector<Partition> partitions;
  std::vector<Reservation> reservations;
  std::vector<Pool> pools;
  /// These two take effect through apply_classes. A soft limit names a user by number.
  std::vector<ClassNodes> classes;
  std::vector<SoftLimit> soft_limits;
  std::vector<RunningJob> running;
  std::vector<WaitingJob> waiting;
  /// The order in which they are planned; see order_queue.
  std::vector<QueueEntry> queue;
  std::vector<DependentJob> dependent;

  // Tables that many jobs point into. The planner does its preparation once for each entry.
  std::vector<Request> requests;
  std::vector<NodeSet> node_sets;
  /// Positions in running, the first to be preempted first.
  std::vector<std::vector<std::uint32_t>> victim_sets;
  /// Victims must be taken in that order, even where others would be fewer.
  bool strict_victim_order = false;
  /// Slurm's reorder count: how many other orders are tried in search of fewer victims.
  std::int32_t victim_reorders = 1;
  /// Ascending values of Component::preemptor.
  std::vector<std::vector<std::int32_t>> preemptor_sets;
  /// The jobs that a dependency names. Those that have ended are left out.
  std::vector<std::vector<JobId>> job_sets;
  std::vector<std::string> accounts;

  [[nodiscard]] const Alternative& alternative_at(std::size_t entry) const {
    return waiting[queue[entry].job].alternatives[queue[entry].alternative];
  }
  [[nodiscard]] const Component& component_at(std::size_t entry, std::size_t component = 0) const {
    return alternative_at(entry).components[component];
  }
  /// Null for kNoReservation.
  [[nodiscard]] const Reservation* reservation_at(std::int32_t position) const {
    return position < 0 ? nullptr : &reservations[static_cast<std::size_t>(position)];
  }
  /// Of a Booking, an Omission or a Proposal.
  [[nodiscard]] const Component& component_of(const auto& decision) const {
    return component_at(decision.entry, decision.component);
  }
};

/// Lists every alternative of every waiting job in Slurm's order. Those of equal rank keep theirs.
void order_queue(Snapshot& snapshot);

/// Calls visit(component) for all components of all alternatives of the waiting jobs.
void for_each_component(auto& snapshot, auto visit) {
  for (auto& job : snapshot.waiting) {
    for (auto& alternative : job.alternatives) {
      for (auto& component : alternative.components) visit(component);
    }
  }
}

}  // namespace dovetail
