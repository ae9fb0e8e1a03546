// Copies the records that slurmctld and its public API have in common. Only public headers are
// used.
#pragma once

#include <slurm/slurm.h>
#include <slurm/slurmdb.h>

#include <cstdint>
#include <limits>
#include <map>
#include <span>
#include <string>
#include <string_view>

#include "facts/facts.hpp"
#include "host/release/capabilities.hpp"
#include "text/slurm_text.hpp"

namespace dovetail::records {

inline std::string_view view(const char* text) { return text != nullptr ? text : ""; }

/// NO_VAL and INFINITE are the two largest values of any width.
template <typename Unsigned>
bool is_set(Unsigned value) {
  return value < std::numeric_limits<Unsigned>::max() - 1;
}

template <typename Unsigned>
std::int64_t set_or(Unsigned value, std::int64_t otherwise) {
  return is_set(value) ? static_cast<std::int64_t>(value) : otherwise;
}

inline std::int32_t set_or_zero(std::uint16_t value) { return is_set(value) ? value : 0; }

inline Seconds minutes_or(std::uint32_t minutes, Seconds otherwise) {
  return is_set(minutes) ? minutes * kMinute : otherwise;
}

inline Memory memory_of(std::uint64_t value) {
  if (!is_set(value)) return {};
  return {static_cast<std::int64_t>(value & ~MEM_PER_CPU), (value & MEM_PER_CPU) != 0};
}

/// A bit of a job's flags that Slurm does not use. It saves the flags with the job and shows them
/// in its API, and lets no user change this one.
inline constexpr std::uint64_t kStartedRequeueable = std::uint64_t{1} << 62U;

/// A job may have borrowed its nodes because it could be requeued, so Requeue=0 counts only from
/// its next start.
inline bool is_requeueable(bool is_batch, bool is_heterogeneous, bool is_pending, bool requeue,
                           std::uint64_t flags) {
  return is_batch && !is_heterogeneous &&
         (requeue || (!is_pending && (flags & kStartedRequeueable) != 0));
}

JobFacts::State state_of(std::uint32_t job_state);
ConfigFacts config_of(const slurm_conf_t& conf);
void read_node_state(std::uint32_t state, NodeFacts& node);
/// Jobs get a node by its active features, unless a plugin can change them.
Names features_of(const slurm_conf_t& conf, const char* available, const char* active);
/// Its start must be set.
void read_reservation_flags(std::uint64_t flags, ReservationFacts& reservation);
void read_reservation_members(const char* users, const char* accounts,
                              ReservationFacts& reservation);

/// For --ntasks-per-node and a range of nodes, srun and newer controllers fill in the tasks of the
/// fewest nodes. The job still gets as many nodes as it can. max_nodes is zero if it is not given.
inline bool are_filled_in(std::int64_t tasks, std::int64_t per_node, std::int64_t min_nodes,
                          std::int64_t max_nodes) {
  return max_nodes > min_nodes && tasks == min_nodes * per_node;
}

/// In two releases, `srun -n40 --ntasks-per-node=16` starts 48 tasks. In a batch job it does not.
inline std::uint32_t tasks_to_start(std::uint32_t tasks, std::uint32_t per_node, bool is_batch) {
  constexpr bool kFillsNodes =
      DOVETAIL_SLURM_HAS(TASKS_FROM_NODES) && !DOVETAIL_SLURM_HAS(TASKS_AS_GIVEN);
  if (!kFillsNodes || is_batch || per_node == 0 || per_node >= NO_VAL16) return tasks;
  return (tasks + per_node - 1) / per_node * per_node;
}

using TresNames = std::span<char* const>;
/// By id.
using QosNames = std::map<std::uint32_t, std::string>;
QosFacts qos_of(const slurmdb_qos_rec_t& record, TresNames tres, const QosNames& all,
                const ConfigFacts& config);
AssociationFacts association_of(const slurmdb_assoc_rec_t& record, TresNames tres);

/// The options of a partition, as slurmctld keeps them and as its API gives them.
using List = decltype(partition_info_t::job_defaults_list);
void read_partition_modes(unsigned select_type, std::uint16_t preempt_mode,
                          std::uint16_t over_time_limit, List job_defaults,
                          PartitionFacts& partition);
Names restricted_to(const char* list);

/// RestrictedCoresPerGPU, where the release has it, and once the node has named those cores.
std::int32_t cores_kept_per_gpu(const auto& node) {
  if constexpr (requires { node.res_cores_per_gpu; }) {
    return view(node.gpu_spec).empty() ? 0 : set_or_zero(node.res_cores_per_gpu);
  }
  return 0;
}

std::int64_t max_cpus_per_socket(const auto& partition) {
  if constexpr (requires { partition.max_cpus_per_socket; }) {
    return set_or(partition.max_cpus_per_socket, kUnlimited);
  }
  return kUnlimited;
}

/// A list of node counts and --segment, where the record has them.
void read_sizes(const auto& record, Submission& job) {
  if constexpr (requires { record.job_size_str; })
    job.sizes = numbers_in_ranges(view(record.job_size_str));
  if constexpr (requires { record.segment_size; })
    job.segment_nodes = set_or_zero(record.segment_size);
}

/// Without its nodes.
PartitionFacts partition_of(const auto& record, const ConfigFacts& config) {
  PartitionFacts partition = partition_under(config);
  partition.name = view(record.name);
  partition.up = (record.state_up & PARTITION_SCHED) != 0;
  partition.allowed_accounts = restricted_to(record.allow_accounts);
  partition.denied_accounts = parse_names(view(record.deny_accounts));
  partition.allowed_qos = restricted_to(record.allow_qos);
  partition.denied_qos = parse_names(view(record.deny_qos));
  partition.qos = view(record.qos_char);
  partition.tier = record.priority_tier;
  partition.min_nodes = set_or(record.min_nodes, 0);
  partition.max_nodes = set_or(record.max_nodes, kUnlimited);
  partition.max_cpus_per_node = set_or(record.max_cpus_per_node, kUnlimited);
  partition.max_cpus_per_socket = max_cpus_per_socket(record);
  partition.max_time = minutes_or(record.max_time, kYear);
  partition.default_time =
      record.default_time == NO_VAL ? 0 : minutes_or(record.default_time, kYear);
  if (record.def_mem_per_cpu != 0) partition.default_memory = memory_of(record.def_mem_per_cpu);
  partition.exclusive = record.max_share == 0;
  partition.may_oversubscribe = (record.max_share & ~SHARED_FORCE) > 1;
  partition.must_oversubscribe = (record.max_share & SHARED_FORCE) != 0;
  partition.exclusive_user = (record.flags & PART_FLAG_EXCLUSIVE_USER) != 0;
  partition.least_loaded |= (record.flags & PART_FLAG_LLN) != 0;
  read_partition_modes(record.cr_type, record.preempt_mode, record.over_time_limit,
                       record.job_defaults_list, partition);
  return partition;
}

}  // namespace dovetail::records
