// What a pass can leave out without changing any start. Nothing here starts a job: it only counts
// CPUs to prove that a job cannot start, or that the planner need not know about it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "model/snapshot.hpp"
#include "plan/policy.hpp"
#include "replay/state.hpp"

namespace dovetail::replay {

struct Selection {
  /// Positions in the queue of the jobs that may start, and of those that may be booked ahead of
  /// them. Empty if none can start.
  std::vector<std::uint32_t> entries;
  /// Positions in entries of those that may start.
  std::vector<std::uint32_t> candidates;
  /// How many of the entries may be booked.
  std::size_t bookable = 0;
  /// At most one of them will be.
  bool lone_booking = false;
};

/// What decides which shortcuts a cluster allows.
struct Shortcuts {
  bool flat = false;
  bool changes_with_time = false;
};

/// Whether a job can become able to start while nothing happens.
bool changes_with_time(const Snapshot& idle);

void select_jobs(const State& state, const BackfillPolicy& policy, const Shortcuts& shortcuts,
                 Selection& selection);

/// The running jobs of a flat pool, merged wherever no selected job can tell the difference.
void merge_running(const State& state, const Selection& selection, std::vector<Running>& merged);

}  // namespace dovetail::replay
