#pragma once

#include <optional>

#include "host/records/claims.hpp"
#include "host/records/live_snapshot.hpp"
#include "host/records/requests.hpp"
#include "host/records/running.hpp"

namespace dovetail::host {

/// One way in which Slurm would try a waiting job.
struct Candidate {
  job_record_t* job = nullptr;
  part_record_t* partition = nullptr;
  slurmctld_resv_t* reservation = nullptr;
  std::uint32_t priority = 0;
  bool preferred_features = false;
  /// Null unless the job names several.
  slurmdb_qos_rec_t* qos = nullptr;
};

/// The limit that the job will get in the partition that it points at, when it starts at `now`.
Seconds time_limit_of(const job_record_t& job, Seconds now);

/// The part of a queue entry that its record alone decides, in the partition that it points at.
Component basic_entry(const job_record_t& job, Seconds now);

/// The entry's position in Slurm's order, but for QOS preemption.
Rank rank_of(const Candidate& candidate);

/// Whether Slurm's loops would try the job now, as far as its state and its reason tell.
bool looks_eligible(const job_record_t& job);
/// For --begin, its reservation or its array's throttle.
bool waits_for_a_known_time(const job_record_t& job);

}  // namespace dovetail::host
