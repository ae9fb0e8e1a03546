// For the dovetail command: Slurm's public headers, and all that differs between its releases.
#pragma once

#include <slurm/slurm.h>
#include <slurm/slurm_errno.h>
#include <slurm/slurmdb.h>

#include <cstdint>
#include <numeric>
#include <span>
#include <string_view>
#include <vector>

#include "host/release/capabilities.hpp"

// libslurm exports these, and its headers leave them out.
extern "C" {
int slurm_bit_test(bitstr_t* bits, std::int64_t position);
std::int64_t slurm_bit_size(bitstr_t* bits);
#if DOVETAIL_SLURM_HAS(REASON_TABLE)
const char* slurm_job_state_reason_string(enum job_state_reason reason);
#else
char* slurm_job_reason_string(enum job_state_reason reason);
#endif
}

namespace dovetail::records {

inline constexpr std::uint16_t kEnforcesAssociations = 1;
inline constexpr std::uint16_t kEnforcesLimits = 2;

/// Whether a slurm.conf without SelectType means select/linear.
inline constexpr bool kLinearByDefault = !DOVETAIL_SLURM_HAS(CONS_TRES_BY_DEFAULT);
/// Whether Slurm refuses reservations of cores unless the select plugin has a stock name.
inline constexpr bool kReservesCoresByStockName = !DOVETAIL_SLURM_HAS(CORES_BY_PLUGIN_ID);

#if DOVETAIL_SLURM_HAS(SELECT_FLAG_NAMES)
inline constexpr unsigned kByCpu = SELECT_CPU, kByCore = SELECT_CORE, kBySocket = SELECT_SOCKET,
                          kByMemory = SELECT_MEMORY, kOneTaskPerCore = SELECT_ONE_TASK_PER_CORE,
                          kLeastLoaded = SELECT_LLN;
#else
inline constexpr unsigned kByCpu = CR_CPU, kByCore = CR_CORE, kBySocket = CR_SOCKET,
                          kByMemory = CR_MEMORY, kOneTaskPerCore = CR_ONE_TASK_PER_CORE,
                          kLeastLoaded = CR_LLN;
#endif

inline constexpr bool kAccountsCoverSubaccounts = DOVETAIL_SLURM_HAS(SUBACCOUNT_ACCESS);
/// Whether the API leaves out cloud nodes that are powered down, unless they are asked for by name.
inline constexpr bool kHidesCloudNodes = !DOVETAIL_SLURM_HAS(VISIBLE_CLOUD_NODES);

#ifdef PREEMPT_MODE_PRIORITY
inline constexpr unsigned kPreemptsByPriority = PREEMPT_MODE_PRIORITY;
#else
inline constexpr unsigned kPreemptsByPriority = 0;
#endif

inline const char* preempt_parameters_of([[maybe_unused]] const slurm_conf_t& conf) {
#if DOVETAIL_SLURM_HAS(PREEMPT_PARAMETERS)
  return conf.preempt_params;
#else
  return nullptr;
#endif
}

/// The name under which `scontrol show topology` has the partition's switches or blocks: empty for
/// the cluster's own, and null if there are none.
inline const char* topology_of([[maybe_unused]] const partition_info_t& partition,
                               [[maybe_unused]] const slurm_conf_t& conf) {
#if DOVETAIL_SLURM_HAS(PARTITION_TOPOLOGIES)
  // With topology.yaml, TopologyPlugin says nothing.
  return partition.topology_name != nullptr ? partition.topology_name : "";
#else
  const std::string_view plugin = conf.topology_plugin != nullptr ? conf.topology_plugin : "";
  return plugin == "topology/tree" || plugin == "topology/block" ? "" : nullptr;
#endif
}

template <typename Item>
std::vector<const Item*> items_of(decltype(slurm_conf_t::job_defaults_list) list) {
  std::vector<const Item*> items;
  if (list == nullptr) return items;
  items.reserve(static_cast<std::size_t>(slurm_list_count(list)));
  auto* iterator = slurm_list_iterator_create(list);
  while (const void* item = slurm_list_next(iterator))
    items.push_back(static_cast<const Item*>(item));
  slurm_list_iterator_destroy(iterator);
  return items;
}

inline void free_conf(slurm_conf_t* conf) {
#if DOVETAIL_SLURM_HAS(FREE_CONF)
  slurm_free_conf(conf);
#else
  slurm_free_ctl_conf(conf);
#endif
}

inline const char* reason_of(const slurm_job_info_t& job) {
#if DOVETAIL_SLURM_HAS(REASON_TABLE)
  return slurm_job_state_reason_string(static_cast<job_state_reason>(job.state_reason));
#else
  return slurm_job_reason_string(static_cast<job_state_reason>(job.state_reason));
#endif
}

inline bool was_given_tasks(const slurm_job_info_t& job) {
  return (job.bitflags & JOB_NTASKS_SET) != 0;
}

/// The most nodes that a waiting job asked for, or zero. `least` is the fewest that it asked for.
inline std::uint32_t max_nodes_of(const slurm_job_info_t& job, std::uint32_t least) {
#if DOVETAIL_SLURM_HAS(IMPLICIT_MAX_NODES)
  // It fills in the number of tasks, which is no range of nodes to be used in full.
  if ((job.bitflags & JOB_IMPLICIT_MAX_NODES) != 0) return 0;
#elif DOVETAIL_SLURM_HAS(ESTIMATED_MAX_NODES)
  // For a plain number of tasks, they may report their own estimate of the nodes as both bounds.
  const bool is_plain = was_given_tasks(job) && job.ntasks_per_node == 0 && job.cpus_per_task <= 1;
  if (is_plain && job.max_nodes == job.num_nodes && least == 1 && job.num_nodes > 1) return 0;
#endif
  // After a requeue it reports only the nodes of the last run, which were within the bound.
  if (job.max_nodes == 0 && job.restart_cnt > 0 && (least > 1 || job.num_nodes == 1))
    return job.num_nodes;
  return job.max_nodes < NO_VAL ? job.max_nodes : 0;
}

struct NodeUse {
  std::uint16_t cpus = 0;
  std::uint64_t memory_mb = 0;
};

inline NodeUse use_of(const node_info_t& node) {
#if DOVETAIL_SLURM_HAS(ONE_SELECT_PLUGIN)
  return {node.alloc_cpus, node.alloc_memory};
#else
  NodeUse use;
  if (node.select_nodeinfo == nullptr) return use;
  slurm_get_select_nodeinfo(node.select_nodeinfo, SELECT_NODEDATA_SUBCNT, NODE_STATE_ALLOCATED,
                            &use.cpus);
  slurm_get_select_nodeinfo(node.select_nodeinfo, SELECT_NODEDATA_MEM_ALLOC, NODE_STATE_ALLOCATED,
                            &use.memory_mb);
  return use;
#endif
}

/// What a job has of each of its nodes, in their order. SHOW_DETAIL sends this to every user, but
/// 22.05 has no accessor for the memory and later releases have none at all. So this spells out how
/// the record begins, which is the same in every release that configure accepts.
inline std::vector<NodeUse> uses_of(const slurm_job_info_t& job) {
  struct Resources {
    const void* core_bitmaps[2];
    std::uint32_t runs;
    const std::uint16_t* run_values;
    const std::uint32_t* run_lengths;
    const std::uint16_t* cpus;
    const std::uint16_t* others[2];
    std::uint16_t select_type;
    const std::uint64_t* memory_mb;
  };
  const auto* held = reinterpret_cast<const Resources*>(job.job_resrcs);
  if (held == nullptr || held->cpus == nullptr || held->run_lengths == nullptr) return {};
  std::vector<NodeUse> uses(std::accumulate(held->run_lengths, held->run_lengths + held->runs, 0U));
  for (std::size_t i = 0; i < uses.size(); ++i) {
    uses[i] = {held->cpus[i], held->memory_mb != nullptr ? held->memory_mb[i] : 0};
  }
  return uses;
}

inline int load_factors(priority_factors_response_msg_t** answer) {
#if DOVETAIL_SLURM_HAS(SEPARATE_FACTORS)
  return slurm_load_job_prio(answer, SHOW_LOCAL);
#else
  return slurm_load_job_prio(answer, nullptr, nullptr, nullptr, SHOW_LOCAL);
#endif
}

inline std::uint32_t job_id_of(const priority_factors_object_t& row) {
#if DOVETAIL_SLURM_HAS(STEP_ID_IN_SPRIO)
  return row.step_id.job_id;
#else
  return row.job_id;
#endif
}

inline const char* qos_of([[maybe_unused]] const priority_factors_object_t& row) {
#if DOVETAIL_SLURM_HAS(SEPARATE_FACTORS)
  return row.qos;
#else
  return nullptr;
#endif
}

/// Null for a priority that was set by hand.
inline const auto* factors_of(const priority_factors_object_t& row) {
#if DOVETAIL_SLURM_HAS(SEPARATE_FACTORS)
  return row.direct_prio > 0 ? nullptr : row.prio_factors;
#else
  return row.direct_prio > 0 ? nullptr : &row;
#endif
}

}  // namespace dovetail::records
