#include "placement/chooser.hpp"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>
#include <vector>

#include "placement/device_split.hpp"
#include "placement/locality.hpp"
#include "placement/node_relations.hpp"
#include "placement/packing.hpp"

namespace dovetail {
namespace {

/// Packs on the cheapest nodes that will do, adding dearer ones singly, the roomiest first.
std::optional<Layout> pack_cheapest(const Shape& shape, std::span<const Node> nodes,
                                    std::span<const Offer> offers, const Preferences& preferences) {
  const auto like_first = [&](const Offer& offer) { return offer.cost == offers.front().cost; };
  if (shape.most_nodes || shape.max_nodes == 1 ||
      std::all_of(offers.begin(), offers.end(), like_first)) {
    return pack(shape, nodes, offers, preferences);
  }
  if (!can_pack(shape, offers)) return std::nullopt;

  std::vector<Offer> sorted(offers.begin(), offers.end());
  std::sort(sorted.begin(), sorted.end(), [](const Offer& a, const Offer& b) {
    return std::tie(b.required, a.cost, b.tasks, b.free_since, a.free.cores, a.node) <
           std::tie(a.required, b.cost, a.tasks, a.free_since, b.free.cores, b.node);
  });
  const auto is_required = [](const Offer& offer) { return offer.required; };
  const auto optional = std::partition_point(sorted.begin(), sorted.end(), is_required);
  auto end = std::partition_point(optional, sorted.end(), [&](const Offer& next) {
    return !can_pack(shape, std::span<const Offer>(sorted.data(), &next));
  });
  // If the cheapest kind is enough, all of its nodes are equally good.
  if (end != optional && std::prev(end)->cost == optional->cost) {
    end = std::find_if(end, sorted.end(),
                       [&](const Offer& offer) { return offer.cost != optional->cost; });
  }
  return pack(shape, nodes, std::span(sorted.begin(), end), preferences);
}

struct Leaf {
  std::vector<Offer> offers;
  std::int64_t blocks = 0;
  std::int64_t tasks = 0;
  bool required = false;
};

/// The offers by leaf switch: those with required nodes, and then the roomiest, first.
std::vector<Leaf> by_leaf(const Shape& shape, std::span<const Node> nodes,
                          std::span<const Offer> offers) {
  // Every other node needs a block too, so room past this is of no use.
  const std::int32_t useful = std::max(1, shape.blocks - shape.min_nodes + 1);
  std::map<std::int32_t, Leaf> groups;
  for (const Offer& offer : offers) {
    Leaf& leaf = groups[nodes[offer.node].leaf_switch];
    leaf.offers.push_back(offer);
    leaf.blocks +=
        std::min(useful + (shape.remainder_tasks > 0 ? 1 : 0), shape.blocks_in(offer.tasks));
    leaf.tasks += offer.tasks;
    leaf.required |= offer.required;
  }
  std::vector<Leaf> leaves;
  for (auto& group : groups) leaves.push_back(std::move(group.second));
  std::stable_sort(leaves.begin(), leaves.end(), [](const Leaf& a, const Leaf& b) {
    return std::tie(b.required, b.blocks, b.tasks) < std::tie(a.required, a.blocks, a.tasks);
  });
  return leaves;
}

/// Tries each of the leaves as the last one, beside the offers that are taken already.
std::optional<Layout> complete_with_one_leaf(const Shape& shape, std::span<const Node> nodes,
                                             const Leaf& taken, std::span<const Leaf> leaves,
                                             const Preferences& preferences) {
  std::optional<Layout> best;
  LayoutCost best_cost;
  std::vector<Offer> offers = taken.offers;
  for (const Leaf& leaf : leaves) {
    if (taken.blocks + leaf.blocks < shape.blocks) break;
    offers.resize(taken.offers.size());
    offers.insert(offers.end(), leaf.offers.begin(), leaf.offers.end());
    std::optional<Layout> layout = pack_cheapest(shape, nodes, offers, preferences);
    if (!layout) continue;
    // On a tie the later, smaller leaf wins, which leaves the roomy ones to wider jobs.
    const LayoutCost cost = cost_of(*layout, shape, nodes);
    if (best && best_cost < cost) continue;
    best = std::move(layout);
    best_cost = cost;
  }
  return best;
}

std::optional<Layout> pack_on_few_leaves(const Shape& shape, std::span<const Node> nodes,
                                         std::span<const Offer> offers,
                                         const Preferences& preferences) {
  if (!can_pack(shape, offers)) return std::nullopt;
  const std::vector<Leaf> leaves = by_leaf(shape, nodes, offers);
  const std::size_t most = preferences.max_switches > 0
                               ? static_cast<std::size_t>(preferences.max_switches)
                               : leaves.size();
  Leaf taken;
  for (std::size_t used = 0; used < std::min(most, leaves.size()); ++used) {
    const bool more_required = used + 1 < leaves.size() && leaves[used + 1].required;
    if (!more_required) {
      const auto last =
          std::span(leaves).subspan(used, leaves[used].required ? 1 : leaves.size() - used);
      if (auto layout = complete_with_one_leaf(shape, nodes, taken, last, preferences))
        return layout;
    }
    taken.offers.insert(taken.offers.end(), leaves[used].offers.begin(), leaves[used].offers.end());
    taken.blocks += leaves[used].blocks;
  }
  return std::nullopt;
}

std::optional<Layout> place_blocks(const Shape& shape, std::span<const Node> nodes,
                                   std::span<const Offer> offers, const Preferences& preferences) {
  if (offers.empty()) return std::nullopt;
  const auto beside_first = [&](const Offer& offer) {
    return nodes[offer.node].leaf_switch == nodes[offers.front().node].leaf_switch;
  };
  // A node range asks for nodes, and only --switches outweighs that.
  const bool ignores_switches = shape.most_nodes && preferences.max_switches == 0;
  if (shape.max_nodes == 1 || ignores_switches ||
      std::all_of(offers.begin(), offers.end(), beside_first)) {
    return pack_cheapest(shape, nodes, offers, preferences);
  }
  return pack_on_few_leaves(shape, nodes, offers, preferences);
}

/// The offer of each of the layout's nodes.
std::vector<Offer> offers_beside(const Layout& layout, std::span<const Offer> offers) {
  std::vector<Offer> beside(layout.size());
  for (const Offer& offer : offers) {
    const auto share = std::ranges::lower_bound(layout, offer.node, {}, &Share::node);
    if (share == layout.end() || share->node != offer.node) continue;
    beside[static_cast<std::size_t>(share - layout.begin())] = offer;
  }
  return beside;
}

/// The best nodes for the devices may lack the cores for the tasks. Then both choose the nodes.
std::optional<Layout> place_tasks(const Shape& shape, std::span<const Node> nodes,
                                  std::span<const Offer> offers, const Layout& of_devices,
                                  const Preferences& preferences) {
  if (auto layout = with_tasks(shape, nodes, offers_beside(of_devices, offers), of_devices)) {
    return layout;
  }
  const std::optional<std::vector<Offer>> chosen = nodes_for_tasks_too(shape, nodes, offers);
  if (!chosen) return std::nullopt;
  const std::optional<Layout> layout = place_blocks(shape, nodes, *chosen, preferences);
  if (!layout) return std::nullopt;
  return with_tasks(shape, nodes, offers_beside(*layout, *chosen), *layout);
}

/// Gives each GPU of no named type the type with the fewest free that has enough, or else the most.
void choose_types(const Node& node, Resources free, Resources& taken) {
  free.take(taken);
  for (std::int32_t missing = taken.gpus() - typed_gpus(node, taken); missing > 0;) {
    const auto rank = [&](std::size_t slot) {
      const std::int32_t left = node.cards.is_type(slot) ? free.devices[slot] : 0;
      return std::pair(left < missing, left < missing ? -left : left);
    };
    std::size_t best = 0;
    for (std::size_t slot = 1; slot < kDeviceSlots; ++slot) {
      if (rank(slot) < rank(best)) best = slot;
    }
    if (!node.cards.is_type(best)) return;
    const std::int32_t count = std::min(missing, std::exchange(free.devices[best], 0));
    taken.devices[best] += count;
    missing -= count;
  }
}

void book_gpu_types(Layout& layout, std::span<const Node> nodes, std::span<const Offer> offers) {
  const auto has_choice = [&](const Share& share) {
    return share.taken.gpus() > 0 && nodes[share.node].cards.type_slots != 0;
  };
  if (std::ranges::none_of(layout, has_choice)) return;
  const std::vector<Offer> beside = offers_beside(layout, offers);
  for (std::size_t i = 0; i < layout.size(); ++i) {
    if (has_choice(layout[i])) choose_types(nodes[layout[i].node], beside[i].free, layout[i].taken);
  }
}

std::optional<Layout> place_job(const Shape& shape, std::span<const Node> nodes,
                                std::span<const Offer> offers, const Preferences& preferences) {
  std::optional<std::vector<Offer>> narrowed;
  if (shape.contiguous || !shape.node_counts.empty()) {
    narrowed = shape.contiguous ? contiguous_nodes(shape, nodes, offers, preferences)
                                : counted_nodes(shape, offers);
    if (!narrowed) return std::nullopt;
    offers = *narrowed;
  }
  std::optional<Layout> layout = place_blocks(shape, nodes, offers, preferences);
  if (layout && shape.tasks_beside)
    layout = place_tasks(shape, nodes, offers, *layout, preferences);
  if (layout) book_gpu_types(*layout, nodes, offers);
  return layout;
}

}  // namespace

LayoutCost cost_of(const Layout& layout, const Shape& shape, std::span<const Node> nodes) {
  LayoutCost cost;
  std::vector<std::int32_t> leaves;
  for (const Share& share : layout) {
    const Node& node = nodes[share.node];
    if (leaves.empty() || leaves.back() != node.leaf_switch) leaves.push_back(node.leaf_switch);
    cost.highest_node_cost = std::max(cost.highest_node_cost, node_cost(node));
  }
  std::sort(leaves.begin(), leaves.end());
  cost.switches =
      static_cast<std::int32_t>(std::unique(leaves.begin(), leaves.end()) - leaves.begin());
  cost.nodes = static_cast<std::int32_t>(layout.size());
  if (shape.most_nodes) return {0, 0, -cost.nodes};
  return cost;
}

std::optional<Layout> choose_layout(const Shape& shape, std::span<const Node> nodes,
                                    std::span<const Offer> offers, const Preferences& preferences) {
  if (!shape.locality) return place_job(shape, nodes, offers, preferences);
  std::optional<Layout> best;
  for (const std::vector<Offer>& near : nodes_in_blocks(shape, nodes, offers)) {
    std::optional<Layout> layout = place_job(shape, nodes, near, preferences);
    if (layout && (!best || cost_of(*layout, shape, nodes) < cost_of(*best, shape, nodes))) {
      best = std::move(layout);
    }
  }
  return best;
}

bool has_layout(const Shape& shape, std::span<const Node> nodes, std::span<const Offer> offers) {
  if (!can_pack(shape, offers)) return false;
  return shape.takes_any_nodes() || choose_layout(shape, nodes, offers, {}).has_value();
}

}  // namespace dovetail
