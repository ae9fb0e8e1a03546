// Slurm's own word on whether a partition lets in a job's account and QOS.
#pragma once

#include <cstdint>
#include <ctime>
#include <map>
#include <string>
#include <tuple>

#include "host/release/release.hpp"

namespace dovetail::host {

/// Slurm logs every refusal, so an answer is kept for a while.
class PartitionAccess {
 public:
  /// For the partition and the QOS that the record points at: WAIT_ACCOUNT, WAIT_QOS, or
  /// WAIT_NO_REASON if the job may run there. Takes the association locks.
  std::uint32_t objection(job_record_t& job);

 private:
  /// By partition, account, association and QOS.
  std::map<std::tuple<std::string, std::string, std::uint32_t, std::uint32_t>, std::uint32_t>
      known_;
  time_t known_since_ = 0;
};

}  // namespace dovetail::host
