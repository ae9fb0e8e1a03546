#include "host/records/entries.hpp"

#include <algorithm>

#include "host/release/release.hpp"
#include "host/slurm/records.hpp"
#include "model/job_records.hpp"

namespace dovetail::host {
namespace {

bool has_deadline(const job_record_t& job) { return job.deadline != 0 && job.deadline != NO_VAL; }

bool has_own_limit(const job_record_t& job) { return job.time_limit < NO_VAL; }

Seconds min_time_of(const job_record_t& job) {
  return job.time_min < NO_VAL ? job.time_min * kMinute : 0;
}

/// A job that has just preempted gives its victims the time that Slurm gives them.
Seconds patience_of(const job_record_t& job, Seconds now) {
  const Seconds allowed = slurm_conf.kill_wait + slurm_conf.msg_timeout;
  return now - job.details->preempt_start_time < allowed ? allowed : kPreemptorPatience;
}

bool may_oversubscribe(const job_record_t& job) {
  const std::uint16_t sharing = job.part_ptr->max_share;
  const bool wanted = (sharing & SHARED_FORCE) != 0 || job.details->share_res == 1;
  return wanted && (sharing & ~SHARED_FORCE) > 1;
}

}  // namespace

Seconds time_limit_of(const job_record_t& job, Seconds now) {
  const part_record_t& partition = *job.part_ptr;
  std::uint32_t minutes = job.time_limit;
  if (minutes == NO_VAL)
    minutes = partition.default_time != NO_VAL ? partition.default_time : partition.max_time;
  if (min_time_of(job) > 0) minutes = std::max(job.time_min, std::min(minutes, partition.max_time));
  Seconds limit = minutes >= NO_VAL ? kYear : minutes * kMinute;
  // Without a limit of its own, a job has until its deadline.
  if (has_deadline(job) && !has_own_limit(job))
    limit = std::min(limit, (job.deadline - now) / kMinute * kMinute);
  return std::max(kMinute, limit);
}

Component basic_entry(const job_record_t& job, Seconds now) {
  Component entry;
  entry.id = job.job_id;
  entry.association = job.assoc_id;
  entry.group = job.het_job_id;
  if (job.array_recs != nullptr && job.array_task_id == NO_VAL) {
    entry.copies = std::max(1U, job.array_recs->task_cnt);
  }
  entry.time_limit = time_limit_of(job, now);
  entry.min_time = min_time_of(job);
  entry.not_before = within_calendar(job.details->begin_time);
  entry.eligible_since = entry.not_before != 0 ? entry.not_before : now;
  entry.not_before = std::max<Seconds>(entry.not_before, unsettled_until(job));
  if (has_deadline(job) && (has_own_limit(job) || entry.min_time > 0))
    entry.deadline = within_calendar(job.deadline);
  if (job.req_switch > 0) {
    entry.max_switches =
        static_cast<std::int32_t>(std::min<std::uint32_t>(job.req_switch, kUnlimited));
    entry.switches_until = entry.eligible_since + job.wait4switch;
  }
  if ((job.warn_flags & KILL_JOB_RESV) != 0) entry.leaves_within = job.warn_time;
  entry.may_oversubscribe = may_oversubscribe(job);
  entry.patience = patience_of(job, now);
  entry.requeueable = is_requeueable(job);
  return entry;
}

Rank rank_of(const Candidate& candidate) {
  const job_record_t& job = *candidate.job;
  const bool is_task = job.array_task_id != NO_VAL;
  return {.expedited = is_expedited(job),
          .in_reservation = candidate.reservation != nullptr,
          .tier = candidate.partition->priority_tier,
          .priority = candidate.priority,
          .submit_time = job.details->submit_time,
          .id = is_task ? job.array_job_id : job.job_id,
          .array_task = job.array_task_id};
}

bool looks_eligible(const job_record_t& job) {
  return wants_to_start(job) && job.details != nullptr && job.state_reason != WAIT_DEPENDENCY &&
         job.state_reason != WAIT_DEP_INVALID;
}

bool waits_for_a_known_time(const job_record_t& job) {
  return (job.state_reason == WAIT_TIME || job.state_reason == WAIT_RESERVATION ||
          job.state_reason == WAIT_ARRAY_TASK_LIMIT) &&
         looks_eligible(job) && !is_completing(job) && job.part_ptr != nullptr;
}

}  // namespace dovetail::host
