#include "model/device_catalog.hpp"

#include <algorithm>
#include <bit>

namespace dovetail {
namespace {

constexpr const char* kOpenCores = "~open cores";

std::optional<std::size_t> unused_slot(const NodeSet& holders, const std::vector<Node>& nodes) {
  for (std::size_t slot = kGpuSlot + 1; slot < kDeviceSlots; ++slot) {
    const auto unused = [&](NodeIndex node) { return nodes[node].capacity.devices[slot] == 0; };
    if (std::all_of(holders.begin(), holders.end(), unused)) return slot;
  }
  return std::nullopt;
}

}  // namespace

void DeviceCatalog::add(const std::string& kind, NodeIndex node, std::int32_t count) {
  if (count <= 0) return;
  Kind& entry = kinds_[kind];
  entry.nodes.push_back(node);
  entry.counts.push_back(count);
}

void DeviceCatalog::add_kept_cores(NodeIndex node, std::int32_t all_cores, std::int32_t per_gpu) {
  if (per_gpu == 0 || all_cores == 0) return;
  add(kOpenCores, node, all_cores);
  cores_kept_per_gpu_[node] = per_gpu;
}

void DeviceCatalog::add_mps_of_one_card() {
  const Kind* mps = find("mps");
  const Kind* gpus = find("gpu");
  for (std::size_t i = 0; mps != nullptr && i < mps->nodes.size(); ++i) {
    const NodeIndex node = mps->nodes[i];
    std::int32_t cards = 1;
    if (gpus != nullptr && contains(gpus->nodes, node) && !contains(partly_shared_, node)) {
      const auto position = std::ranges::lower_bound(gpus->nodes, node) - gpus->nodes.begin();
      cards = gpus->counts[static_cast<std::size_t>(position)];
    }
    add(kMpsOfOneCard, node, std::max(1, mps->counts[i] / cards));
  }
}

void DeviceCatalog::assign_slots(std::vector<Node>& nodes) {
  add_mps_of_one_card();
  for (auto& [name, kind] : kinds_) {
    kind.slot = name == "gpu" ? kGpuSlot : unused_slot(kind.nodes, nodes);
    if (!kind.slot) continue;
    for (std::size_t i = 0; i < kind.nodes.size(); ++i) {
      nodes[kind.nodes[i]].capacity.devices[*kind.slot] = kind.counts[i];
    }
  }
  describe_types(nodes);
  describe_shares(nodes);
  describe_kept_cores(nodes);
}

void DeviceCatalog::describe_kept_cores(std::vector<Node>& nodes) const {
  const Kind* open = find(kOpenCores);
  if (open == nullptr || !open->slot) return;
  for (const auto& [index, per_gpu] : cores_kept_per_gpu_) {
    Node& node = nodes[index];
    node.cards.cores_kept_each = per_gpu;
    node.cards.open_slot = static_cast<std::uint8_t>(*open->slot);
    node.capacity.devices[*open->slot] =
        open_cores_for(node, node.capacity.cores, node.capacity.gpus());
  }
}

void DeviceCatalog::describe_types(std::vector<Node>& nodes) const {
  std::map<NodeIndex, std::int64_t> typed;
  for (const auto& [name, kind] : kinds_) {
    if (!name.starts_with("gpu:") || !kind.slot) continue;
    for (std::size_t i = 0; i < kind.nodes.size(); ++i) {
      nodes[kind.nodes[i]].cards.type_slots |= static_cast<std::uint8_t>(1U << *kind.slot);
      typed[kind.nodes[i]] += kind.counts[i];
    }
  }
  for (const auto& [index, count] : typed) {
    Node& node = nodes[index];
    if (count != node.capacity.gpus() || std::has_single_bit(node.cards.type_slots)) {
      node.cards.type_slots = 0;
    }
  }
}

void DeviceCatalog::describe_shares(std::vector<Node>& nodes) const {
  for (const std::string_view name : {"mps", "shard"}) {
    const Kind* kind = find(name);
    if (kind == nullptr || !kind->slot) continue;
    for (std::size_t i = 0; i < kind->nodes.size(); ++i) {
      Node& node = nodes[kind->nodes[i]];
      const std::int32_t cards = node.capacity.gpus();
      if (cards == 0 || kind->counts[i] % cards != 0) continue;
      if (contains(partly_shared_, kind->nodes[i])) continue;
      node.cards.share_slot = static_cast<std::uint8_t>(*kind->slot);
      node.cards.shares_each = kind->counts[i] / cards;
    }
  }
}

const DeviceCatalog::Kind* DeviceCatalog::find(std::string_view kind) const {
  const auto found = kinds_.find(kind);
  return found == kinds_.end() ? nullptr : &found->second;
}

}  // namespace dovetail
