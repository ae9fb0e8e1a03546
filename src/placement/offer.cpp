#include "placement/offer.hpp"

#include <algorithm>

namespace dovetail {
namespace {

/// A GPU is of no use to another job without a core and at least this much memory.
constexpr std::int32_t kMemoryToUseGpuMb = 1024;

std::int32_t stranded_gpus(const Resources& free, bool books_memory) {
  const std::int32_t by_memory = books_memory ? free.memory_mb / kMemoryToUseGpuMb : kUnlimited;
  return std::max(0, free.gpus() - std::min(free.cores, by_memory));
}

constexpr std::int64_t penalty(bool applies) { return applies ? 1 : 0; }

}  // namespace

Preference preference(const Shape& shape, const Node& node, const Offer& offer, std::int32_t tasks,
                      const Preferences& preferences) {
  const Resources need = demand(shape.footprint, node, tasks);
  Resources left = offer.free;
  left.take(need);
  const bool books_memory = shape.footprint.books_memory;
  const bool wants_gpus = shape.footprint.devices_per_node[kGpuSlot] > 0 ||
                          shape.footprint.devices_per_task[kGpuSlot] > 0;
  const bool idle = offer.free.cores == node.capacity.cores;
  // An exclusive job takes all cores of any node, so the smallest node is its tightest fit.
  const std::int32_t waste =
      shape.footprint.grain == Grain::node
          ? node.capacity.cores -
                divide_up(cpus_for(shape.footprint, tasks), usable_threads(shape.footprint, node))
          : left.cores;
  const std::int32_t lost_gpus =
      shape.footprint.grain == Grain::node
          ? offer.free.gpus() - shape.footprint.devices_per_node[kGpuSlot]
          : stranded_gpus(left, books_memory) - stranded_gpus(offer.free, books_memory);

  Preference order{static_cast<std::int64_t>(offer.cost), std::max(0, lost_gpus),
                   penalty(!wants_gpus && node.capacity.gpus() > 0), -offer.free_since};
  if (shape.fills_nodes || preferences.least_loaded) {
    order[4] = -offer.free.cores;
  } else {
    order[4] = penalty(preferences.busy_nodes_first ? idle : waste > 0);
    order[5] = penalty(idle);
    const std::int32_t block = preferences.block_cores;
    // Blocks that it breaks beyond those that it fills.
    order[6] = offer.free.cores / block - left.cores / block - need.cores / block;
    order[7] = waste;
  }
  order[8] = offer.node;
  return order;
}

}  // namespace dovetail
