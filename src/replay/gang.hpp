// Slurm's gang scheduling, on a pool of processors.
#pragma once

#include <cstdint>

#include "replay/log.hpp"
#include "replay/schedule.hpp"

namespace dovetail::replay {

/// Slurm's defaults.
struct Gang {
  /// SchedulerTimeSlice.
  Seconds slice = 30;
  /// OverSubscribe=FORCE:N: how many jobs may share a processor.
  std::int32_t depth = 4;
};

/// Jobs are let in by their order of arrival, each into one of `depth` layers of the pool, and then
/// take turns. A job starts with its first turn. Throws std::runtime_error if the turns are so many
/// that the replay would take hours.
Schedule run_gang(const Log& log, std::int32_t processors, const Gang& gang);

}  // namespace dovetail::replay
