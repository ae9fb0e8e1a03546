// The controller's state, its settings, and what it expects of a scheduler.
#include "host/release/priority.hpp"
#include "host/release/release.hpp"
#include "host/slurm/records.hpp"

namespace dovetail::host {

// Programs that link libslurm have few of Slurm's functions, and only slurmctld has this variable.
bool in_controller() { return &slurmctld_config != nullptr; }

// The thread that purges job files starts after the state is read, and after the last plugin that
// we call.
bool controller_is_up() {
  return slurmctld_config.thread_id_purge_files != 0 && slurmctld_config.shutdown_time == 0;
}

bool preempts_by_qos() { return view(slurm_conf.preempt_type).ends_with("qos"); }

void repair_reservations() {
#if DOVETAIL_SLURM_HAS(LOCKED_RESERVATION_CHECK)
  validate_all_reservations(true, true);
#else
  validate_all_reservations(true);
#endif
}

// From 23.11 on, a controller without accounting can come up with no list at all. Its own loop then
// starts no job, and gives each the reason InvalidAccount.
void ensure_association_list() {
  const AssocLock lock({.assoc = WRITE_LOCK});
  if (assoc_mgr_assoc_list == nullptr && !slurm_with_slurmdbd())
    assoc_mgr_assoc_list = list_create([](void* each) { slurmdb_destroy_assoc_rec(each); });
}

void mend_priorities([[maybe_unused]] job_record_t& job) {
#if DOVETAIL_SLURM_HAS(PRIORITY_RECORD) && !DOVETAIL_SLURM_HAS_PRIO_MULT
  if (!is_pending(job) || view(slurm_conf.priority_type) == "priority/basic") return;
  // Splitting an array copies too few priorities, or leaves two records to free the same.
  const bool unsound = job.part_prio != nullptr && priorities_by_choice(job).empty();
  if (unsound) prio::drop_slots(job.part_prio);
  // It got no priority for each QOS at its submission: see priority_slots().
  const bool unranked =
      qos_choices(job) != nullptr && job.part_prio == nullptr && job.array_recs == nullptr;
  if ((unsound || unranked) && job.priority != 0) set_job_prio(&job);
#endif
}

void count_complete_cycle() {
#if DOVETAIL_SLURM_HAS(BACKFILL_EXIT_COUNTS)
  ++slurmctld_diag_stats.bf_exit[BF_EXIT_END];
#endif
}

bool is_for_want_of_nodes(int result) {
#if DOVETAIL_SLURM_HAS(TOPOLOGY_ERROR)
  if (result == ESLURM_REQUESTED_TOPO_CONFIG_UNAVAILABLE) return true;
#endif
#if DOVETAIL_SLURM_HAS(TOPOLOGY_RULES)
  if (IS_TOPO_ERROR(result)) return true;
#endif
  return result == ESLURM_NODES_BUSY || result == ESLURM_NODE_NOT_AVAIL ||
         result == ESLURM_RESERVATION_BUSY || result == ESLURM_REQUESTED_NODE_CONFIG_UNAVAILABLE;
}

bool requeue(job_record_t& job, bool preempted) {
#if DOVETAIL_SLURM_HAS(EXPEDITED_REQUEUE)
  return job_requeue_internal(0, &job, preempted, 0) == SLURM_SUCCESS;
#else
  return job_requeue(0, job.job_id, nullptr, preempted, 0) == SLURM_SUCCESS;
#endif
}

void launch(job_record_t& job) {
  if (job.batch_flag == 0) {
    srun_allocate(&job);
#if DOVETAIL_SLURM_HAS(HET_LEADER_LAUNCH)
    // A batch job may have components without a script, and waits for the last of them.
    if (job.het_job_id != 0) launch_het_job_leader(&job);
#endif
  } else if (!IS_JOB_CONFIGURING((&job))) {
    launch_job(&job);
  }
}

std::int32_t reserved_cores(const slurmctld_resv_t& reservation, NodeIndex node) {
  const std::int64_t first = cr_get_coremap_offset(node);
  std::int32_t cores = 0;
  for (std::int32_t core = 0; core < node_record(node)->tot_cores; ++core) {
    cores += has_bit(reservation.core_bitmap, first + core) ? 1 : 0;
  }
  return cores;
}

std::string ranged_names(const std::vector<const std::string*>& names) {
  auto* hosts = hostlist_create(nullptr);
  for (const std::string* name : names) hostlist_push_host(hosts, name->c_str());
  hostlist_sort(hosts);
  const XString text(hostlist_ranged_string_xmalloc(hosts));
  hostlist_destroy(hosts);
  return text.get();
}

Bitmap nodes_named(char* names) {
#if DOVETAIL_SLURM_HAS(NODE_FUNCTIONS)
  // A function, such as feature{big}.
  if (view(names).find('{') != std::string_view::npos) {
    bitstr_t* nodes = nullptr;
    node_name2bitmap(names, true, &nodes, nullptr);
    return Bitmap(nodes);
  }
#endif
  // node_name2bitmap would log each unknown name in each cycle.
  Bitmap nodes(bit_alloc(node_record_count));
  auto* hosts = hostlist_create(names);
  if (hosts == nullptr) return nodes;
  while (char* name = hostlist_shift(hosts)) {
    if (const node_record_t* node = find_node_record2(name)) bit_set(nodes.get(), node->index);
    std::free(name);
  }
  hostlist_destroy(hosts);
  return nodes;
}

}  // namespace dovetail::host
