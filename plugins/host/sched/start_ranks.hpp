#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/snapshot.hpp"

namespace dovetail::host {

/// Where in the queue each job stood that a cycle starts. An array counts as one job.
class StartRanks {
 public:
  explicit StartRanks(const Snapshot& snapshot) : snapshot_(snapshot) {}

  /// For the log: "rank 3 of 10, passed 2". Starts come in the order of the queue.
  std::string note_start(std::uint32_t entry) {
    unstarted_.resize(snapshot_.waiting.size(), kNotReached);
    for (; next_entry_ <= entry; ++next_entry_) {
      const std::uint32_t job = snapshot_.queue[next_entry_].job;
      if (unstarted_[job] != kNotReached) continue;
      unstarted_[job] = snapshot_.waiting[job].copies;
      ++reached_;
    }
    const std::uint32_t passed = reached_ - gone_ - 1;
    if (--unstarted_[snapshot_.queue[entry].job] == 0) ++gone_;
    return "rank " + std::to_string(reached_) + " of " + std::to_string(unstarted_.size()) +
           ", passed " + std::to_string(passed);
  }

 private:
  static constexpr std::int64_t kNotReached = -1;

  const Snapshot& snapshot_;
  /// Beside Snapshot::waiting: how many of its tasks still wait.
  std::vector<std::int64_t> unstarted_;
  std::uint32_t next_entry_ = 0;
  std::uint32_t reached_ = 0;
  std::uint32_t gone_ = 0;
};

}  // namespace dovetail::host
