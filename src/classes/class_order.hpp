#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "classes/goals.hpp"
#include "classes/holdings.hpp"
#include "model/snapshot.hpp"

namespace dovetail {

/// An entry of the queue, or some tasks of an array, and where it stands among the classes.
struct Turn {
  /// In Snapshot::queue.
  std::uint32_t entry = 0;
  /// Its array's tasks up to and including these.
  std::uint32_t copies = 1;
  bool past_soft_limit = false;
  bool past_queued_limit = false;
  /// See Rank::overdue.
  bool overdue = false;
  /// Its class's jobs that wait ahead of it would fill the class's share.
  bool behind_share = false;
  /// The cores that its class has beyond its own once those have started, for each of its Shares.
  double load = 0;
  /// Of an extra turn that a goal gives it: when the goal needs it to start.
  std::optional<Seconds> goal_start = {};
};

/// The queue in the order in which contested capacity is given out: jobs past a soft limit last,
/// and within a partition tier first the turns of goals, then overdue jobs, and then the class with
/// the least load. Within a class, Slurm's order.
std::vector<Turn> order_by_class(const Snapshot& snapshot, const Holdings& holdings);

/// Beside the classes: what their goals go by.
std::vector<Backlog> backlogs_of(const Snapshot& snapshot);

}  // namespace dovetail
