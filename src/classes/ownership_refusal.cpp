// Whether the nodes can honour what the classes own.
#include <algorithm>
#include <functional>
#include <numeric>
#include <set>

#include "classes/grounds.hpp"
#include "classes/holdings.hpp"
#include "classes/sizes.hpp"
#include "model/weights.hpp"

namespace dovetail {
namespace {

using Refusal = std::optional<std::string>;

bool has_all_in(const ClassNodes& each, const NodeSet& ground) {
  return each.settings.own > 0 && !each.settings.owns_all &&
         (!each.nodes.empty() || ground.empty()) && std::ranges::includes(ground, each.nodes);
}

/// The classes that count in nodes may come to hold the largest.
std::int64_t left_beside(std::int64_t nodes, std::vector<std::int64_t> sizes) {
  std::ranges::sort(sizes, std::greater());
  return std::accumulate(sizes.begin() + std::min(nodes, std::ssize(sizes)), sizes.end(),
                         std::int64_t{0});
}

/// The fewest that come with its GPUs.
std::int64_t cores_with_gpus(const ClassNodes& each, const Snapshot& snapshot) {
  std::int64_t fewest = each.nodes.empty() ? 0 : kNever;
  for (const NodeIndex node : each.nodes) {
    const Resources& all = snapshot.nodes[node].capacity;
    fewest =
        std::min(fewest, std::int64_t{each.settings.own} * all.cores / std::max(1, all.gpus()));
  }
  return fewest;
}

Refusal nodes_and_cores_refusal(const Snapshot& snapshot, const NodeSet& ground) {
  std::int64_t nodes = 0;
  std::int64_t cores = 0;
  std::string names;
  for (const ClassNodes& each : snapshot.classes) {
    if (!has_all_in(each, ground)) continue;
    (is_dealt_nodes(each.settings) ? nodes : cores) +=
        counts_gpus(each.settings) ? cores_with_gpus(each, snapshot) : each.settings.own;
    names += (names.empty() ? "" : ", ") + each.settings.name;
  }
  std::vector<std::int64_t> sizes;
  for (const NodeIndex node : ground) sizes.push_back(snapshot.nodes[node].capacity.cores);
  if (nodes > std::ssize(sizes)) {
    return "Own of " + names + " comes to " + std::to_string(nodes) + " nodes, but only " +
           std::to_string(sizes.size()) + " meet the Constraint";
  }
  const std::int64_t left = left_beside(nodes, sizes);
  if (cores <= left) return std::nullopt;
  return "Own of " + names + " comes to " + std::to_string(nodes) + " nodes and " +
         std::to_string(cores) + " cores, but the " + std::to_string(sizes.size()) +
         " nodes that meet the Constraint leave only " + std::to_string(left) + " cores";
}

Refusal gpus_refusal(const Snapshot& snapshot, const Ground& ground) {
  std::int64_t nodes = 0;
  for (const ClassNodes& each : snapshot.classes)
    nodes +=
        is_dealt_nodes(each.settings) && has_all_in(each, ground.nodes) ? each.settings.own : 0;
  std::vector<std::int64_t> sizes;
  for (const NodeIndex node : ground.nodes)
    sizes.push_back(snapshot.nodes[node].capacity.devices[ground.gpu_slot]);
  const std::int64_t left = left_beside(nodes, sizes);
  if (ground.owned <= left * kPartsOfGpu) return std::nullopt;
  std::string names;
  for (const std::int32_t owner : ground.owners) {
    names += (names.empty() ? "" : ", ") +
             snapshot.classes[static_cast<std::size_t>(owner)].settings.name;
  }
  return "Own of " + names + " comes to " + std::to_string(ground.owned / kPartsOfGpu) +
         " GPUs, but their nodes have only " + std::to_string(left) +
         (nodes > 0 ? " beside those of the classes that own nodes there" : "");
}

Refusal named_nodes_refusal(const Snapshot& snapshot) {
  std::vector<const ClassNodes*> owners(snapshot.nodes.size());
  for (const ClassNodes& each : snapshot.classes) {
    const ServiceClass& settings = each.settings;
    if (each.nodes.empty() && counts_gpus(settings) && settings.own > 0) {
      return settings.name + " owns GPUs" +
             (settings.gpu_type.empty() ? "" : " of type " + settings.gpu_type) +
             ", but no node that it could own has any";
    }
    if (!settings.owns_all) continue;
    for (const NodeIndex node : each.nodes) {
      if (owners[node] != nullptr) {
        return owners[node]->settings.name + " and " + settings.name + " both own all of " +
               snapshot.nodes[node].name + "; to share it, give each an Own= in cores or GPUs";
      }
      owners[node] = &each;
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> ownership_refusal(const Snapshot& snapshot) {
  if (Refusal refusal = named_nodes_refusal(snapshot)) return refusal;
  std::vector<NodeSet> by_class;
  std::set<NodeSet> grounds;
  std::set<NodeIndex> all;
  for (const ClassNodes& each : snapshot.classes) {
    by_class.push_back(each.nodes);
    if (each.settings.own == 0 || each.settings.owns_all) continue;
    grounds.insert(each.nodes);
    all.insert(each.nodes.begin(), each.nodes.end());
  }
  for (const Ground& ground : grounds_of(snapshot, by_class)) {
    if (Refusal refusal = ground.of_gpus ? gpus_refusal(snapshot, ground) : std::nullopt)
      return refusal;
  }
  grounds.emplace(all.begin(), all.end());
  for (const NodeSet& ground : grounds) {
    if (Refusal refusal = nodes_and_cores_refusal(snapshot, ground)) return refusal;
  }
  return std::nullopt;
}

}  // namespace dovetail
