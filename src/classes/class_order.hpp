#pragma once

#include <cstdint>
#include <vector>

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
  /// The cores of its class's jobs that wait ahead of it.
  std::int64_t cores_ahead = 0;
  /// The cores that its class has beyond its own once those have started, for each of its Shares.
  double load = 0;
};

/// About how many cores the request takes.
std::int64_t estimated_cores(const Request& request, const Snapshot& snapshot);

/// Beside the classes: what their holdings come to in cores.
std::vector<std::int64_t> owned_cores(const Snapshot& snapshot, const Holdings& holdings);

/// The queue in the order in which contested capacity is given out: jobs past a soft limit last,
/// and within a partition tier the class with the least load first. Within a class, Slurm's order.
std::vector<Turn> order_by_class(const Snapshot& snapshot, const Holdings& holdings);

}  // namespace dovetail
