#include "replay/cluster.hpp"

#include <algorithm>
#include <numeric>
#include <optional>
#include <stdexcept>
#include <string>

#include "placement/footprint.hpp"
#include "replay/slurm_facts.hpp"
#include "snapshot/site.hpp"
#include "text/words.hpp"

namespace dovetail::replay {
namespace {

void read_topology(const SlurmOptions& options, const std::string& path, const FileSource& files,
                   Facts& facts) {
  const std::string plugin = text::lower(options.text("TopologyPlugin"));
  const std::optional<std::string> contents =
      plugin == "topology/tree" ? files(path) : std::nullopt;
  if (contents) {
    read_switches(*contents, path, has_word(options, "TopologyParam", "TopoOptional"), facts.nodes);
  } else if (plugin == "topology/tree" || plugin == "topology/block" ||
             plugin == "topology/3d_torus") {
    facts.gaps.emplace_back(
        "the topology, which a replay takes only from a topology.conf of switches");
  }
}

}  // namespace

Cluster several_clusters(const std::vector<std::int32_t>& sizes, std::int32_t component,
                         const Settings& settings) {
  Cluster cluster{.cpus = std::accumulate(sizes.begin(), sizes.end(), 0),
                  .flat = sizes.size() == 1,
                  .component = std::min(component > 0 ? component : std::ranges::min(sizes),
                                        std::ranges::max(sizes))};
  Facts& facts = cluster.facts;
  facts.settings.rules = {.enabled = false};
  facts.settings.soft_limits = settings.soft_limits;
  for (const ServiceClass& each : settings.classes) {
    if (each.unit == ServiceClass::Unit::gpu || !each.nodes.empty()) {
      throw std::runtime_error(
          "ServiceClass=" + each.name +
          " has GPUs or named nodes, and a flat pool has none. Add --slurm-conf FILE");
    }
    if (each.unit == ServiceClass::Unit::node && each.own > 0) {
      throw std::runtime_error(
          "ServiceClass=" + each.name +
          " owns nodes, and a flat pool has none. Add Unit=core, or --slurm-conf FILE");
    }
    facts.settings.classes.emplace_back(each).unit = ServiceClass::Unit::core;
  }
  PartitionFacts& all = facts.partitions.emplace_back();
  all.name = "pool";
  all.least_loaded = !cluster.flat;
  for (const std::int32_t size : sizes) {
    all.nodes.push_back(static_cast<NodeIndex>(facts.nodes.size()));
    NodeFacts& node = facts.nodes.emplace_back();
    node.name = "pool" + std::to_string(facts.nodes.size());
    node.cores = node.cores_per_socket = size;
  }
  return cluster;
}

std::vector<std::int32_t> parse_cluster_sizes(std::string_view text) {
  constexpr std::int64_t kMostClusters = 1000;
  constexpr std::int64_t kLargest = 1'000'000;
  std::vector<std::int32_t> sizes;
  for (const std::string_view item : text::split(text, ",")) {
    const std::size_t times = item.find_first_of("xX");
    const std::int64_t count =
        times == std::string_view::npos
            ? 1
            : text::whole_number(text::trim(item.substr(0, times))).value_or(0);
    const std::int64_t size = text::whole_number(text::trim(item.substr(times + 1))).value_or(0);
    if (count < 1 || count > kMostClusters - std::ssize(sizes) || size < 1 || size > kLargest) {
      sizes.clear();
      break;
    }
    sizes.insert(sizes.end(), static_cast<std::size_t>(count), static_cast<std::int32_t>(size));
  }
  if (!sizes.empty()) return sizes;
  throw std::invalid_argument(
      "--clusters " + text::quote(text) +
      ": write 4x32 or 32,32,64, for at most 1,000 clusters of up to a million processors");
}

std::vector<std::int32_t> pieces_of(std::int32_t cpus, std::int32_t component) {
  const std::int32_t count = (cpus - 1) / component + 1;
  std::vector<std::int32_t> pieces(static_cast<std::size_t>(count), cpus / count);
  std::fill_n(pieces.begin(), cpus % count, cpus / count + 1);
  return pieces;
}

Cluster cluster_from(const SlurmConf& conf, const Settings& settings, const std::string& path,
                     const FileSource& files) {
  Cluster cluster{.facts = facts_from(conf),
                  .bills_the_largest = has_word(conf.options, "PriorityFlags", "MAX_TRES")};
  Facts& facts = cluster.facts;
  facts.settings = settings;
  read_topology(conf.options, beside(path, "topology.conf"), files, facts);
  cluster.billing_weights.resize(facts.partitions.size());
  for (std::uint32_t index = 0; index < conf.partitions.size(); ++index) {
    const SlurmOptions& options = conf.partitions[index].options;
    if (has_word(options, "Default", "YES")) cluster.default_partition = index;
    cluster.billing_weights[index] = weights_in(options, "TRESBillingWeights");
  }
  NodeSet all(facts.nodes.size());
  std::iota(all.begin(), all.end(), 0);
  Counts tres = tres_of(facts, all);
  cluster.cpus = saturated(tres["cpu"]);
  cluster.gpus = tres["gres/gpu"];
  if (cluster.cpus == 0) throw std::runtime_error("slurm.conf defines no node that jobs can use");
  return cluster;
}

Counts tres_of(const Facts& facts, const NodeSet& nodes) {
  Counts tres;
  for (const NodeIndex index : nodes) {
    const NodeFacts& node = facts.nodes[index];
    if (!node.usable) continue;
    tres["cpu"] += std::int64_t{node.cores} * node.threads_per_core;
    tres["mem"] += node.memory_mb;
    tres["node"] += 1;
    for (const auto& [kind, count] : node.devices) tres["gres/" + kind] += saturated(count);
  }
  return tres;
}

double billing_of(const Counts& tres, const Cluster& cluster, std::uint32_t partition) {
  const std::map<std::string, double>& weights = cluster.billing_weights[partition];
  if (weights.empty()) return static_cast<double>(value_or(tres, "cpu", 0));
  double sum = 0;
  double largest = 0;
  for (const auto& [name, weight] : weights) {
    const double cost = weight * static_cast<double>(value_or(tres, name, 0));
    if (cluster.bills_the_largest && !name.starts_with("license/")) {
      largest = std::max(largest, cost);
    } else {
      sum += cost;
    }
  }
  return sum + largest;
}

}  // namespace dovetail::replay
