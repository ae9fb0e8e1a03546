// The ways in which Slurm would try its waiting jobs. All of it needs the scheduling locks.
#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "model/job.hpp"
// Last: Slurm's macros have everyday names.
#include "host/release/release.hpp"
#include "host/slurm/locks.hpp"

namespace dovetail::host {

struct Attempt {
  JobId job = 0;
  part_record_t* partition = nullptr;
  slurmctld_resv_t* reservation = nullptr;
  std::uint32_t priority = 0;
  bool preferred_features = false;
  /// Null unless the job names several.
  slurmdb_qos_rec_t* qos = nullptr;
};

/// Slurm's own queue. Building it brings dependencies and reasons up to date.
class SlurmQueue {
 public:
  /// May pause before it builds the queue.
  explicit SlurmQueue(BatchLock& lock);

  [[nodiscard]] std::span<const Attempt> attempts_of(JobId job) const;

  /// After a pause: no attempt may be used any more.
  [[nodiscard]] bool is_outdated() const;
  /// The job is new, or its attempts may not be used any more.
  [[nodiscard]] bool has_changed(const job_record_t& job) const;

 private:
  std::vector<JobId> remember_settled_jobs();
  void remember(std::span<const JobId> jobs);

  /// Kept only so that it is not freed in the same hold of the locks in which it is built.
  OwnedList records_;
  /// By job.
  std::vector<Attempt> attempts_;
  std::uint64_t arrangement_ = 0;
  /// By job: a hash of what its attempts depend on.
  std::vector<std::pair<JobId, std::uint64_t>> remembered_;
};

/// From the record alone, for a job that Slurm's queue leaves out.
std::vector<Attempt> attempts_by_record(job_record_t* job);

}  // namespace dovetail::host
