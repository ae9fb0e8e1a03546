// When the plan expects things to be over that are running late.
#pragma once

#include <algorithm>

#include "model/time.hpp"

namespace dovetail {

/// Slurm looks for overdue jobs every 30 s. Until it has, they are expected to end this soon.
inline constexpr Seconds kOverdueGrace = 5;

/// A job ends at its limit. Past that, at the end of OverTimeLimit, which may be kNever.
inline Seconds expected_end(Seconds now, Seconds limit_end, Seconds over_time_limit) {
  if (limit_end > now) return limit_end;
  if (over_time_limit >= kNever) return now + std::max(kMinute, now - limit_end);
  return std::max(limit_end + over_time_limit, now + kOverdueGrace);
}

/// A node that has been completing since then is expected to take as long again, so that a quick
/// epilog keeps its node for the best job, and a stuck one soon holds nobody back.
inline Seconds expected_ready(Seconds now, Seconds completing_since) {
  return now + std::max<Seconds>(1, now - completing_since);
}

}  // namespace dovetail
