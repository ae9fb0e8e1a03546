#include "placement/device_split.hpp"

#include <algorithm>
#include <memory>
#include <tuple>
#include <utility>

namespace dovetail {
namespace {

/// Past this many, a further node count hardly ever starts earlier, and each costs a search.
constexpr std::size_t kMaxSplits = 6;
/// A search keeps a counter for each number of GPUs that a node could give.
constexpr std::int32_t kMostGpusOnNode = 1024;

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

/// A node's GPUs bring the cores that are kept for them.
Footprint beside_gpus(const TasksBeside& tasks, std::int32_t gpus) {
  Footprint footprint = tasks.footprint;
  footprint.devices_per_node[kGpuSlot] = std::max(1, gpus);
  return footprint;
}

std::int32_t room_for_tasks(const TasksBeside& tasks, const Node& node, const Offer& offer,
                            std::int32_t gpus) {
  return tasks_that_fit(beside_gpus(tasks, gpus), node, offer.free,
                        std::min(tasks.count, tasks.per_node));
}

/// What a node offers, or what a job still lacks.
struct Amount {
  std::int64_t devices = 0;
  std::int64_t tasks = 0;
};

struct Candidate {
  const Offer* offer = nullptr;
  Amount room;
};

/// Takes candidates in order until one more, from anywhere, completes the job. Those taken come to
/// stand first. Returns their number.
std::optional<std::size_t> take_in_order(const Shape& shape, std::vector<Candidate>& candidates) {
  Amount lacking{shape.blocks, shape.tasks_beside->count};
  const auto completes = [&](const Candidate& each) {
    return each.room.devices >= lacking.devices && each.room.tasks >= lacking.tasks;
  };
  Amount most;
  for (const Candidate& each : candidates) {
    most = {std::max(most.devices, each.room.devices), std::max(most.tasks, each.room.tasks)};
  }
  std::int32_t taken = 0;
  for (auto next = candidates.begin(); next != candidates.end(); ++next) {
    if (++taken > shape.max_nodes) break;
    if (!next->offer->required && completes({nullptr, most})) {
      const auto last = std::find_if(next, candidates.end(), completes);
      if (last != candidates.end()) std::iter_swap(next, last);
    }
    const bool more_required = next + 1 != candidates.end() && next[1].offer->required;
    if (completes(*next) && taken >= shape.min_nodes && !more_required) return taken;
    lacking = {lacking.devices - next->room.devices, lacking.tasks - next->room.tasks};
  }
  return std::nullopt;
}

/// Gives or takes one task at a time, in turns, until the shares add up.
void settle_tasks(Layout& layout, std::span<const std::int32_t> room, std::int64_t missing) {
  while (missing != 0) {
    const std::int32_t step = missing > 0 ? 1 : -1;
    for (std::size_t i = 0; i < layout.size() && missing != 0; ++i) {
      if (layout[i].tasks + step < 1 || layout[i].tasks + step > room[i]) continue;
      layout[i].tasks += step;
      missing -= step;
    }
  }
}

}  // namespace

std::optional<Shape> in_any_parts(const Request& request) {
  const std::int32_t devices = std::ranges::max(request.devices_per_job);
  const Footprint& own = request.footprint;
  TasksBeside tasks{own, request.tasks, std::max(1, request.tasks_per_node)};
  if (request.tasks > 0 && request.tasks_per_node == 0) tasks.per_node = request.tasks;
  Shape shape;
  shape.footprint = own;
  for (std::size_t slot = 0; slot < kDeviceSlots; ++slot) {
    // A type of GPU stands in two slots, with the same count.
    const std::int32_t count = request.devices_per_job[slot];
    if (own.devices_per_task[slot] > 0) return std::nullopt;
    if (count == 0) continue;
    if (count != devices || own.devices_per_node[slot] > 0) return std::nullopt;
    shape.footprint.devices_per_task[slot] = 1;
    tasks.footprint.devices_per_node[slot] = 1;
  }
  if (request.devices_per_job[kGpuSlot] == 0) return std::nullopt;
  shape.footprint.min_cpus = cpus_for(own, request.tasks > 0 ? 1 : tasks.per_node);
  shape.footprint.cpus_per_task = request.cpus_per_gpu;
  shape.footprint.tasks_share_no_core = false;
  shape.footprint.memory_per_task_mb = request.memory_per_gpu_mb;
  shape.footprint.max_tasks_per_socket = 0;
  shape.blocks = devices;
  shape.max_blocks_per_node = kMostGpusOnNode;
  shape.min_nodes = request.min_nodes;
  shape.max_nodes =
      std::min({request.max_nodes, devices, request.tasks > 0 ? request.tasks : kUnlimited});
  if (shape.max_nodes == 1) return std::nullopt;
  shape.tasks_beside = std::make_shared<const TasksBeside>(tasks);
  return shape;
}

std::optional<std::vector<Offer>> nodes_for_tasks_too(const Shape& shape,
                                                      std::span<const Node> nodes,
                                                      std::span<const Offer> offers) {
  const TasksBeside& tasks = *shape.tasks_beside;
  std::vector<Candidate> candidates;
  for (const Offer& offer : offers) {
    const Amount room{offer.tasks, room_for_tasks(tasks, nodes[offer.node], offer, offer.tasks)};
    if (room.devices > 0 && room.tasks > 0) {
      candidates.push_back({&offer, room});
    } else if (offer.required) {
      return std::nullopt;
    }
  }
  // The fewest nodes that cover two sums are hard to find; a few rates of exchange come close.
  constexpr std::int64_t kRates = 4;
  std::optional<std::vector<Offer>> best;
  for (std::int64_t rate = 0; rate <= kRates; ++rate) {
    std::ranges::sort(candidates, {}, [&](const Candidate& each) {
      const std::int64_t worth =
          (kRates - rate) * each.room.devices * tasks.count + rate * each.room.tasks * shape.blocks;
      return std::tuple(!each.offer->required, -worth, -each.room.devices - each.room.tasks,
                        each.offer->cost, each.offer->node);
    });
    const std::optional<std::size_t> count = take_in_order(shape, candidates);
    if (!count || (best && best->size() <= *count)) continue;
    best.emplace();
    for (const Candidate& each : std::span(candidates).first(*count)) {
      best->emplace_back(*each.offer).required = true;
    }
  }
  return best;
}

std::optional<Layout> with_tasks(const Shape& shape, std::span<const Node> nodes,
                                 std::span<const Offer> offers, Layout layout) {
  const TasksBeside& tasks = *shape.tasks_beside;
  std::vector<std::int32_t> room;
  std::int64_t all_room = 0;
  std::int64_t dealt = 0;
  for (std::size_t i = 0; i < layout.size(); ++i) {
    Share& share = layout[i];
    if (tasks.count == 0) {
      share.tasks = tasks.per_node;
      continue;
    }
    all_room += room.emplace_back(room_for_tasks(tasks, nodes[share.node], offers[i], share.tasks));
    if (room.back() == 0) return std::nullopt;
    const std::int64_t part = std::int64_t{tasks.count} * share.tasks / shape.blocks;
    dealt += share.tasks = std::clamp(saturated(part), 1, room.back());
  }
  if (all_room < tasks.count) return std::nullopt;
  settle_tasks(layout, room, tasks.count - dealt);
  for (Share& share : layout) {
    const Footprint footprint = beside_gpus(tasks, share.taken.gpus());
    share.taken.raise_to(demand(footprint, nodes[share.node], share.tasks));
  }
  return layout;
}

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
