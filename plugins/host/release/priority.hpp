// What differs between Slurm's releases, as far as priorities go.
#pragma once

#include <algorithm>
#include <span>

#include "host/release/capabilities.hpp"
#include "host/slurm/handles.hpp"

extern "C" {
#if __has_include("src/interfaces/site_factor.h")
#include "src/interfaces/site_factor.h"
#else
#include "src/common/site_factor.h"
#endif
#if DOVETAIL_SLURM_HAS(ACTIVE_NODE_COUNT)
DOVETAIL_WEAK(active_node_record_count);
#endif
extern time_t control_time __attribute__((weak));
DOVETAIL_WEAK(cluster_cpus);
}

namespace dovetail::host::prio {

inline std::size_t count_of(list_t* list) { return list != nullptr ? list_count(list) : 0; }

// Makes an array of Slurm's hold at least `count` priorities.
inline std::span<std::uint32_t> with_room(std::uint32_t*& array, std::size_t count) {
  if (array == nullptr || xsize(array) < count * sizeof *array) {
    xfree(array);
    array = static_cast<std::uint32_t*>(xcalloc(count + 1, sizeof *array));
  }
  return {array, count};
}

#if DOVETAIL_SLURM_HAS(SITE_FACTOR_G_INIT)
inline bool start_site_factor() { return site_factor_g_init() == SLURM_SUCCESS; }
inline void stop_site_factor() { site_factor_g_fini(); }
#else
inline bool start_site_factor() { return site_factor_plugin_init() == SLURM_SUCCESS; }
inline void stop_site_factor() { site_factor_plugin_fini(); }
#endif

inline void reconfigure_site_factor() {
#if !DOVETAIL_SLURM_HAS(RESTART_TO_RECONFIGURE)
  site_factor_g_reconfig();
#endif
}

// Where the plugin starts its own thread, that may be while the state is still being read.
inline bool in_control() { return DOVETAIL_SLURM_HAS(PRIORITY_THREAD_START) || control_time != 0; }

inline std::uint32_t node_count() {
#if DOVETAIL_SLURM_HAS(ACTIVE_NODE_COUNT)
  return active_node_record_count;
#else
  return node_record_count;
#endif
}

inline bool coordinates(uid_t user, char* account) {
#if DOVETAIL_SLURM_HAS(LOCKED_COORDINATOR_CHECK)
  return assoc_mgr_is_user_acct_coord(acct_db_conn, user, account, false);
#else
  return assoc_mgr_is_user_acct_coord(acct_db_conn, user, account);
#endif
}

// Frees the record that holds a job's priorities.
template <typename Slots>
void drop_slots(Slots*& slots) {
  xfree(slots->priority_array);
#if DOVETAIL_SLURM_HAS(SEVERAL_QOS)
  xfree(slots->priority_array_names);
#else
  xfree(slots->priority_array_parts);
#endif
  xfree(slots);
}

#if DOVETAIL_SLURM_HAS(SEVERAL_QOS)

// Slurm leaves a deleted QOS in the list of a finished job.
inline list_t* qos_choices(const job_record_t& job) {
  return IS_JOB_FINISHED((&job)) ? nullptr : job.qos_list;
}

// Room for a priority for each pair of a partition and a QOS. None if the job has no choice.
inline std::span<std::uint32_t> priority_slots(job_record_t& job) {
#if DOVETAIL_SLURM_HAS_PRIO_MULT
  auto*& slots = job.prio_mult;
  const bool splits_safely = true;
#else
  auto*& slots = job.part_prio;
  // The tasks of an array in one partition would share them, and each would free them. A batch job
  // that is being submitted may yet become an array: mend_priorities() comes back to it.
  const bool splits_safely =
      job.array_recs == nullptr && (job.priority != NO_VAL || job.batch_flag == 0);
#endif
  const bool has_choice =
      job.part_ptr_list != nullptr || (job.qos_list != nullptr && splits_safely);
  if (slots != nullptr &&
      (!has_choice || slots->priority_array == nullptr || slots->last_update < last_part_update)) {
    drop_slots(slots);
  }
  if (!has_choice) return {};
  if (slots == nullptr) {
    slots = static_cast<decltype(+slots)>(xmalloc(sizeof *slots));
    slots->last_update = time(nullptr);
    if (job.part_ptr_list != nullptr) {
      slots->priority_array_names = part_list_to_xstr(job.part_ptr_list);
    }
  }
  return with_room(slots->priority_array, std::max<std::size_t>(count_of(job.part_ptr_list), 1) *
                                              std::max<std::size_t>(count_of(job.qos_list), 1));
}

#else

inline list_t* qos_choices(const job_record_t& /*job*/) { return nullptr; }

inline std::span<std::uint32_t> priority_slots(job_record_t& job) {
#if DOVETAIL_SLURM_HAS(PRIORITY_RECORD)
  auto*& slots = job.part_prio;
  if (slots != nullptr && (job.part_ptr_list == nullptr || slots->priority_array == nullptr ||
                           slots->last_update < last_part_update)) {
    drop_slots(slots);
  }
#endif
  if (job.part_ptr_list == nullptr) return {};
  // These releases leave it to the plugin to put the highest PriorityTier first.
  list_sort(job.part_ptr_list, [](void* a, void* b) { return priority_sort_part_tier(a, b); });
#if DOVETAIL_SLURM_HAS(PRIORITY_RECORD)
  if (slots == nullptr) {
    slots = static_cast<priority_parts_t*>(xmalloc(sizeof *slots));
    slots->last_update = time(nullptr);
    slots->priority_array_parts = part_list_to_xstr(job.part_ptr_list);
  }
  return with_room(slots->priority_array, count_of(job.part_ptr_list));
#else
  return with_room(job.priority_array, count_of(job.part_ptr_list));
#endif
}

#endif

#if DOVETAIL_SLURM_HAS(QOS_MEMBER_RUN_TIME)

// Visits the counters of time still to run that a QOS keeps per account and per user.
template <typename Visit>
void for_all_member_counters(slurmdb_qos_usage_t& usage, Visit visit) {
  for (list_t* members : {usage.acct_limit_list, usage.user_limit_list}) {
    for (auto* member : each<slurmdb_used_limits_t>(members)) visit(member->tres_run_secs);
  }
}

// Visits those of them that count this job.
template <typename Visit>
void for_member_counters(slurmdb_qos_usage_t& usage, const job_record_t& job, Visit visit) {
  visit(
      acct_policy_get_acct_used_limits(&usage.acct_limit_list, job.assoc_ptr->acct)->tres_run_secs);
  visit(acct_policy_get_user_used_limits(&usage.user_limit_list, job.user_id)->tres_run_secs);
}

#else

template <typename Visit>
void for_all_member_counters(slurmdb_qos_usage_t& /*usage*/, Visit /*visit*/) {}

template <typename Visit>
void for_member_counters(slurmdb_qos_usage_t& /*usage*/, const job_record_t& /*job*/,
                         Visit /*visit*/) {}

#endif

#if DOVETAIL_SLURM_HAS(SEPARATE_FACTORS)

using Factors = priority_factors_t;

inline void destroy_row(void* row) { slurm_destroy_priority_factors_object(row); }

// Says whose a row of sprio is, and returns the place for its factors.
inline Factors& label_row(priority_factors_object_t& row, const job_record_t& job,
                          const slurmdb_qos_rec_t* qos) {
#if DOVETAIL_SLURM_HAS(STEP_ID_IN_SPRIO)
  row.step_id = job.step_id;
#else
  row.job_id = job.job_id;
#endif
  row.account = xstrdup(job.account);
  row.qos = xstrdup(qos != nullptr ? qos->name : nullptr);
  row.prio_factors = static_cast<Factors*>(xmalloc(sizeof(Factors)));
  return *row.prio_factors;
}

#else

using Factors = priority_factors_object_t;

inline void destroy_row(void* row) {
  xfree(static_cast<priority_factors_object_t*>(row)->partition);
  slurm_destroy_priority_factors_object(row);
}

inline Factors& label_row(priority_factors_object_t& row, const job_record_t& job,
                          const slurmdb_qos_rec_t* /*qos*/) {
  row.job_id = job.job_id;
  return row;
}

#endif

// Where Slurm has counted a job against an association or a QOS. To check a heterogeneous job,
// 26.05 starts and ends it on a scratch copy.
template <typename Record>
auto& limit_books(Record& record) {
#if DOVETAIL_SLURM_HAS(SCRATCH_USAGE)
  if (record.usage_het != nullptr) return *record.usage_het;
#endif
  return *record.usage;
}

}  // namespace dovetail::host::prio
