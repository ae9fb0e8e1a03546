#include "classes/sizes.hpp"

#include <algorithm>

#include "model/weights.hpp"
#include "placement/footprint.hpp"

namespace dovetail {
namespace {

void add_taken(JobSize& size, const Node& node, const Resources& taken, std::int64_t times) {
  const std::int64_t parts = gpu_parts(node, taken, kGpuSlot);
  const std::int64_t with_gpus =
      std::int64_t{taken.gpus()} * node.capacity.cores / std::max(1, node.capacity.gpus());
  size.cores += times * taken.cores;
  size.memory_mb += times * taken.memory_mb;
  size.gpus += times * taken.gpus();
  size.gpu_parts += times * parts;
  size.weight += times * std::max<std::int64_t>(taken.cores, with_gpus);
}

}  // namespace

JobSize estimated_size(const Request& request, const Node& node) {
  const std::int32_t nodes = std::max(1, request.min_nodes);
  const std::int32_t tasks =
      request.tasks > 0 ? divide_up(request.tasks, nodes) : std::max(1, request.tasks_per_node);
  Resources each = demand(request.footprint, node, tasks);
  std::int32_t& gpus = each.devices[kGpuSlot];
  gpus = std::max(gpus, divide_up(request.devices_per_job[kGpuSlot], nodes));
  each.cores = std::max(
      each.cores,
      cores_for(request.footprint, node, saturated(std::int64_t{gpus} * request.cpus_per_gpu)));
  if (request.footprint.books_memory)
    each.memory_mb = saturated(each.memory_mb + std::int64_t{gpus} * request.memory_per_gpu_mb);
  // What is too much for one node spreads over more, each with the GPUs that are asked per node.
  const std::int32_t spread =
      std::max({1, divide_up(each.cores, std::max(1, node.capacity.cores)),
                node.capacity.gpus() > 0 ? divide_up(gpus, node.capacity.gpus()) : 1});
  gpus = saturated(gpus + std::int64_t{spread - 1} * request.footprint.devices_per_node[kGpuSlot]);
  JobSize size{.nodes = std::int64_t{nodes} * spread};
  add_taken(size, node, each, nodes);
  size.cores = std::max<std::int64_t>(1, size.cores);
  size.weight = std::max<std::int64_t>(1, size.weight);
  return size;
}

JobSize estimated_size(const Request& request, const Snapshot& snapshot) {
  const NodeSet& nodes = snapshot.node_sets[request.node_set];
  if (nodes.empty()) return {.nodes = 1, .cores = 1, .weight = 1};
  return estimated_size(request, snapshot.nodes[nodes.front()]);
}

JobSize size_of(const Layout& layout, const Snapshot& snapshot) {
  JobSize size{.nodes = std::ssize(layout)};
  for (const Share& share : layout) add_taken(size, snapshot.nodes[share.node], share.taken, 1);
  return size;
}

bool is_within(const Request& request, const Snapshot& snapshot, const NodeSet& nodes,
               std::size_t most_nodes) {
  if (nodes.empty()) return false;
  const auto capacity = [&](NodeIndex node) { return snapshot.nodes[node].capacity; };
  const JobSize size =
      estimated_size(request, snapshot.nodes[std::ranges::max(nodes, {}, capacity)]);
  JobSize all;
  for (const NodeIndex node : nodes) {
    all.cores += snapshot.nodes[node].capacity.cores;
    all.gpus += snapshot.nodes[node].capacity.gpus();
  }
  return size.nodes <= static_cast<std::int64_t>(std::min(most_nodes, nodes.size())) &&
         size.cores <= all.cores && size.gpus <= all.gpus;
}

std::int64_t amount_for(const ClassNodes& owner, const Node& node, const Resources& taken) {
  return counts_gpus(owner.settings) ? gpu_parts(node, taken, owner.gpu_slot) : taken.cores;
}

std::int64_t amount_for(const ClassNodes& owner, const JobSize& size) {
  return counts_gpus(owner.settings) ? size.gpu_parts : size.cores;
}

std::int64_t owned_amount(const ServiceClass& settings) {
  return settings.own * (counts_gpus(settings) ? kPartsOfGpu : 1);
}

}  // namespace dovetail
