// The jobs that a replay has in hand. `job` is a position in the workload throughout.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "model/job.hpp"

namespace dovetail::replay {

struct Waiting {
  std::uint32_t job = 0;
  std::int32_t cpus = 0;
  Seconds limit = 0;
  Rank rank;
};

struct Running {
  Seconds limit_ends = 0;
  std::uint32_t job = 0;
  /// All that it holds, which may be more than it asked for.
  std::int32_t cpus = 0;
};

struct State {
  Seconds now = 0;
  std::int32_t all_cpus = 0;
  std::int32_t free_cpus = 0;
  /// By rank.
  std::vector<Waiting> queue;
  /// By the end of their limits.
  std::vector<Running> running;
  /// The borrowers that are in their ReclaimGrace, and when it ends.
  std::map<std::uint32_t, Seconds> warned = {};
  /// Since the last pass, a job has left or the queue has been reordered.
  bool disturbed = false;
  /// This job and all after it have arrived since the last pass.
  std::uint32_t first_fresh_job = 0;
};

}  // namespace dovetail::replay
