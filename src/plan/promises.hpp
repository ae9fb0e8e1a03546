// Policy=promise: each job is told the latest time at which it will start, and a slot at that time
// is kept for it from plan to plan.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "model/snapshot.hpp"
#include "plan/plan.hpp"

namespace dovetail {

/// A promise lies this much after its fallback's start, and the fallback lasts this much longer
/// than the job. Slurm takes up to half of it to end a job that has reached its limit.
inline constexpr Seconds kPromiseMargin = kMinute;

struct Promises {
  /// For each of a job's next tasks, the earliest first. None is empty.
  std::map<JobId, std::vector<Fallback>> by_job;
  /// What the numbers in the layouts mean.
  std::vector<std::string> nodes;
  /// How many have ever been broken.
  std::uint64_t broken = 0;

  /// Each task that has started gives up one.
  void note_starts(const Plan& plan);

  bool operator==(const Promises&) const = default;
};

struct BrokenPromise {
  enum class Cause : std::uint8_t { node_is_down, job_has_changed, room_is_taken };

  JobId job = 0;
  Seconds promised = 0;
  /// The new promise, or kNever.
  Seconds instead = kNever;
  Cause cause = Cause::room_is_taken;
};

/// Gives every job that may book a fallback: the one that it had if that still holds, and otherwise
/// the earliest that is `slack` away and disturbs no other. A promise moves only earlier. Call it
/// after apply_classes. `silent` nodes are not usable just now, but not down either, as after a
/// restart of slurmctld: what is kept on them stays.
std::vector<BrokenPromise> keep_promises(Snapshot& snapshot, Seconds slack, Promises& promises,
                                         const NodeSet& silent = {});

}  // namespace dovetail
