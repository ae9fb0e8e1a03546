// What every release knows of a job, but keeps in its own way.
#include <algorithm>

#include "host/release/public_records.hpp"
#include "host/release/release.hpp"
#include "host/slurm/records.hpp"

namespace dovetail::host {
namespace {

std::size_t choices_in(list_t* list) {
  return static_cast<std::size_t>(std::max(1, list != nullptr ? list_count(list) : 0));
}

std::uint32_t* priority_array(const job_record_t& job) {
#if DOVETAIL_SLURM_HAS_PRIO_MULT
  return job.prio_mult != nullptr ? job.prio_mult->priority_array : nullptr;
#elif DOVETAIL_SLURM_HAS(PRIORITY_RECORD)
  return job.part_prio != nullptr ? job.part_prio->priority_array : nullptr;
#else
  return job.priority_array;
#endif
}

}  // namespace

#if DOVETAIL_SLURM_HAS(SEVERAL_QOS)

list_t* qos_choices(const job_record_t& job) { return job.qos_list; }

const char* qos_names(const job_record_t& job) { return job.details->qos_req; }

#else

list_t* qos_choices(const job_record_t& /*job*/) { return nullptr; }
const char* qos_names(const job_record_t& /*job*/) { return nullptr; }

#endif

bool partition_allows_qos(job_record_t& job) {
#if DOVETAIL_SLURM_HAS(QOS_CHECK_BY_USER)
  return part_policy_valid_qos(job.part_ptr, job.qos_ptr, job.user_id, &job) == SLURM_SUCCESS;
#else
  return part_policy_valid_qos(job.part_ptr, job.qos_ptr, &job) == SLURM_SUCCESS;
#endif
}

Exclusive exclusiveness(const job_record_t& job) {
  const auto wishes = [asked = unsigned{job.details->whole_node}](unsigned wish) {
    return DOVETAIL_SLURM_HAS(EXCLUSIVE_FLAGS) ? (asked & wish) != 0 : asked == wish;
  };
  if (wishes(WHOLE_NODE_REQUIRED)) return Exclusive::node;
  if (wishes(WHOLE_NODE_MCS)) return Exclusive::security_label;
  return wishes(WHOLE_NODE_USER) ? Exclusive::user : Exclusive::no;
}

#if DOVETAIL_SLURM_HAS(REASON_TABLE)

const char* reason_text(std::uint32_t reason) {
  return job_state_reason_string(static_cast<job_state_reason>(reason));
}

bool waits_for_a_limit(job_record_t& job) {
  return job_state_reason_check(static_cast<job_state_reason>(job.state_reason), JSR_QOS_ASSOC);
}

bool waits_for_its_partition(job_record_t& job) {
  return job_state_reason_check(static_cast<job_state_reason>(job.state_reason), JSR_PART);
}

#else

const char* reason_text(std::uint32_t reason) {
  return job_reason_string(static_cast<job_state_reason>(reason));
}

bool waits_for_a_limit(job_record_t& job) { return !acct_policy_job_runnable_state(&job); }

bool waits_for_its_partition(job_record_t& job) { return !part_policy_job_runnable_state(&job); }

#endif

std::uint32_t tasks_given(const job_record_t& job) {
  const JobDetails& details = *job.details;
  const bool filled_in = records::are_filled_in(details.num_tasks, details.ntasks_per_node,
                                                details.min_nodes, max_nodes_given(job));
  if (filled_in || details.num_tasks == NO_VAL) return 0;
  return records::tasks_to_start(details.num_tasks, details.ntasks_per_node, job.batch_flag != 0);
}

std::span<const std::uint32_t> priorities_by_choice(const job_record_t& job) {
  std::uint32_t* array = priority_array(job);
  if (array == nullptr || (job.part_ptr_list == nullptr && qos_choices(job) == nullptr)) return {};
  // After an update of the job, the array is out of date until the priority plugin has seen it.
  const std::size_t count = choices_in(job.part_ptr_list) * choices_in(qos_choices(job));
  return {array, xsize(array) >= count * sizeof *array ? count : 0};
}

std::uint32_t priority_in(const job_record_t& job, std::size_t position) {
  const std::span<const std::uint32_t> all = priorities_by_choice(job);
  if (all.empty()) return job.priority;
  const std::size_t per_partition = choices_in(qos_choices(job));
  return std::ranges::max(all.subspan(position * per_partition, per_partition));
}

// Older releases cancel the components of a rejected submission only after they let go of their
// locks. One that had started by then would hold its cores for ever.
time_t unsettled_until(const job_record_t& job) {
  constexpr time_t kSettling = 2;
  const bool exposed =
      !DOVETAIL_SLURM_HAS(ATOMIC_HET_SUBMISSION) && job.het_job_id != 0 && job.batch_flag != 0;
  return exposed ? job.details->submit_time + kSettling : 0;
}

std::uint32_t max_nodes_given(const job_record_t& job) {
#if DOVETAIL_SLURM_HAS(IMPLICIT_MAX_NODES)
  if ((job.bit_flags & JOB_IMPLICIT_MAX_NODES) != 0) return 0;
#endif
  return job.details->max_nodes;
}

#if DOVETAIL_SLURM_HAS(EXPEDITED_REQUEUE)
bool is_expedited(const job_record_t& job) { return IS_JOB_EXPEDITING((&job)); }
#else
bool is_expedited(const job_record_t& /*job*/) { return false; }
#endif

}  // namespace dovetail::host
