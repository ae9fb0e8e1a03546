// The machine that a log is replayed on.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "config/settings.hpp"
#include "config/slurm_conf.hpp"
#include "model/snapshot.hpp"
#include "priority/factors.hpp"

namespace dovetail::replay {

/// The resources that PriorityWeightTRES can weigh here.
inline constexpr std::array<std::string_view, 4> kTresNames = {"cpu", "mem", "node", "gres/gpu"};
using Tres = std::array<std::uint64_t, kTresNames.size()>;

/// What slurm.conf says of a partition, beyond what the planner knows.
struct PartitionTerms {
  std::uint32_t tier = 1;
  priority::Level job_factor;
  Seconds max_time = kYear;
  /// Of a job that asks for no memory.
  Footprint footprint;
  Tres tres{};
};

struct Cluster {
  /// With no jobs. Partition i has node set i.
  Snapshot empty;
  /// Beside the nodes.
  std::vector<std::string> features;
  std::vector<PartitionTerms> partitions;
  std::uint32_t default_partition = 0;
  std::int32_t cpus = 0;
  /// One node stands for all processors, and nothing else counts.
  bool flat = false;
  /// Not zero if each node stands for a whole cluster, as in a flat pool: the widest piece of a
  /// job.
  std::int32_t component = 0;
  std::int64_t gpus = 0;
};

Cluster flat_pool(std::int32_t processors);

/// Clusters with these numbers of processors. A component of zero is the smallest of them.
Cluster several_clusters(const std::vector<std::int32_t>& sizes, std::int32_t component);

/// Reads "4x32" or "32,32,64". Throws std::invalid_argument.
std::vector<std::int32_t> parse_cluster_sizes(std::string_view text);

/// The fewest pieces of at most `component` processors, as equal as they can be, the widest first.
std::vector<std::int32_t> pieces_of(std::int32_t cpus, std::int32_t component);

/// Throws ConfigError or std::runtime_error.
Cluster cluster_from(const SlurmConf& conf, const Settings& settings);

/// A value such as PriorityMaxAge=7-0. Throws ConfigError.
Seconds duration_in(const SlurmOptions& options, std::string_view key, Seconds if_absent);

/// Whether a value such as "CR_Core,CR_LLN" has the word.
bool has_word(const SlurmOptions& options, std::string_view key, std::string_view word);

}  // namespace dovetail::replay
