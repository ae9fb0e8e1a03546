#pragma once

#include <cstdint>
#include <vector>

#include "model/job.hpp"
#include "model/node.hpp"
#include "model/time.hpp"

namespace dovetail {

/// What decided a job's start time.
enum class Wait : std::uint8_t {
  /// It starts now.
  nothing,
  /// Cores, memory or devices.
  nodes,
  /// --begin.
  begin_time,
  /// Its reservation has not begun.
  reservation,
  /// A licence, a limit or a throttle: Booking::pool.
  pool,
};

/// A slot for one job, or for one task of an array.
struct Booking {
  JobId job = 0;
  /// In Snapshot::queue.
  std::uint32_t entry = 0;
  Interval time;
  Layout layout;
  /// False for a mere estimate, which jobs behind it may overtake.
  bool guaranteed = true;
  /// It starts now, and the starter, if there is one, has started it.
  bool started = false;
  Wait wait = Wait::nothing;
  std::uint32_t pool = 0;
  /// Positions in Snapshot::running of the jobs that it preempts. Only for a start now.
  std::vector<std::uint32_t> victims;
  /// In the entry's alternative.
  std::uint32_t component = 0;
  /// For a start: which of the fallbacks that the job still has it gives up.
  std::uint32_t fallback = 0;
  /// Under RuleWait: the earliest start in any layout that this plan or an earlier one has seen.
  Seconds could_start = kNever;
  /// From then until its start, its nodes have no room for the job. kNever if that is not known.
  Seconds searched_from = kNever;
};

/// A waiting job that has no slot.
struct Omission {
  enum class Cause : std::uint8_t {
    /// The nodes that are up could not hold it even if they were empty.
    nodes_unusable,
    /// No slot before its deadline or the end of its reservation, or a pool is too small for it.
    no_slot,
    /// A limit of SchedulerParameters, or of the planner, left it out.
    policy,
    /// The host would not start it.
    refused,
  };

  JobId job = 0;
  std::uint32_t entry = 0;
  Cause cause = Cause::no_slot;
  std::uint32_t component = 0;
};

struct Plan {
  Seconds now = 0;
  /// In the order in which they were made: by rank, and then the estimates by rank. A job in
  /// several partitions can have several, of which the last is the earliest.
  std::vector<Booking> bookings;
  std::vector<Omission> omissions;
  /// Estimates for Snapshot::dependent. Their entries are positions there.
  std::vector<Booking> after_dependencies;
  /// False if the starter broke it off.
  bool complete = true;
};

}  // namespace dovetail
