#include "config/rules_in_force.hpp"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <map>
#include <numeric>
#include <set>
#include <vector>

namespace dovetail {
namespace {

/// Smaller blocks keep no cores together to speak of.
constexpr std::int32_t kSmallestBlock = 4;
/// No socket is larger; the bound keeps the search for blocks short whatever a node claims.
constexpr std::int32_t kLargestBlock = 1024;

/// Snapshots of version 1 hold only the numbers, so one that is not the default was given too.
GivenRules given_in(const PlacementRules& rules) {
  const PlacementRules defaults;
  GivenRules given = rules.given;
  given.one_node |= rules.single_node_cores != defaults.single_node_cores ||
                    rules.large_node_cores != defaults.large_node_cores ||
                    rules.large_node_memory_mb != defaults.large_node_memory_mb;
  given.hybrid_blocks |= rules.hybrid_block_cores != defaults.hybrid_block_cores;
  given.full_nodes |= rules.full_nodes_from_cores != defaults.full_nodes_from_cores;
  given.blocks |= rules.block_cores != defaults.block_cores ||
                  rules.other_block_cores != defaults.other_block_cores;
  given.any |= given != GivenRules{} || !rules.enabled;
  return given;
}

struct Hardware {
  std::set<std::int32_t> node_sizes;
  /// The cores of the smallest socket, or NUMA or L3 domain.
  std::int32_t domain_cores = kLargestBlock;
};

Hardware hardware_of(const Settings& settings, std::span<const Node> nodes,
                     const NodeSet& members) {
  Hardware hardware;
  std::set<const std::vector<int>*> topologies;
  for (const NodeIndex member : members) {
    const Node& node = nodes[member];
    if (node.capacity.cores == 0) continue;
    hardware.node_sizes.insert(node.capacity.cores);
    // With only CPUs= given, Slurm counts each as a socket, which says nothing about the hardware.
    if (node.cores_per_socket > 1) {
      hardware.domain_cores = std::min(hardware.domain_cores, node.cores_per_socket);
    }
    const std::vector<int>* domains = settings.core_domains(node.name);
    // The topology of another kind of node is not used.
    const bool fits = domains != nullptr && node.capacity.cores <= std::ssize(*domains) &&
                      std::ssize(*domains) - node.capacity.cores < node.cores_per_socket;
    if (fits && topologies.insert(domains).second) {
      hardware.domain_cores = std::min(hardware.domain_cores, smallest_domain(*domains));
    }
  }
  return hardware;
}

bool suits_defaults(const Hardware& hardware) {
  return std::ranges::all_of(hardware.node_sizes,
                             [](std::int32_t cores) { return cores == 24 || cores == 36; });
}

PlacementRules preferences_for(const Hardware& hardware) {
  std::int32_t common = 0;
  for (const std::int32_t size : hardware.node_sizes) common = std::gcd(common, size);
  std::vector<std::int32_t> blocks;
  for (std::int32_t size = hardware.domain_cores; size >= kSmallestBlock; --size) {
    if (common % size == 0) blocks.push_back(size);
  }
  const std::int32_t largest_block = blocks.empty() ? 0 : blocks.front();
  return {.single_node_cores = *hardware.node_sizes.rbegin(),
          .large_node_cores = 0,
          .hybrid_block_cores = largest_block,
          .full_nodes_from_cores = 0,
          .block_cores = blocks,
          .other_block_cores = largest_block,
          .wait = 0};
}

}  // namespace

std::int32_t smallest_domain(const std::vector<int>& domains) {
  std::map<int, std::int32_t> sizes;
  for (const int domain : domains) ++sizes[domain];
  std::int32_t smallest = std::numeric_limits<std::int32_t>::max();
  for (const auto& [domain, cores] : sizes) smallest = std::min(smallest, cores);
  return smallest;
}

PlacementRules rules_for_nodes(const Settings& settings, std::span<const Node> nodes,
                               const NodeSet& members) {
  const Hardware hardware = hardware_of(settings, nodes, members);
  return suits_defaults(hardware) ? PlacementRules{} : preferences_for(hardware);
}

PlacementRules rules_in_force(const Settings& settings, std::string_view partition,
                              std::span<const Node> nodes, const NodeSet& members) {
  PlacementRules rules = settings.rules_for(partition);
  rules.given = given_in(rules);
  if (rules.given.any) return rules;
  const Hardware hardware = hardware_of(settings, nodes, members);
  return suits_defaults(hardware) ? rules : preferences_for(hardware);
}

}  // namespace dovetail
