#pragma once

#include <cstdint>
#include <set>
#include <unordered_map>
#include <utility>

#include "model/snapshot.hpp"
#include "plan/plan.hpp"
#include "plan/policy.hpp"

namespace dovetail {

/// Counts what one plan has given out, against the limits of a BackfillPolicy.
class BackfillCounters {
 public:
  BackfillCounters(const Snapshot& snapshot, const BackfillPolicy& policy)
      : snapshot_(snapshot), policy_(policy), booked_in_partition_(snapshot.partitions.size()) {}

  /// Whether bf_max_job_user and its kin let one more job or task be looked at, and counts one.
  [[nodiscard]] bool admits(const Component& job);
  void count_admission(const Component& job);

  /// Whether no job ahead waits for nodes in its partition and reservation. Slurm's own loop would
  /// then start it, whatever the limits of backfill.
  [[nodiscard]] bool is_next_in_line(const Component& job) const {
    return !held_up_.contains({partition_of(job), job.reservation});
  }
  /// The job's own protection, or less if the policy says so.
  [[nodiscard]] Protection protection(const Component& job) const;
  [[nodiscard]] bool may_start() const;
  /// Whether a job may be denied a start for the number of jobs ahead of it.
  [[nodiscard]] bool limits_starts() const;
  void count_start() { ++starts_; }
  void count_booking(const Component& job, Wait wait);

 private:
  void for_each_counter(const Component& job, const auto& visit);
  [[nodiscard]] std::uint32_t partition_of(const Component& job) const {
    return snapshot_.requests[job.request].partition;
  }

  const Snapshot& snapshot_;
  const BackfillPolicy& policy_;
  std::unordered_map<std::uint64_t, std::uint32_t> by_user_;
  std::unordered_map<std::uint64_t, std::uint32_t> by_partition_;
  std::unordered_map<std::uint64_t, std::uint32_t> by_association_;
  std::unordered_map<std::uint64_t, std::uint32_t> by_user_and_partition_;
  std::vector<std::uint32_t> booked_in_partition_;
  std::set<std::pair<std::uint32_t, std::int32_t>> held_up_;
  std::uint32_t booked_ = 0;
  std::uint32_t starts_ = 0;
};

}  // namespace dovetail
