#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "model/snapshot.hpp"
#include "plan/timeline.hpp"

namespace dovetail {

/// Positions in Snapshot::running.
using RunningJobs = std::vector<std::uint32_t>;

Resources freed_by(const RunningJob& victim, const Share& share);

/// One of Snapshot::victim_sets, prepared once for all who may preempt it.
class Candidates {
 public:
  struct Part {
    std::uint32_t job = 0;
    /// What preemption frees.
    Resources freed;
    Tenancy tenancy;
    bool exempt = false;
  };

  Candidates(const Snapshot& snapshot, const RunningJobs& victim_set);

  /// Takes those that leave anyway out of the two orders, which all later preemptors go through.
  /// That is only worth it once `count` has grown by some.
  void drop(const std::vector<bool>& leaves, std::size_t count);

  /// Both without those that are exempt, and the lowest standing first unless the order is strict.
  [[nodiscard]] const RunningJobs& as_listed() const { return as_listed_; }
  [[nodiscard]] const RunningJobs& largest_first() const { return largest_first_; }
  /// As listed.
  [[nodiscard]] std::span<const Part> on(NodeIndex node) const {
    return {parts_.data() + first_parts_[node], parts_.data() + first_parts_[node + 1]};
  }

 private:
  RunningJobs as_listed_;
  RunningJobs largest_first_;
  std::size_t dropped_ = 0;
  std::vector<Part> parts_;
  /// By node, and one more.
  std::vector<std::uint32_t> first_parts_;
};

/// The cores of the running jobs, in so little memory that a preemptor can go through thousands.
class HeldCores {
 public:
  struct Held {
    NodeIndex node = 0;
    std::int32_t cores = 0;
    Tenancy tenancy;
  };

  explicit HeldCores(const Snapshot& snapshot);

  /// Beside its layout.
  [[nodiscard]] std::span<const Held> of(std::uint32_t job) const {
    return {held_.data() + first_[job], held_.data() + first_[job + 1]};
  }
  /// Begins to load what the next jobs in this order hold.
  [[gnu::always_inline]] void prefetch(std::span<const std::uint32_t> order) const {
    constexpr std::size_t kAhead = 8;
    if (order.size() <= 2 * kAhead) return;
    __builtin_prefetch(&first_[order[2 * kAhead]]);
    __builtin_prefetch(held_.data() + first_[order[kAhead]]);
  }

 private:
  std::vector<Held> held_;
  /// By job, and one more.
  std::vector<std::uint32_t> first_;
};

}  // namespace dovetail
