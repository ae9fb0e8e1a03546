#include <fmt/core.h>

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "cli/check_live.hpp"
#include "text/words.hpp"

namespace dovetail::cli {
namespace {

// Keys are named one by one, so that one which a later Slurm adds stays out. Those that need
// slurmdbd are left out, and so are limits, which could turn the trial's jobs away.
constexpr std::string_view kTrialClusterKeys =
    "PluginDir SchedulerType SchedulerParameters SchedulerTimeSlice SelectType "
    "SelectTypeParameters PreemptType PreemptMode PreemptParameters PreemptExemptTime PriorityType "
    "PriorityFlags PriorityCalcPeriod PriorityDecayHalfLife PriorityUsageResetPeriod "
    "PriorityFavorSmall PriorityMaxAge PriorityWeightAge PriorityWeightAssoc "
    "PriorityWeightFairshare PriorityWeightJobSize PriorityWeightPartition PriorityWeightQOS "
    "TopologyPlugin TopologyParam GresTypes Licenses DefMemPerCPU DefMemPerNode DefMemPerGPU "
    "DefCpuPerGPU OverTimeLimit";
constexpr std::string_view kTrialNodeKeys =
    "CPUs Procs Boards Sockets SocketsPerBoard CoresPerSocket ThreadsPerCore RealMemory Gres "
    "CoreSpecCount MemSpecLimit Feature Features Weight Topology";
constexpr std::string_view kTrialPartitionKeys =
    "PriorityTier PriorityJobFactor PreemptMode SelectTypeParameters LLN Topology";

using TrialKeys = std::vector<std::string_view>;

TrialKeys trial_keys(std::string_view all, const SlurmConf& site) {
  TrialKeys keys = text::split(all, " ");
  if (site.options.text("PreemptType").ends_with("qos"))
    std::erase_if(keys, [](std::string_view key) { return key.starts_with("Preempt"); });
  return keys;
}

std::string copied_pairs(const SlurmOptions& options, const TrialKeys& keys, char before) {
  std::string pairs;
  for (const std::string_view key : keys) {
    if (const std::string_view value = options.text(key); !value.empty())
      pairs += fmt::format("{}{}=\"{}\"", before, key, value);
  }
  return pairs;
}

}  // namespace

std::string trial_slurm_conf(const SlurmConf& site, const std::vector<std::string>& switch_lines,
                             const std::string& folder, const std::string& user) {
  // The nodes never answer. Until MessageTimeout has passed, Slurm takes them for usable.
  std::string conf = fmt::format(
      "ClusterName=trial\nSlurmctldHost=localhost(127.0.0.1)\nSlurmUser={1}\nSlurmdUser={1}\n"
      "AuthInfo=\"socket={0}/munge\"\nStateSaveLocation=\"{0}/state\"\n"
      "SlurmctldPidFile=\"{0}/slurmctld.pid\"\nMailProg=/bin/true\nProctrackType=proctrack/pgid\n"
      "SlurmdPort={2}\nSlurmdTimeout=0\nMessageTimeout=100",
      folder, user, kTrialNodePort);
  SlurmOptions options = site.options;
  for (const std::string& line : switch_lines)
    options.set({.key = line.substr(0, line.find('=')), .value = line.substr(line.find('=') + 1)});
  conf += copied_pairs(options, trial_keys(kTrialClusterKeys, site), '\n');

  const TrialKeys node_keys = trial_keys(kTrialNodeKeys, site);
  for (const SlurmNode& node : site.nodes) {
    conf += fmt::format("\nNodeName={} NodeAddr=127.0.0.1 State=IDLE{}", node.name,
                        copied_pairs(node.kind->options, node_keys, ' '));
  }
  const TrialKeys partition_keys = trial_keys(kTrialPartitionKeys, site);
  for (const SlurmPartition& partition : site.partitions) {
    std::string nodes;
    for (const std::uint32_t node : partition.nodes)
      nodes += (nodes.empty() ? " Nodes=" : ",") + site.nodes[node].name;
    conf += fmt::format("\nPartitionName={}{}{}", partition.name, nodes,
                        copied_pairs(partition.options, partition_keys, ' '));
  }
  return conf + "\n";
}

std::vector<TrialNode> trial_nodes(const SlurmConf& site) {
  constexpr std::size_t kMostShapes = 32;
  std::set<const SlurmNodeKind*> kinds;
  std::set<std::string> shapes;
  std::vector<TrialNode> chosen;
  for (const SlurmPartition& partition : site.partitions) {
    for (const std::uint32_t position : partition.nodes) {
      const SlurmNode& node = site.nodes[position];
      const SlurmNodeKind& kind = *node.kind;
      if (chosen.size() == kMostShapes) return chosen;
      if (!kinds.insert(&kind).second) continue;
      const std::string shape = fmt::format("{} {} {} {} {}", kind.cpus, kind.sockets, kind.cores(),
                                            kind.memory_mb, kind.options.text("Gres"));
      if (shapes.insert(shape).second) chosen.push_back({node.name, partition.name});
    }
  }
  return chosen;
}

}  // namespace dovetail::cli
