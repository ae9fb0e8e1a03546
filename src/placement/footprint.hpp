// Turns tasks into cores, memory and devices, and back. Inline: the planner's inner loop is here.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>

#include "model/device_catalog.hpp"
#include "model/node.hpp"
#include "model/request.hpp"

namespace dovetail {

template <typename Integer>
constexpr Integer divide_up(Integer amount, Integer unit) {
  return (amount + unit - 1) / unit;
}

/// An amount past any node's stays past it, instead of overflowing.
inline std::int32_t saturated(std::int64_t amount) {
  return static_cast<std::int32_t>(std::min<std::int64_t>(amount, kUnlimited));
}

inline std::int32_t usable_threads(const Footprint& footprint, const Node& node) {
  return std::max(1, std::min(node.threads_per_core, footprint.threads_used));
}

inline std::int32_t cpus_for(const Footprint& footprint, std::int64_t tasks) {
  return std::max(saturated(tasks * footprint.cpus_per_task), footprint.min_cpus);
}

/// The CPUs that each task takes where a core has this many threads for it.
inline std::int32_t task_cpus(const Footprint& footprint, std::int32_t threads) {
  if (!footprint.tasks_share_no_core) return footprint.cpus_per_task;
  return divide_up(footprint.cpus_per_task, threads) * threads;
}

inline std::int32_t cpus_on(const Footprint& footprint, const Node& node, std::int64_t tasks) {
  const std::int32_t each = task_cpus(footprint, usable_threads(footprint, node));
  return std::max(saturated(tasks * each), footprint.min_cpus);
}

inline std::int32_t cores_for(const Footprint& footprint, const Node& node, std::int32_t cpus) {
  const std::int32_t threads = usable_threads(footprint, node);
  const std::int32_t cores = threads == 1 ? cpus : divide_up(cpus, threads);
  if (footprint.grain < Grain::socket || cores >= node.capacity.cores) return cores;
  if (footprint.grain == Grain::node) return node.capacity.cores;
  const std::int32_t socket = std::max(1, node.cores_per_socket);
  return std::min(divide_up(cores, socket) * socket, node.capacity.cores);
}

/// Under RestrictedCoresPerGPU. A job that has the node to itself still lacks the cores of the GPUs
/// unless it asks for some.
inline void add_open_cores(const Footprint& footprint, const Node& node, std::int32_t cpus,
                           Resources& need) {
  std::int32_t& open = need.devices[node.cards.open_slot];
  if (footprint.grain != Grain::node) {
    open = open_cores_for(node, need.cores, need.gpus());
  } else if (footprint.devices_per_node[kGpuSlot] + footprint.devices_per_task[kGpuSlot] == 0) {
    open = std::max(open, divide_up(cpus, usable_threads(footprint, node)));
  }
}

/// Whether demand() has anything but cores and memory.
inline bool takes_devices(const Footprint& footprint, const Node& node) {
  std::int32_t any = node.cards.cores_kept_each;
  for (std::size_t slot = 0; slot < kDeviceSlots; ++slot)
    any |= footprint.devices_per_node[slot] | footprint.devices_per_task[slot];
  return any != 0 || footprint.grain == Grain::node || footprint.cpu_quota_slot >= 0;
}

inline Resources cores_and_memory(const Footprint& footprint, const Node& node,
                                  std::int32_t tasks) {
  const std::int32_t cpus = cpus_on(footprint, node, tasks);
  Resources need{.cores = cores_for(footprint, node, cpus)};
  if (footprint.grain == Grain::socket && footprint.max_tasks_per_socket > 0) {
    const std::int64_t sockets = divide_up(tasks, footprint.max_tasks_per_socket);
    need.cores = std::max(
        need.cores, std::min(node.capacity.cores, saturated(sockets * node.cores_per_socket)));
  }
  if (!footprint.books_memory) return need;
  const std::int64_t charged =
      footprint.grain == Grain::cpu
          ? cpus
          : std::int64_t{need.cores} * std::min(node.threads_per_core, footprint.threads_charged);
  need.memory_mb =
      footprint.all_memory
          ? node.capacity.memory_mb
          : saturated(footprint.memory_per_node_mb + charged * footprint.memory_per_cpu_mb +
                      std::int64_t{tasks} * footprint.memory_per_task_mb);
  return need;
}

/// `need` has the cores and memory of these tasks, and gets their devices.
inline void add_devices(const Footprint& footprint, const Node& node, std::int32_t tasks,
                        Resources& need) {
  for (std::size_t slot = 0; slot < kDeviceSlots; ++slot) {
    need.devices[slot] = saturated(footprint.devices_per_node[slot] +
                                   std::int64_t{tasks} * footprint.devices_per_task[slot]);
    if (footprint.grain == Grain::node) {
      need.devices[slot] = std::max(need.devices[slot], node.capacity.devices[slot]);
    }
  }
  add_shares_of_cards(node, need);
  if (node.cards.cores_kept_each > 0)
    add_open_cores(footprint, node, cpus_on(footprint, node, tasks), need);
  if (footprint.cpu_quota_slot >= 0) {
    need.devices[static_cast<std::size_t>(footprint.cpu_quota_slot)] =
        saturated(std::int64_t{need.cores} * node.threads_per_core);
  }
}

/// What this many tasks take of the node, whether or not it has that much.
inline Resources demand(const Footprint& footprint, const Node& node, std::int32_t tasks) {
  Resources need = cores_and_memory(footprint, node, tasks);
  if (takes_devices(footprint, node)) add_devices(footprint, node, tasks, need);
  return need;
}

/// The GPUs of all types together, on a node that has several.
inline std::int32_t typed_gpus(const Node& node, const Resources& amount) {
  std::int32_t gpus = 0;
  for (std::size_t slot = 0; slot < kDeviceSlots; ++slot) {
    if (node.cards.is_type(slot)) gpus += amount.devices[slot];
  }
  return gpus;
}

inline bool has_devices_for(const Resources& need, const Node& node, const Resources& free) {
  // A job keeps its cards, so it cannot use one type until that is booked and then another.
  return std::ranges::equal(need.devices, free.devices, std::less_equal()) &&
         (node.cards.type_slots == 0 || need.gpus() <= typed_gpus(node, free));
}

inline std::int32_t sockets_of(const Node& node) {
  return divide_up(node.capacity.cores, std::max(1, node.cores_per_socket));
}

/// How many tasks, up to `wanted`, so many of the node's cores have CPUs for.
inline std::int32_t tasks_on_cores(const Footprint& footprint, const Node& node, std::int32_t cores,
                                   std::int32_t wanted) {
  const std::int32_t threads = usable_threads(footprint, node);
  const std::int32_t cpus = std::min(cores * threads, footprint.max_cpus);
  const std::int32_t each = task_cpus(footprint, threads);
  if (each == 0) return cpus < footprint.min_cpus ? 0 : wanted;
  return std::min(wanted, each == 1 ? cpus : cpus / each);
}

/// How many tasks, up to `wanted`, fit in what is free of the node.
inline std::int32_t tasks_that_fit(const Footprint& footprint, const Node& node,
                                   const Resources& free, std::int32_t wanted) {
  const std::int32_t memory_mb = std::min(free.memory_mb, footprint.max_memory_mb);
  const bool with_devices = takes_devices(footprint, node);
  const auto fits = [&](std::int32_t tasks) {
    Resources need = cores_and_memory(footprint, node, tasks);
    if (need.cores > free.cores || need.memory_mb > memory_mb) return false;
    if (!with_devices) return true;
    add_devices(footprint, node, tasks, need);
    return has_devices_for(need, node, free);
  };
  if (footprint.max_tasks_per_socket > 0) {
    wanted = std::min(wanted,
                      saturated(std::int64_t{footprint.max_tasks_per_socket} * sockets_of(node)));
  }
  std::int32_t most = tasks_on_cores(footprint, node, free.cores, wanted);
  if (most == 0 || fits(most)) return most;
  std::int32_t least = 0;
  for (--most; least < most;) {
    const std::int32_t middle = (least + most + 1) / 2;
    if (fits(middle)) {
      least = middle;
    } else {
      most = middle - 1;
    }
  }
  return least;
}

}  // namespace dovetail
