#include "host/records/attempts.hpp"

#include "host/slurm/records.hpp"

namespace dovetail::host {
namespace {

/// What the job names, if it names several, and otherwise its only one.
template <typename Record>
void list_all(list_t* several, std::type_identity_t<Record*> only, std::vector<Record*>& records) {
  records.assign(several == nullptr ? 1 : 0, only);
  for (Record* record : each<Record>(several)) records.push_back(record);
}

/// A job that leaves the partition open goes into that of each of its reservations.
part_record_t* partition_in(const slurmctld_resv_t* reservation, const job_record_t& job) {
  const bool follows = job.resv_list != nullptr && (job.bit_flags & JOB_PART_ASSIGNED) != 0;
  return follows && reservation->part_ptr != nullptr ? reservation->part_ptr : job.part_ptr;
}

}  // namespace

bool last_run_lingers(const job_record_t& job) {
  return is_completing(job) || job.details->prolog_running != 0 ||
         (job.step_list != nullptr && list_count(job.step_list) > 0);
}

bool is_ready_to_try(job_record_t& job) {
  set_job_failed_assoc_qos_ptr(&job);
  // Or the one that was tried last would speak for all.
  if (job.resv_list != nullptr) job.resv_ptr = nullptr;
  const bool is_free = job_independent(&job);
  if (is_pending(job)) acct_policy_handle_accrue_time(&job, false);
  return is_free && wants_to_start(job) && job.part_ptr != nullptr;
}

/// In the partition that the record points at.
void Attempts::list_reservations(job_record_t& job, bool is_ready) {
  list_all(job.resv_list, job.resv_ptr, reservations_);
  if (job.resv_name != nullptr) {
    // One that it names may be gone.
    std::erase(reservations_, nullptr);
  } else if (is_ready && job.het_job_id == 0) {
    job_queue_req_t request{.job_ptr = &job, .job_queue = offers_.get(), .part_ptr = job.part_ptr};
    job_resv_append_magnetic(&request);
    while (
        const XPtr<job_queue_rec_t> offer{static_cast<job_queue_rec_t*>(list_pop(offers_.get()))}) {
      if (!offer->use_prefer) reservations_.push_back(offer->resv_ptr);
    }
  }
}

void Attempts::for_each(job_record_t& job, bool is_ready,
                        const std::function<void(const Attempt&)>& visit) {
  list_all(job.part_ptr_list, job.part_ptr, partitions_);
  list_all(qos_choices(job), nullptr, qos_);
  job_record_t* record = &job;
  const std::span<const std::uint32_t> priorities = priorities_by_choice(job);
  std::size_t position = 0;
  std::uint32_t obstacle = WAIT_NO_REASON;
  bool is_taken = false;
  for (part_record_t* partition : partitions_) {
    for (slurmdb_qos_rec_t* qos : qos_) {
      const std::uint32_t priority = priorities.empty() ? job.priority : priorities[position++];
      const Override in_partition(job.part_ptr, partition);
      const InQos in_qos(job, qos);
      obstacle = static_cast<std::uint32_t>(job_limits_check(&record, true));
      if (obstacle != WAIT_NO_REASON) continue;
      is_taken = true;
      if (waits_for_its_partition(job)) set_reason(job, WAIT_NO_REASON);
      list_reservations(job, is_ready);
      for (slurmctld_resv_t* reservation : reservations_) {
        const Override where_reserved(job.part_ptr, partition_in(reservation, job));
        if (is_ready && job.details->prefer != nullptr) visit({reservation, priority, true});
        visit({reservation, priority, false});
      }
    }
  }
  if (is_ready && !is_taken) set_reason(job, obstacle);
}

}  // namespace dovetail::host
