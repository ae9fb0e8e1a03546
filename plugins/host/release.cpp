#include "host/release.hpp"

#include <algorithm>

#include "host/records.hpp"

namespace dovetail::host {

int call_job_test(void* entry_point, const JobTest& test) {
  using Function = decltype(slurm_select_ops_t::job_test);
  return reinterpret_cast<Function>(entry_point)(test.job, test.nodes, test.min_nodes,
                                                 test.max_nodes, test.wanted_nodes, test.mode,
                                                 test.preemptable, test.preempted, test.reserved);
}

bool is_reserved(const ReservedCores* reserved, NodeIndex node, std::int32_t core) {
  return has_bit(reserved, std::int64_t{cr_get_coremap_offset(node)} + core);
}

CoreFence::CoreFence(const ReservedCores* /*beside*/)
    : bits_(bit_alloc(cr_get_coremap_offset(static_cast<std::uint32_t>(node_record_count)))) {}

void CoreFence::allow_only(NodeIndex node, std::span<const std::int32_t> cores) {
  const bitoff_t first = cr_get_coremap_offset(node);
  bit_nset(bits_.get(), first, first + node_record(node)->tot_cores - 1);
  for (const std::int32_t core : cores) bit_clear(bits_.get(), first + core);
}

// The thread that purges job files is the last thing that slurmctld starts.
bool controller_is_up() {
  return slurmctld_config.thread_id_purge_files != 0 && slurmctld_config.shutdown_time == 0;
}

void read_switches(std::span<Node> nodes) {
  if (switch_record_table == nullptr) return;
  const bool optional = xstrcasestr(slurm_conf.topology_param, "TopoOptional") != nullptr;
  std::vector<std::int32_t> reach(nodes.size());
  for (std::int32_t number = 1; number <= switch_record_cnt; ++number) {
    const switch_record_t& record = switch_record_table[number - 1];
    const NodeSet below = node_set(record.node_bitmap);
    for (const NodeIndex node : below) {
      if (record.level == 0 && nodes[node].leaf_switch == 0) nodes[node].leaf_switch = number;
      if (optional || std::ssize(below) <= reach[node]) continue;
      reach[node] = static_cast<std::int32_t>(below.size());
      nodes[node].fabric = number;
    }
  }
}

bool topology_is_beyond_model(const job_record_t& /*job*/) { return false; }

bool options_are_beyond_model(const job_record_t& /*job*/) { return false; }

Exclusive exclusiveness(const job_record_t& job) {
  const std::uint8_t wish = job.details->whole_node;
  if (wish == WHOLE_NODE_REQUIRED) return Exclusive::node;
  if (wish == WHOLE_NODE_MCS) return Exclusive::security_label;
  const bool by_partition =
      job.part_ptr != nullptr && (job.part_ptr->flags & PART_FLAG_EXCLUSIVE_USER) != 0;
  return wish == WHOLE_NODE_USER || by_partition ? Exclusive::user : Exclusive::no;
}

std::uint32_t priority_in(const job_record_t& job, std::size_t position) {
  const bool per_partition = job.part_ptr_list != nullptr && job.priority_array != nullptr;
  return per_partition ? job.priority_array[position] : job.priority;
}

const char* reason_text(std::uint32_t reason) {
  return job_reason_string(static_cast<job_state_reason>(reason));
}

bool preempts_by_qos() { return view(slurm_conf.preempt_type).ends_with("qos"); }

Recurrence recurrence_of(const slurmctld_resv_t& reservation) {
  const auto has = [&](std::uint64_t flag) { return (reservation.flags & flag) != 0; };
  if (has(RESERVE_FLAG_HOURLY)) return Recurrence::hourly;
  if (has(RESERVE_FLAG_DAILY)) return Recurrence::daily;
  if (has(RESERVE_FLAG_WEEKDAY)) return Recurrence::weekdays;
  if (has(RESERVE_FLAG_WEEKEND)) return Recurrence::weekends;
  return has(RESERVE_FLAG_WEEKLY) ? Recurrence::weekly : Recurrence::none;
}

std::int32_t reserved_cores(const slurmctld_resv_t& reservation, NodeIndex node) {
  std::int32_t cores = 0;
  for (std::int32_t core = 0; core < node_record(node)->tot_cores; ++core) {
    cores += is_reserved(reservation.core_bitmap, node, core) ? 1 : 0;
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
  bitstr_t* nodes = nullptr;
  node_name2bitmap(names, true, &nodes);
  return Bitmap(nodes);
}

int select_job_nodes(job_record_t& job, bool backfilled, Bitmap* could_use) {
  bitstr_t* chosen = nullptr;
  const int result =
      select_nodes(&job, could_use != nullptr, could_use != nullptr ? &chosen : nullptr, nullptr,
                   false, backfilled ? SLURMDB_JOB_FLAG_BACKFILL : SLURMDB_JOB_FLAG_SCHED);
  if (could_use != nullptr) could_use->reset(chosen);
  return result;
}

void launch(job_record_t& job) {
  if (job.batch_flag == 0) {
    srun_allocate(&job);
  } else if (!IS_JOB_CONFIGURING((&job))) {
    launch_job(&job);
  }
}

}  // namespace dovetail::host
