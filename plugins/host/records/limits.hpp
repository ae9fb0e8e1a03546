// Slurm's own word on whether its limits let a job run. These take the association locks.
#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "host/release/release.hpp"

namespace dovetail::host {

/// In the partition and QOS that the record points at. Leaves the answer in the job's reason.
bool limits_let_it_run(job_record_t& job);

/// Asks once for all jobs that the limits treat alike.
class LimitVerdicts {
 public:
  /// Whether the limits let the job run, or the plan knows the one in its way and so can wait for
  /// it. With `tell`, that limit becomes the job's reason.
  bool can_be_planned(job_record_t& job, bool tell);

 private:
  /// WAIT_NO_REASON unless a limit holds the job back now.
  std::unordered_map<std::uint64_t, std::uint32_t> reasons_;
};

/// Counts a job's whole limit as time still to run, for as long as this lives. The limits on
/// minutes then judge the later components of a heterogeneous job beside the earlier ones.
class [[nodiscard]] AsIfRunning {
 public:
  AsIfRunning(job_record_t& job, std::int64_t seconds);
  ~AsIfRunning();
  AsIfRunning(const AsIfRunning&) = delete;
  AsIfRunning& operator=(const AsIfRunning&) = delete;

 private:
  void apply(bool add) const noexcept;

  std::vector<std::uint64_t> tres_seconds_;
  std::vector<std::uint32_t> associations_;
  std::vector<std::uint32_t> qos_;
};

}  // namespace dovetail::host
