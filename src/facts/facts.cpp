#include "facts/facts.hpp"

#include <set>

namespace dovetail {

PartitionFacts partition_under(const ConfigFacts& config) {
  PartitionFacts partition;
  partition.grain = config.grain;
  partition.default_memory = config.default_memory;
  partition.cpus_per_gpu = config.cpus_per_gpu;
  partition.memory_per_gpu_mb = config.memory_per_gpu_mb;
  partition.over_time_limit = config.over_time_limit;
  partition.preemption = config.preemption;
  partition.least_loaded = config.least_loaded;
  return partition;
}

void number_switches(const std::vector<SwitchFacts>& switches, bool optional,
                     std::vector<NodeFacts>& nodes) {
  std::vector<std::size_t> reach(switches.empty() ? 0 : nodes.size());
  std::int32_t number = 0;
  for (const auto& [is_leaf, below] : switches) {
    ++number;
    for (const NodeIndex node : below) {
      if (is_leaf && nodes[node].leaf_switch == 0) nodes[node].leaf_switch = number;
      if (optional || below.size() <= reach[node]) continue;
      reach[node] = below.size();
      nodes[node].fabric = number;
    }
  }
}

void number_blocks(const std::vector<BlockFacts>& blocks, PartitionFacts& partition,
                   std::vector<NodeFacts>& nodes) {
  std::set<std::int32_t> sizes;
  std::int32_t number = 0;
  for (const BlockFacts& block : blocks) {
    sizes.insert(block.size);
    if (!block.is_base) continue;
    ++number;
    for (const NodeIndex node : block.nodes) {
      if (contains(partition.nodes, node)) nodes[node].topology_block = number;
    }
  }
  partition.block_sizes.assign(sizes.begin(), sizes.end());
}

bool is_planned_limit(std::string_view reason) {
  // Slurm has some 200 reasons, and names them regularly: AssocGrpCpuLimit, QOSMaxJobsPerUserLimit.
  const auto says = [&](std::string_view word) {
    return reason.find(word) != std::string_view::npos;
  };
  if (says("Grp") && says("RunMin")) return true;
  return (says("Grp") || says("PerUser") || says("PerAccount") || says("PerNode") ||
          says("MaxJobs")) &&
         !says("Min") && !says("Wall");
}

}  // namespace dovetail
