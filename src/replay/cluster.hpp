// The machine that a log is replayed on.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "config/settings.hpp"
#include "config/slurm_conf.hpp"
#include "facts/facts.hpp"

namespace dovetail::replay {

struct Cluster {
  /// With no jobs, and nothing from sacctmgr but reservations.
  Facts facts;
  std::uint32_t default_partition = 0;
  /// Beside the partitions: their TRESBillingWeights, for each CPU, megabyte, node or device.
  std::vector<std::map<std::string, double>> billing_weights = {{}};
  /// PriorityFlags=MAX_TRES.
  bool bills_the_largest = false;
  std::int32_t cpus = 0;
  std::int64_t gpus = 0;
  /// One node stands for all processors, and nothing else counts.
  bool flat = false;
  /// Not zero if each node stands for a whole cluster, as in a flat pool: the widest piece of a
  /// job.
  std::int32_t component = 0;
};

/// Clusters with these numbers of processors. A component of zero is the smallest of them. Throws
/// std::runtime_error if a service class owns nodes.
Cluster several_clusters(const std::vector<std::int32_t>& sizes, std::int32_t component,
                         const Settings& settings = {});

inline Cluster flat_pool(std::int32_t processors, const Settings& settings = {}) {
  return several_clusters({processors}, processors, settings);
}

/// Reads "4x32" or "32,32,64". Throws std::invalid_argument.
std::vector<std::int32_t> parse_cluster_sizes(std::string_view text);

/// The fewest pieces of at most `component` processors, as equal as they can be, the widest first.
std::vector<std::int32_t> pieces_of(std::int32_t cpus, std::int32_t component);

/// With the topology.conf beside `path`. Throws ConfigError or std::runtime_error.
Cluster cluster_from(const SlurmConf& conf, const Settings& settings,
                     const std::string& path = "slurm.conf", const FileSource& files = from_disk);

/// What the usable ones of these nodes have: "cpu", "mem", "node", "gres/gpu" and the like.
Counts tres_of(const Facts& facts, const NodeSet& nodes);

/// What a second of a job with these TRES costs in the partition.
double billing_of(const Counts& tres, const Cluster& cluster, std::uint32_t partition);

}  // namespace dovetail::replay
