#include "placement/device_split.hpp"

#include <algorithm>

namespace dovetail {
namespace {

/// Past this many, a further node count hardly ever starts earlier, and each costs a search.
constexpr std::size_t kMaxSplits = 6;

Request with_gpu_needs(Request request) {
  Footprint& footprint = request.footprint;
  const std::int64_t per_node = footprint.devices_per_node[kGpuSlot];
  const std::int64_t per_task = footprint.devices_per_task[kGpuSlot];
  footprint.min_cpus = std::max(footprint.min_cpus, saturated(per_node * request.cpus_per_gpu));
  footprint.cpus_per_task =
      std::max(footprint.cpus_per_task, saturated(per_task * request.cpus_per_gpu));
  if (request.memory_per_gpu_mb > 0) {
    footprint.memory_per_node_mb = saturated(per_node * request.memory_per_gpu_mb);
    footprint.memory_per_task_mb = saturated(per_task * request.memory_per_gpu_mb);
  }
  return request;
}

Request on_nodes(Request request, std::int32_t nodes) {
  request.min_nodes = request.max_nodes = nodes;
  request.most_nodes = false;
  for (std::size_t slot = 0; slot < kDeviceSlots; ++slot) {
    std::int32_t& per_node = request.footprint.devices_per_node[slot];
    per_node = std::max(per_node, divide_up(request.devices_per_job[slot], nodes));
  }
  return with_gpu_needs(std::move(request));
}

/// Whether the nodes could hold the version in any shares at all.
bool could_run(const Request& version, const Inventory& inventory) {
  Shape shape;
  shape.footprint = version.footprint;
  shape.min_nodes = shape.max_nodes = version.min_nodes;
  shape.blocks = version.tasks > 0 ? version.tasks : version.min_nodes;
  return inventory.could_hold(shape, version.required_nodes);
}

}  // namespace

std::vector<Request> split_devices(const Request& request, const Inventory& inventory) {
  if (request.devices_per_job == Devices{}) return {with_gpu_needs(request)};

  // Every node gets a task, and at least one device of each kind.
  std::int32_t most = std::min(request.max_nodes, request.tasks > 0 ? request.tasks : kUnlimited);
  for (const std::int32_t count : request.devices_per_job) {
    if (count > 0) most = std::min(most, count);
  }
  most = std::min(most, inventory.size());

  std::vector<Request> versions;
  for (std::int32_t nodes = request.min_nodes; nodes <= most && versions.size() < kMaxSplits;
       ++nodes) {
    // An uneven split books the larger part on every node, so it is used only for the fewest nodes.
    const bool even = std::all_of(request.devices_per_job.begin(), request.devices_per_job.end(),
                                  [&](std::int32_t count) { return count % nodes == 0; });
    if (!even && !versions.empty()) continue;
    Request version = on_nodes(request, nodes);
    if (could_run(version, inventory)) versions.push_back(std::move(version));
  }
  return versions;
}

}  // namespace dovetail
