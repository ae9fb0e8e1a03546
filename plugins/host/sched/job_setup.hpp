#pragma once

#include <cstdint>

#include "plan/starter.hpp"

// Last: Slurm's macros have everyday names.
#include "host/records/live_snapshot.hpp"
#include "host/slurm/handles.hpp"

namespace dovetail::host {

/// Points a job's record at one entry of the queue: its partition, reservation, features and time
/// limit. Whatever is still waiting afterwards, the job or the rest of its array, is put back.
class JobSetup {
 public:
  JobSetup(job_record_t& job, const Proposal& proposal, const LiveSnapshot& live);
  ~JobSetup();
  JobSetup(const JobSetup&) = delete;
  JobSetup& operator=(const JobSetup&) = delete;

  /// What Slurm's loops check before they call select_nodes: SLURM_SUCCESS or an error code.
  [[nodiscard]] int objection() const;

 private:
  void enter_reservation(slurmctld_resv_t* reservation, bool magnetic);
  void lift_soft_limit() const;
  void restore(job_record_t& record) const;

  job_record_t& job_;
  JobId id_;
  part_record_t* partition_;
  slurmdb_qos_rec_t* qos_;
  std::uint32_t qos_id_;
  std::uint32_t priority_;
  std::uint32_t time_limit_;
  /// The job starts under its soft limit, which may end before a reservation, and then gets this.
  Seconds hard_limit_ = 0;
  /// Its victims may hold the licences that it needs. The ledger checks that.
  bool reclaims_licences_ = false;
  bool found_ = true;
  /// Beside the stock select plugin, the job is confined to its nodes by excluding all others.
  bool confined_ = false;
  Bitmap excluded_;
  /// A job with victims has no nodes yet when Slurm checks its limits. Unless it names them, one
  /// that its group uses already would count again.
  bool names_nodes_ = false;
  Bitmap required_;
};

}  // namespace dovetail::host
