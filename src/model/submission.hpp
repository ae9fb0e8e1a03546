#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/device_catalog.hpp"
#include "model/request.hpp"

namespace dovetail {

/// One item of --gres, --gpus or --gpus-per-node, -task or -socket. Zero means not given.
struct DeviceRequest {
  std::string name;
  std::string type;
  std::int64_t per_job = 0;
  std::int64_t per_node = 0;
  std::int64_t per_task = 0;
  std::int32_t cpus_each = 0;
  std::int64_t memory_each_mb = 0;
  std::int64_t per_socket = 0;

  bool operator==(const DeviceRequest&) const = default;
};

/// A job's geometry in Slurm's own terms, from the controller or from its API. Zero means not
/// given.
struct Submission {
  std::int64_t tasks = 0;
  std::int32_t tasks_per_node = 0;
  std::int32_t tasks_per_socket = 0;
  std::int32_t tasks_per_core = 0;
  std::int32_t tasks_per_gpu = 0;
  std::int32_t sockets_per_node = 0;
  std::int32_t threads_per_core = 0;
  std::int32_t cpus_per_task = 1;
  std::int64_t min_cpus = 1;
  std::int64_t min_cpus_per_node = 1;
  /// With the partition's and the limits' bounds applied.
  std::int64_t min_nodes = 1;
  std::int64_t max_nodes = kUnlimited;
  /// The user gave a range of nodes, and not --use-min-nodes.
  bool node_range = false;
  /// -N 1,2,4, ascending.
  std::vector<std::int32_t> sizes;
  std::int32_t segment_nodes = 0;
  bool spread = false;
  bool contiguous = false;
  bool exclusive = false;
  bool overcommit = false;

  /// Zero asks for all of a node's.
  std::int64_t memory_mb = 0;
  bool memory_is_per_cpu = false;
  /// False if memory_mb is a default, which memory per GPU then replaces.
  bool memory_given = false;
  std::vector<DeviceRequest> devices;
  Span span;
  /// It has an option that the model knows nothing of.
  bool beyond_model = false;

  // From the cluster, the partition and the limits.
  Grain grain = Grain::core;
  bool books_memory = true;
  std::int32_t most_threads_per_core = 1;
  std::int64_t max_cpus_per_node = kUnlimited;
  std::int64_t max_memory_per_node_mb = kUnlimited;
  /// The catalog's kind for the partition's MaxCPUsPerNode and MaxCPUsPerSocket, or empty.
  std::string cpu_quota;
  std::vector<std::int32_t> block_sizes;

  bool operator==(const Submission&) const = default;
};

/// The catalog's name for a typed device, and for a partition's MaxCPUsPerNode.
std::string typed_kind(const std::string& name, const std::string& type);
std::string cpu_quota_kind(const std::string& partition);

struct Translation {
  /// Its node_set, required_nodes and partition are left for the caller.
  Request request;
  /// The job may only use nodes that have all of these.
  std::vector<const DeviceCatalog::Kind*> kinds;
};

Translation translate(Submission submission, const DeviceCatalog& catalog);

/// Those of the nodes that have all the kinds.
NodeSet with_kinds(NodeSet nodes, const std::vector<const DeviceCatalog::Kind*>& kinds);

}  // namespace dovetail
