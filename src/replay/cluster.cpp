#include "replay/cluster.hpp"

#include <algorithm>
#include <numeric>
#include <stdexcept>
#include <string>

#include "replay/values.hpp"
#include "text/words.hpp"

namespace dovetail::replay {
namespace {

std::int32_t narrow(std::int64_t value) {
  return static_cast<std::int32_t>(std::clamp<std::int64_t>(value, 0, kUnlimited));
}

/// Adds up the GPUs of a value such as "gpu:a100:2,gpu:1,nic:2".
std::int32_t gpus_in(std::string_view gres) {
  std::int64_t gpus = 0;
  for (const std::string_view item : text::split(gres, ",")) {
    const auto parts = text::split(item.substr(0, item.find('(')), ":");
    if (!parts.empty() && parts.front() == "gpu") gpus += parse_count(parts.back()).value_or(1);
  }
  return narrow(gpus);
}

Node node_from(const SlurmNode& node) {
  const SlurmNodeKind& kind = *node.kind;
  Node result{.name = node.name,
              .threads_per_core = std::max(1, kind.cpus / kind.cores()),
              .cores_per_socket = kind.cores_per_socket,
              .weight = kind.weight};
  result.capacity.cores = narrow(kind.cores() - kind.options.number("CoreSpecCount", 0));
  result.capacity.memory_mb = narrow(kind.memory_mb - kind.options.number("MemSpecLimit", 0));
  result.capacity.devices[kGpuSlot] = gpus_in(kind.options.text("Gres"));
  const std::string state = text::lower(kind.options.text("State"));
  result.usable = state != "down" && state != "drain" && state != "future";
  return result;
}

Footprint footprint_in(const SlurmOptions& partition, const SlurmOptions& cluster) {
  const std::string parameters = text::lower(cluster.text("SelectTypeParameters"));
  const auto mentions = [&](const char* word) {
    return parameters.find(word) != std::string::npos;
  };
  Footprint footprint{.books_memory = parameters.empty() || mentions("memory")};
  if (mentions("cr_cpu")) footprint.grain = Grain::cpu;
  if (mentions("cr_socket")) footprint.grain = Grain::socket;
  if (has_word(cluster, "SelectType", "select/linear") ||
      has_word(partition, "OverSubscribe", "EXCLUSIVE") ||
      has_word(partition, "Shared", "EXCLUSIVE")) {
    footprint.grain = Grain::node;
  }
  const bool has_own =
      partition.find("DefMemPerCPU") != nullptr || partition.find("DefMemPerNode") != nullptr;
  const SlurmOptions& defaults = has_own ? partition : cluster;
  footprint.memory_per_cpu_mb = narrow(defaults.number("DefMemPerCPU", 0));
  footprint.memory_per_node_mb = narrow(defaults.number("DefMemPerNode", 0));
  return footprint;
}

/// In the order of kTresNames.
Tres tres_of(const std::vector<Node>& nodes, const NodeSet& set) {
  Tres tres{};
  for (const NodeIndex index : set) {
    const Node& node = nodes[index];
    if (!node.usable) continue;
    tres[0] += static_cast<std::uint64_t>(node.capacity.cores) * node.threads_per_core;
    tres[1] += node.capacity.memory_mb;
    tres[2] += 1;
    tres[3] += node.capacity.gpus();
  }
  return tres;
}

void add_partition(const SlurmPartition& partition, const SlurmConf& conf, const Settings& settings,
                   Cluster& cluster) {
  const SlurmOptions& options = partition.options;
  if (has_word(options, "Default", "YES")) {
    cluster.default_partition = static_cast<std::uint32_t>(cluster.partitions.size());
  }
  const std::int64_t both = options.number("Priority", 1);
  cluster.partitions.push_back(
      {.tier = static_cast<std::uint32_t>(options.number("PriorityTier", both)),
       .job_factor = {static_cast<std::uint32_t>(options.number("PriorityJobFactor", both))},
       .max_time = duration_in(options, "MaxTime", kYear),
       .footprint = footprint_in(options, conf.options),
       .tres = tres_of(cluster.empty.nodes, partition.nodes)});
  cluster.empty.node_sets.push_back(partition.nodes);
  cluster.empty.partitions.push_back(
      {.name = partition.name,
       .rules = settings.rules_for(partition.name),
       .least_loaded = has_word(options, "LLN", "YES") ||
                       has_word(conf.options, "SelectTypeParameters", "CR_LLN")});
}

}  // namespace

Cluster flat_pool(std::int32_t processors) {
  Cluster cluster{.cpus = processors, .flat = true, .component = processors};
  cluster.empty.nodes = {
      {.name = "pool", .capacity = {.cores = processors}, .cores_per_socket = processors}};
  cluster.empty.node_sets = {{0}};
  cluster.empty.partitions = {{.name = "pool", .rules = {.enabled = false}}};
  cluster.partitions = {
      {.footprint = {.books_memory = false}, .tres = {static_cast<std::uint64_t>(processors)}}};
  return cluster;
}

Cluster several_clusters(const std::vector<std::int32_t>& sizes, std::int32_t component) {
  Cluster cluster = flat_pool(std::accumulate(sizes.begin(), sizes.end(), 0));
  cluster.component =
      std::min(component > 0 ? component : std::ranges::min(sizes), std::ranges::max(sizes));
  if (sizes.size() == 1) return cluster;
  cluster.flat = false;
  cluster.empty.nodes.clear();
  cluster.empty.node_sets = {{}};
  cluster.empty.partitions.front().least_loaded = true;
  for (const std::int32_t size : sizes) {
    const auto index = static_cast<NodeIndex>(cluster.empty.nodes.size());
    cluster.empty.node_sets.front().push_back(index);
    cluster.empty.nodes.push_back({.name = "cluster" + std::to_string(index + 1),
                                   .capacity = {.cores = size},
                                   .cores_per_socket = size});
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

Cluster cluster_from(const SlurmConf& conf, const Settings& settings) {
  Cluster cluster;
  for (const SlurmNode& node : conf.nodes) {
    cluster.empty.nodes.push_back(node_from(node));
    const SlurmOptions& options = node.kind->options;
    cluster.features.emplace_back(
        options.text(options.find("Features") != nullptr ? "Features" : "Feature"));
  }
  NodeSet all(conf.nodes.size());
  std::iota(all.begin(), all.end(), 0);
  cluster.cpus = narrow(static_cast<std::int64_t>(tres_of(cluster.empty.nodes, all)[0]));
  cluster.gpus = static_cast<std::int64_t>(tres_of(cluster.empty.nodes, all)[3]);
  if (cluster.cpus == 0) throw std::runtime_error("slurm.conf defines no node that jobs can use");

  for (const SlurmPartition& partition : conf.partitions) {
    add_partition(partition, conf, settings, cluster);
  }
  if (conf.partitions.empty())
    add_partition({.name = "all", .nodes = all}, conf, settings, cluster);
  std::uint32_t highest = 0;
  for (const PartitionTerms& terms : cluster.partitions) {
    highest = std::max(highest, terms.job_factor.value);
  }
  for (PartitionTerms& terms : cluster.partitions) {
    terms.job_factor = priority::level_of(terms.job_factor.value, highest);
  }
  return cluster;
}

Seconds duration_in(const SlurmOptions& options, std::string_view key, Seconds if_absent) {
  const SlurmOptions::Entry* entry = options.find(key);
  if (entry == nullptr) return if_absent;
  if (has_word(options, key, "UNLIMITED") || has_word(options, key, "INFINITE")) return kYear;
  const std::optional<Seconds> length = parse_duration(entry->value, kMinute);
  if (length.value_or(-1) >= 0) return *length;
  throw ConfigError(entry->file, entry->line, entry->key,
                    text::quote(entry->value) + " is not a length of time");
}

bool has_word(const SlurmOptions& options, std::string_view key, std::string_view word) {
  return std::ranges::any_of(text::split(options.text(key), ","),
                             [word](auto given) { return text::same_word(given, word); });
}

}  // namespace dovetail::replay
