#include "classes/grounds.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "classes/sizes.hpp"
#include "model/weights.hpp"

namespace dovetail {
namespace {

bool counts_alike(const Ground& a, const Ground& b) {
  return a.of_gpus == b.of_gpus && a.gpu_type == b.gpu_type;
}

void add_if_new(std::vector<Ground>& grounds, Ground added) {
  const auto is_same = [&](const Ground& each) {
    return counts_alike(each, added) && each.nodes == added.nodes;
  };
  if (std::ranges::none_of(grounds, is_same)) grounds.push_back(std::move(added));
}

std::vector<Ground> joined_where_they_overlap(const std::vector<Ground>& grounds) {
  std::vector<Ground> joined;
  for (Ground next : grounds) {
    std::erase_if(joined, [&](const Ground& each) {
      if (!counts_alike(each, next) || !intersects(each.nodes, next.nodes)) return false;
      NodeSet both;
      std::ranges::set_union(each.nodes, next.nodes, std::back_inserter(both));
      next.nodes = std::move(both);
      return true;
    });
    joined.push_back(std::move(next));
  }
  return joined;
}

}  // namespace

std::int64_t Ground::amount(const Node& node, const Resources& taken) const {
  return of_gpus ? gpu_parts(node, taken, gpu_slot) : taken.cores;
}

std::vector<Ground> grounds_of(const Snapshot& snapshot, std::span<const NodeSet> nodes) {
  std::vector<std::size_t> pooled;
  std::vector<Ground> grounds;
  for (std::size_t position = 0; position < nodes.size(); ++position) {
    const ClassNodes& each = snapshot.classes[position];
    if (!is_pooled(each.settings) || nodes[position].empty()) continue;
    pooled.push_back(position);
    add_if_new(grounds, {nodes[position], counts_gpus(each.settings), each.settings.gpu_type,
                         each.gpu_slot});
  }
  for (Ground& each : joined_where_they_overlap(grounds)) add_if_new(grounds, std::move(each));
  for (Ground& ground : grounds) {
    for (const std::size_t position : pooled) {
      const ServiceClass& settings = snapshot.classes[position].settings;
      if (counts_gpus(settings) != ground.of_gpus ||
          (!ground.gpu_type.empty() && ground.gpu_type != settings.gpu_type) ||
          !std::ranges::includes(ground.nodes, nodes[position])) {
        continue;
      }
      ground.owners.push_back(static_cast<std::int32_t>(position));
      ground.owned += owned_amount(settings);
    }
  }
  return grounds;
}

}  // namespace dovetail
