#pragma once

#include <compare>
#include <cstdint>
#include <limits>
#include <vector>

#include "model/hash.hpp"
#include "model/node.hpp"
#include "model/resources.hpp"
#include "model/rules.hpp"

namespace dovetail {

inline constexpr std::int32_t kUnlimited = std::numeric_limits<std::int32_t>::max() / 2;

/// What the cluster hands out: SelectTypeParameters, or the whole node for --exclusive.
enum class Grain : std::uint8_t { cpu, core, socket, node };

/// What a job's tasks take of any node that they are on. CPUs are hardware threads, as in Slurm.
struct Footprint {
  Grain grain = Grain::core;
  std::int32_t cpus_per_task = 1;
  /// --ntasks-per-core=1: a task's CPUs are rounded up to whole cores.
  bool tasks_share_no_core = false;
  std::int32_t min_cpus = 0;
  /// The per-node limits of the job's QOS or association.
  std::int32_t max_cpus = kUnlimited;
  std::int32_t max_memory_mb = kUnlimited;
  /// --ntasks-per-socket, or zero.
  std::int32_t max_tasks_per_socket = 0;
  /// How many threads of a core the tasks may run on.
  std::int32_t threads_used = kUnlimited;
  /// How many threads of a core count towards memory_per_cpu_mb.
  std::int32_t threads_charged = kUnlimited;

  std::int32_t memory_per_cpu_mb = 0;
  std::int32_t memory_per_task_mb = 0;
  std::int32_t memory_per_node_mb = 0;
  /// --mem=0.
  bool all_memory = false;
  /// False without CR_*_Memory: memory then only tells which rule applies.
  bool books_memory = true;

  Devices devices_per_node{};
  Devices devices_per_task{};
  /// The slot that counts CPUs towards the partition's MaxCPUsPerNode, or -1.
  std::int32_t cpu_quota_slot = -1;

  auto operator<=>(const Footprint&) const = default;
};

/// At least this many of a job's nodes are among these.
struct NodeCount {
  NodeSet nodes;
  std::int32_t count = 0;

  auto operator<=>(const NodeCount&) const = default;
};

/// Everything that decides where a job may lie, and nothing about when.
struct Request {
  /// Zero: tasks_per_node (at least one) on each node that the job gets.
  std::int32_t tasks = 1;
  std::int32_t tasks_per_node = 0;
  std::int32_t min_nodes = 1;
  std::int32_t max_nodes = kUnlimited;
  /// A node range, or --spread-job: as many nodes as the earliest start allows.
  bool most_nodes = false;
  /// -N 1,2,4: the only numbers of nodes that it may have, ascending.
  std::vector<std::int32_t> sizes;
  Footprint footprint;
  /// --gpus and the like: shared out over the job's nodes.
  Devices devices_per_job{};
  std::int32_t cpus_per_gpu = 0;
  std::int32_t memory_per_gpu_mb = 0;
  Span span;

  /// In Snapshot::node_sets: the nodes of its partition, reservation and features.
  std::uint32_t node_set = 0;
  /// -x. It is kept apart, so that jobs with lists of their own still share a node set.
  NodeSet excluded_nodes;
  /// -w.
  NodeSet required_nodes;
  /// -C '[rack1|rack2]': all of its nodes are in one of these.
  std::vector<NodeSet> node_choices;
  /// -C '[big*2&small*1]'. No node counts for two of them.
  std::vector<NodeCount> node_counts;
  /// --contiguous: its nodes follow each other in Snapshot::nodes.
  bool contiguous = false;
  /// See PartitionFacts::block_sizes. Empty unless the job could span nodes.
  std::vector<std::int32_t> block_sizes;
  /// --segment, or zero.
  std::int32_t segment_nodes = 0;
  /// In Snapshot::partitions.
  std::uint32_t partition = 0;
  /// The model knows only a part of the request. It books that, and the host places the job.
  bool beyond_model = false;
  /// The job would not start as it was planned. The host places it, and it books whole nodes.
  bool left_to_ledger = false;
  /// It may well not fit on its nodes at all: a service class has narrowed them, or it has others.
  bool confined = false;

  auto operator<=>(const Request&) const = default;
};

/// Of the parts in which requests differ most often, but for the nodes that they exclude.
inline std::uint64_t hash_of_needs(const Request& request) {
  const Footprint& task = request.footprint;
  std::uint64_t hash = request.node_set;
  for (const std::int32_t value :
       {request.tasks, request.min_nodes, task.cpus_per_task, task.memory_per_cpu_mb,
        task.memory_per_node_mb, task.devices_per_node[kGpuSlot]}) {
    hash = combine(hash, static_cast<std::uint64_t>(value));
  }
  return hash;
}

}  // namespace dovetail
