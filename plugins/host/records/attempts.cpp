#include "host/records/attempts.hpp"

#include <algorithm>

#include "facts/facts.hpp"
#include "host/slurm/records.hpp"

namespace dovetail::host {
namespace {

/// A hash of what attempts point to. Slurm's stamps count whole seconds, and would hide a change.
std::uint64_t arrangement() {
  std::uint64_t hash = combine(static_cast<std::uint64_t>(slurm_conf.last_update),
                               static_cast<std::uint64_t>(node_record_count));
  const auto add = [&](const auto* record) {
    hash = combine(combine(hash, std::hash<const void*>()(record)), record->name);
  };
  for (const part_record_t* partition : each<part_record_t>(part_list)) add(partition);
  for (const slurmctld_resv_t* reservation : each<slurmctld_resv_t>(resv_list)) add(reservation);
  return hash;
}

bool has_standing(const job_record_t& job) {
  return is_pending(job) && !is_completing(job) && job.details != nullptr;
}

std::uint64_t standing_of(const job_record_t& job) {
  const JobDetails& details = *job.details;
  std::uint64_t hash = combine(job.priority, static_cast<std::uint64_t>(details.begin_time));
  for (const char* text : {job.partition, job.resv_name, details.dependency, details.prefer})
    hash = combine(hash, text);
  for (const std::uint32_t value : {job.assoc_id, job.time_limit, details.min_nodes})
    hash = combine(hash, value);
  if (qos_choices(job) == nullptr) return combine(hash, job.qos_id);
  for (const auto* qos : each<slurmdb_qos_rec_t>(qos_choices(job)))
    hash = combine(hash, std::hash<const void*>()(qos));
  return hash;
}

}  // namespace

SlurmQueue::SlurmQueue(BatchLock& lock) {
  // Building the queue is the longest step that cannot be split, so little else goes with it.
  std::vector<JobId> unknown = remember_settled_jobs();
  lock.begin_batch();
  prepare_cycle();
  records_.reset(build_job_queue(false, true));
  arrangement_ = arrangement();
  attempts_.reserve(static_cast<std::size_t>(list_count(records_.get())));
  for (const job_queue_rec_t* record : each<job_queue_rec_t>(records_.get())) {
    slurmctld_resv_t* reservation =
        record->resv_ptr != nullptr ? record->resv_ptr : record->job_ptr->resv_ptr;
    attempts_.push_back({record->job_ptr->job_id, record->part_ptr, reservation, record->priority,
                         record->use_prefer, qos_of(*record)});
  }
  if (!std::ranges::is_sorted(attempts_, {}, &Attempt::job))
    std::ranges::stable_sort(attempts_, {}, &Attempt::job);
  // Some may have come during the pause.
  auto known = remembered_.begin();
  for (const Attempt& attempt : attempts_) {
    while (known != remembered_.end() && known->first < attempt.job) ++known;
    if (known == remembered_.end() || known->first != attempt.job) unknown.push_back(attempt.job);
  }
  remember(unknown);
}

std::span<const Attempt> SlurmQueue::attempts_of(JobId job) const {
  return std::ranges::equal_range(attempts_, job, {}, &Attempt::job);
}

/// Returns the other waiting jobs: those whose standing changes as the queue is built.
std::vector<JobId> SlurmQueue::remember_settled_jobs() {
  std::vector<JobId> others;
  remembered_.reserve(static_cast<std::size_t>(list_count(job_list)));
  for (const job_record_t* job : each<job_record_t>(job_list)) {
    if (!has_standing(*job)) continue;
    if (job->details->dependency != nullptr || job->details->begin_time == 0) {
      others.push_back(job->job_id);
    } else {
      remembered_.emplace_back(job->job_id, standing_of(*job));
    }
  }
  if (!std::ranges::is_sorted(remembered_)) std::ranges::sort(remembered_);
  return others;
}

void SlurmQueue::remember(std::span<const JobId> jobs) {
  const auto known = std::ssize(remembered_);
  for (const JobId id : jobs) {
    const job_record_t* job = find_job_record(id);
    if (job != nullptr && has_standing(*job)) remembered_.emplace_back(id, standing_of(*job));
  }
  std::sort(remembered_.begin() + known, remembered_.end());
  std::ranges::inplace_merge(remembered_, remembered_.begin() + known);
}

bool SlurmQueue::is_outdated() const { return arrangement_ != arrangement(); }

bool SlurmQueue::has_changed(const job_record_t& job) const {
  return !std::ranges::binary_search(remembered_, std::pair(job.job_id, standing_of(job)));
}

std::vector<Attempt> attempts_by_record(job_record_t* job) {
  std::vector<part_record_t*> partitions;
  for (part_record_t* partition : each<part_record_t>(job->part_ptr_list))
    partitions.push_back(partition);
  if (partitions.empty()) partitions.push_back(job->part_ptr);
  std::vector<slurmctld_resv_t*> reservations;
  for (auto* reservation : each<slurmctld_resv_t>(job->resv_list))
    reservations.push_back(reservation);
  const bool lost_reservation = job->resv_name != nullptr && job->resv_ptr == nullptr;
  if (job->resv_list == nullptr && !lost_reservation) reservations.push_back(job->resv_ptr);
  std::vector<Attempt> attempts;
  for (std::size_t position = 0; position < partitions.size(); ++position) {
    const Override in_partition(job->part_ptr, partitions[position]);
    if (job_limits_check(&job, true) != WAIT_NO_REASON) continue;
    for (slurmctld_resv_t* reservation : reservations) {
      attempts.push_back({job->job_id, partitions[position], reservation,
                          priority_in(*job, position), false,
                          qos_choices(*job) != nullptr ? job->qos_ptr : nullptr});
    }
  }
  return attempts;
}

}  // namespace dovetail::host
