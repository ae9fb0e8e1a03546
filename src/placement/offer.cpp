#include "placement/offer.hpp"

#include <algorithm>

#include "placement/gpu_mix.hpp"

namespace dovetail {
namespace {

constexpr std::int64_t penalty(bool applies) { return applies ? 1 : 0; }

/// How much more of the node's GPUs is out of other jobs' reach once this job is on it.
std::int64_t gpus_lost(const Footprint& footprint, const Node& node, Resources free, Resources left,
                       std::int32_t tasks, const GpuMix* mix) {
  if (footprint.grain == Grain::node) {
    const std::int64_t used = footprint.devices_per_node[kGpuSlot] +
                              std::int64_t{tasks} * footprint.devices_per_task[kGpuSlot];
    return std::max<std::int64_t>(0, free.gpus() - used);
  }
  if (!footprint.books_memory) free.memory_mb = left.memory_mb = kUnlimited;
  if (mix == nullptr) return std::max(0, stranded_gpus(left) - stranded_gpus(free));
  return mix->fragmentation(node, left) - mix->fragmentation(node, free);
}

}  // namespace

Preference preference(const Shape& shape, const Node& node, const Offer& offer, std::int32_t tasks,
                      const Preferences& preferences) {
  const Footprint& footprint = shape.footprint;
  const Resources need = demand(footprint, node, tasks);
  Resources left = offer.free;
  left.take(need);
  Preference order{static_cast<std::int64_t>(offer.cost), 0, 0, -offer.free_since};
  if (node.capacity.gpus() > 0) {
    order[1] = gpus_lost(footprint, node, offer.free, left, tasks, preferences.gpu_mix);
    order[2] =
        penalty(footprint.devices_per_node == Devices{} && footprint.devices_per_task == Devices{});
  }
  order[9] = offer.node;
  if (preferences.last_node_first) {
    order[9] = -order[9];
  } else if (shape.fills_nodes || preferences.least_loaded) {
    order[4] = -offer.free.cores;
  } else {
    const bool idle = offer.free.cores == node.capacity.cores;
    // An exclusive job takes all cores of any node, so the smallest node is its tightest fit.
    const std::int32_t waste =
        footprint.grain == Grain::node
            ? node.capacity.cores -
                  divide_up(cpus_for(footprint, tasks), usable_threads(footprint, node))
            : left.cores;
    order[4] = left.gpus();
    order[5] = penalty(preferences.busy_nodes_first ? idle : waste > 0);
    order[6] = penalty(idle);
    const std::int32_t block = preferences.block_cores;
    // Blocks that it breaks beyond those that it fills.
    order[7] = offer.free.cores / block - left.cores / block - need.cores / block;
    order[8] = waste;
  }
  return order;
}

}  // namespace dovetail
