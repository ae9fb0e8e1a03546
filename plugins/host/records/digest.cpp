#include "host/records/digest.hpp"

#include <functional>
#include <string_view>

#include "host/release/release.hpp"
#include "host/slurm/records.hpp"
#include "text/words.hpp"

namespace dovetail::host {
namespace {

std::uint64_t number(const char* text) {
  return text == nullptr ? 0 : std::hash<std::string_view>{}(text);
}

template <typename Integer>
requires std::integral<Integer> || std::is_enum_v<Integer> std::uint64_t number(Integer value) {
  return static_cast<std::uint64_t>(value);
}

template <typename... Values>
void add(Digest& digest, const Values&... values) {
  ((digest = combine(digest, number(values))), ...);
}

void add_job(Digest& digest, const job_record_t& job) {
  add(digest, job.job_id, scheduling_state(job));
  if (!is_pending(job)) {
    add(digest, job.end_time, job.node_cnt, job.total_cpus, job.licenses, job.qos_id);
    if (job.details != nullptr) add(digest, job.details->requeue);
    if (holds_resources(job) && job.job_resrcs->memory_allocated != nullptr)
      add(digest, job.job_resrcs->memory_allocated[0]);
  } else if (job.details != nullptr) {
    // Slurm's own loop leaves the priority of any of a job's partitions in job.priority.
    const std::span<const std::uint32_t> several = priorities_by_choice(job);
    for (const std::uint32_t priority : several) add(digest, priority);
    add(digest, job_digest(job), several.empty() ? job.priority : 1);
  }
  if (job.array_recs != nullptr)
    add(digest, job.array_recs->task_cnt, job.array_recs->max_run_tasks);
}

/// Slurm rewrites the CPUs in this list for each partition that it tries.
void add_devices_per_task(Digest& digest, std::string_view list) {
  if (list.empty()) return;
  for (const std::string_view item : text::split(list, ",")) {
    if (!item.starts_with("cpu=")) add(digest, std::hash<std::string_view>{}(item));
  }
}

void add_counts(Digest& digest, const std::uint64_t* counts) {
  for (std::uint32_t tres = 0; counts != nullptr && tres < g_tres_count; ++tres)
    add(digest, counts[tres]);
}

}  // namespace

Digest combine(Digest digest, std::uint64_t value) {
  digest = (digest ^ value) * 0x9E3779B97F4A7C15U;
  return (digest ^ (digest >> 32U)) + 1;
}

Digest geometry_digest(const job_record_t& job) {
  constexpr std::uint64_t kFlags = SPREAD_JOB | USE_MIN_NODES | JOB_MEM_SET | GRES_ENFORCE_BIND;
  const JobDetails& details = *job.details;
  Digest digest = 0;
  add(digest, details.num_tasks, details.ntasks_per_node, details.ntasks_per_tres,
      details.min_nodes, details.max_nodes, details.orig_cpus_per_task, details.orig_min_cpus,
      details.orig_pn_min_cpus, details.orig_pn_min_memory, details.pn_min_tmp_disk,
      details.whole_node, details.contiguous, details.core_spec, details.overcommit,
      details.task_dist, details.features, details.prefer, details.req_nodes, details.exc_nodes,
      details.expanding_jobid);
  if (const multi_core_data_t* cores = details.mc_ptr) {
    add(digest, cores->sockets_per_node, cores->cores_per_socket, cores->threads_per_core,
        cores->ntasks_per_board, cores->ntasks_per_socket, cores->ntasks_per_core);
  }
  add(digest, job.bit_flags & kFlags, job.tres_per_job, job.tres_per_node, job.tres_per_socket,
      job.cpus_per_tres, job.mem_per_tres, job.mcs_label, job.reboot, job.assoc_id,
      options_digest(job));
  add_devices_per_task(digest, view(job.tres_per_task));
  // Slurm's loops leave any of a job's several QOS in its record. Their list must not be walked
  // here: at submission, Slurm holds its lock while it calls the select plugin.
  add(digest, qos_choices(job) == nullptr ? job.qos_id : number(qos_names(job)));
  return digest;
}

Digest job_digest(const job_record_t& job) {
  const JobDetails& details = *job.details;
  Digest digest = geometry_digest(job);
  add(digest, job.partition, job.resv_name, job.licenses, job.comment, job.time_limit, job.time_min,
      job.deadline, job.req_switch, job.wait4switch, job.restart_cnt, job.priority == 0,
      details.begin_time, details.dependency, details.requeue, details.share_res == 1);
  return digest;
}

Digest cluster_digest() {
  Digest digest = 0;
  for (const job_record_t* job : each<job_record_t>(job_list)) {
    // A finished job that is purged changes nothing.
    if (!IS_JOB_FINISHED(job) || is_completing(*job)) add_job(digest, *job);
  }
  for (NodeIndex index = 0; std::cmp_less(index, node_record_count); ++index) {
    const node_record_t* node = node_record(index);
    if (node == nullptr) continue;
    const std::uint32_t flags =
        node->node_state & NODE_STATE_FLAGS & ~std::uint32_t{NODE_STATE_PLANNED};
    add(digest, index, flags, IS_NODE_DOWN(node), has_bit(avail_node_bitmap, index), node->cpus,
        node->real_memory, node->weight, node->features_act, node->gres, node->core_spec_cnt,
        options_digest(*node));
  }
  for (const part_record_t* partition : each<part_record_t>(part_list)) {
    add(digest, partition->name, partition->nodes, partition->state_up, partition->flags,
        partition->max_time, partition->default_time, partition->min_nodes, partition->max_nodes,
        partition->max_share, partition->max_cpus_per_node, partition->priority_tier,
        partition->preempt_mode, partition->qos_char, partition->allow_accounts,
        partition->allow_qos, partition->deny_accounts, partition->deny_qos,
        partition->def_mem_per_cpu, partition->max_mem_per_cpu);
  }
  for (const slurmctld_resv_t* reservation : each<slurmctld_resv_t>(resv_list)) {
    add(digest, reservation->name, reservation->start_time, reservation->end_time,
        reservation->flags, reservation->node_list, reservation->core_cnt, reservation->licenses,
        reservation->users, reservation->accounts, reservation->groups, reservation->partition,
        reservation->max_start_delay);
  }
  add(digest, last_part_update, slurm_conf.last_update);
  return digest;
}

Digest limits_digest() {
  Digest digest = number(last_license_update);
  if (accounting_enforce == 0) return digest;
  const AssocLock lock({.assoc = READ_LOCK, .qos = READ_LOCK, .tres = READ_LOCK});
  for (const auto* association : each<slurmdb_assoc_rec_t>(assoc_mgr_assoc_list)) {
    add(digest, association->id, association->parent_id, association->grp_jobs,
        association->max_jobs, association->grp_tres, association->max_tres_pj,
        association->max_tres_pn, association->grp_tres_mins, association->grp_tres_run_mins,
        association->grp_wall, association->max_wall_pj, association->min_prio_thresh);
  }
  for (const auto* qos : each<slurmdb_qos_rec_t>(assoc_mgr_qos_list)) {
    add(digest, qos->id, qos->flags, qos->grp_jobs, qos->max_jobs_pu, qos->max_jobs_pa,
        qos->max_wall_pj, qos->grp_wall, qos->min_prio_thresh, qos->preempt_mode,
        qos->preempt_bitstr != nullptr ? bit_set_count(qos->preempt_bitstr) : 0);
    for (const std::uint64_t* counts :
         {qos->grp_tres_ctld, qos->max_tres_pu_ctld, qos->max_tres_pa_ctld, qos->max_tres_pj_ctld,
          qos->max_tres_pn_ctld, qos->grp_tres_mins_ctld}) {
      add_counts(digest, counts);
    }
  }
  return digest;
}

}  // namespace dovetail::host
