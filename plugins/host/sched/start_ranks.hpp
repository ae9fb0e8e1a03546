#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "model/snapshot.hpp"

namespace dovetail::host {

/// Where in the queue each job stood that a cycle starts. An array counts as one job.
class StartRanks {
 public:
  explicit StartRanks(const Snapshot& snapshot) : snapshot_(snapshot) {}

  /// For the log: "rank 3 of 10, passed 2".
  std::string note_start(std::uint32_t entry) {
    unstarted_.resize(snapshot_.waiting.size(), kNotReached);
    while (ranks_.size() <= entry) {
      const std::uint32_t job = snapshot_.queue[ranks_.size()].job;
      const bool is_new = unstarted_[job] == kNotReached;
      if (is_new) unstarted_[job] = snapshot_.waiting[job].copies;
      ranks_.push_back((ranks_.empty() ? 0 : ranks_.back()) + (is_new ? 1 : 0));
    }
    const std::uint32_t rank = ranks_[entry];
    const auto behind = std::ranges::upper_bound(gone_, rank);
    const auto passed = rank - 1 - (behind - gone_.begin());
    if (--unstarted_[snapshot_.queue[entry].job] == 0) gone_.insert(behind, rank);
    return "rank " + std::to_string(rank) + " of " + std::to_string(unstarted_.size()) +
           ", passed " + std::to_string(passed);
  }

 private:
  static constexpr std::int64_t kNotReached = -1;

  const Snapshot& snapshot_;
  /// Beside Snapshot::waiting: how many of its tasks still wait.
  std::vector<std::int64_t> unstarted_;
  /// By entry, as far as starts have come.
  std::vector<std::uint32_t> ranks_;
  /// Of the jobs that wait no more, ascending.
  std::vector<std::uint32_t> gone_;
};

}  // namespace dovetail::host
