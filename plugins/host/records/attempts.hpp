// The ways in which Slurm would try a waiting job. Its own queue cannot be built in parts, so its
// functions are asked about one job at a time. All of it needs the scheduling locks.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

// Last: Slurm's macros have everyday names.
#include "host/release/release.hpp"

namespace dovetail::host {

struct Attempt {
  slurmctld_resv_t* reservation = nullptr;
  std::uint32_t priority = 0;
  bool preferred_features = false;
};

/// Of a job that has been requeued. Slurm then tries it in no way.
bool last_run_lingers(const job_record_t& job);

/// Whether Slurm would try any other pending job now. Asking brings its dependencies, its age and
/// its reason up to date, and ends it if it has to go.
bool is_ready_to_try(job_record_t& job);

/// Goes through the attempts of one job after another.
class Attempts {
 public:
  /// During each call the record points at the attempt's partition and QOS, and has the memory and
  /// CPUs that follow from them. A job that is ready is also offered its preferred features and
  /// magnetic reservations, and its reason tells if no partition takes it.
  void for_each(job_record_t& job, bool is_ready, const std::function<void(const Attempt&)>& visit);

 private:
  void list_reservations(job_record_t& job, bool is_ready);

  /// Scratch space, kept to save allocations. A null reservation stands for none.
  std::vector<part_record_t*> partitions_;
  std::vector<slurmdb_qos_rec_t*> qos_;
  std::vector<slurmctld_resv_t*> reservations_;
  OwnedList offers_{list_create(xfree_ptr)};
};

}  // namespace dovetail::host
