#include "model/device_catalog.hpp"

#include <algorithm>

namespace dovetail {
namespace {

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

void DeviceCatalog::assign_slots(std::vector<Node>& nodes) {
  for (auto& [name, kind] : kinds_) {
    kind.slot = name == "gpu" ? kGpuSlot : unused_slot(kind.nodes, nodes);
    if (!kind.slot) continue;
    for (std::size_t i = 0; i < kind.nodes.size(); ++i) {
      nodes[kind.nodes[i]].capacity.devices[*kind.slot] = kind.counts[i];
    }
  }
}

const DeviceCatalog::Kind* DeviceCatalog::find(std::string_view kind) const {
  const auto found = kinds_.find(kind);
  return found == kinds_.end() ? nullptr : &found->second;
}

}  // namespace dovetail
