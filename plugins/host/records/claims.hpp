#pragma once

#include <map>
#include <string>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "model/limits.hpp"

// Last: Slurm's macros have everyday names.
#include "host/records/live_snapshot.hpp"

namespace dovetail::host {

/// Reads what jobs take of licences, limits and array throttles. It takes the association locks
/// where it needs them, so the caller holds none.
class ClaimReader {
 public:
  explicit ClaimReader(LiveSnapshot& live);

  std::vector<Claim> licences(list_t* list, job_record_t* job = nullptr);
  /// In the partition that the record points at. The request is null for a running job.
  std::vector<Claim> of(job_record_t& job, const Request* request);

 private:
  const std::vector<LimitUse>& limits_of(job_record_t& job);

  LiveSnapshot& live_;
  std::size_t tres_count_ = 0;
  PoolBook book_;
  std::unordered_map<std::string, std::uint32_t> licence_pools_;
  std::map<std::tuple<std::uint32_t, std::uint32_t, const part_record_t*>, std::vector<LimitUse>>
      limits_;
};

bool limits_are_enforced();

/// The lowest limit on one node of a job, for this TRES, or kUnlimited.
std::int64_t limit_per_node(job_record_t& job, std::size_t tres);

/// Asks Slurm whether its limits let the job run now, and leaves its answer in the job's reason.
bool limits_let_it_run(job_record_t& job);
/// That, or if the plan knows the limit in the way and so can wait for it.
bool limits_can_be_planned(job_record_t& job);

}  // namespace dovetail::host
