#include "placement/packing.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>
#include <vector>

#include "placement/block_counts.hpp"

namespace dovetail {
namespace {

/// A node of the layout being built.
struct Part {
  const Offer* offer = nullptr;
  std::int32_t room = 0;
  std::int32_t blocks = 0;
  bool has_remainder = false;
};

/// The problem that is left once a node has been picked for the remainder.
struct Problem {
  std::vector<Part> fixed;
  BlockCounts optional;
  std::int32_t blocks = 0;
  std::int32_t nodes = 0;
};

std::int32_t room_beside_remainder(const Shape& shape, const Offer& offer) {
  return shape.remainder_alone ? 0 : shape.blocks_in(offer.tasks - shape.remainder_tasks);
}

std::int32_t total_room(std::span<const Part> parts) {
  return std::accumulate(parts.begin(), parts.end(), 0,
                         [](std::int32_t sum, const Part& part) { return sum + part.room; });
}

/// Works out how many nodes the layout has, if there is one with the remainder on `holder`.
std::optional<Problem> pose(const Shape& shape, std::span<const Offer> offers,
                            const Offer* holder) {
  Problem problem;
  for (const Offer& offer : offers) {
    const std::int32_t room = shape.blocks_in(offer.tasks);
    if (&offer == holder) {
      problem.fixed.push_back({&offer, room_beside_remainder(shape, offer), 0, true});
    } else if (offer.required) {
      if (room == 0) return std::nullopt;
      problem.fixed.push_back({&offer, room, 1, false});
    } else {
      problem.optional.add(room);
    }
  }
  const auto fixed = static_cast<std::int32_t>(problem.fixed.size());
  const std::int32_t offered = std::min(shape.max_nodes, fixed + problem.optional.nodes());
  problem.blocks =
      shape.grows ? std::max(shape.blocks, shape.most_nodes ? offered : fixed) : shape.blocks;
  const std::int32_t most = std::min(offered, problem.blocks + (holder != nullptr ? 1 : 0));
  const std::int32_t missing = problem.blocks - total_room(problem.fixed);
  const std::int32_t fewest =
      std::max(shape.min_nodes, fixed + problem.optional.nodes_to_hold(missing));
  if (fewest > most) return std::nullopt;
  problem.nodes = shape.most_nodes ? most : fewest;
  return problem;
}

/// The nodes worth trying for the remainder: the first of each kind. Null if there is none to
/// place.
std::vector<const Offer*> remainder_holders(const Shape& shape, std::span<const Offer> offers) {
  if (shape.remainder_tasks == 0) return {nullptr};
  const auto kind = [&](const Offer& offer) {
    return std::tuple(offer.required, shape.blocks_in(offer.tasks),
                      room_beside_remainder(shape, offer));
  };
  std::vector<const Offer*> holders;
  for (const Offer& offer : offers) {
    if (offer.tasks < shape.remainder_tasks) continue;
    const auto same = [&](const Offer* known) { return kind(*known) == kind(offer); };
    if (std::none_of(holders.begin(), holders.end(), same)) holders.push_back(&offer);
  }
  return holders;
}

/// A node count that the user set is a wish to spread out, so shares are then kept even.
bool spreads(const Shape& shape) { return shape.most_nodes || shape.min_nodes > 1; }

/// The offers, best first for a share of at most this many tasks.
std::vector<Offer> by_preference(const Shape& shape, std::span<const Node> nodes,
                                 std::span<const Offer> offers, std::int32_t share,
                                 const Preferences& preferences) {
  std::vector<std::pair<Preference, const Offer*>> ranked;
  ranked.reserve(offers.size());
  for (const Offer& offer : offers) {
    const std::int32_t room = shape.blocks_in(offer.tasks) * shape.block_tasks;
    const std::int32_t tasks = std::min(share, room > 0 ? room : offer.tasks);
    ranked.emplace_back(preference(shape, nodes[offer.node], offer, tasks, preferences), &offer);
  }
  std::sort(ranked.begin(), ranked.end());
  std::vector<Offer> sorted;
  sorted.reserve(offers.size());
  for (const auto& entry : ranked) sorted.push_back(*entry.second);
  return sorted;
}

/// Takes the offers in order, passing over any that would leave the rest too much to hold.
std::vector<Part> pick_nodes(const Shape& shape, std::span<const Offer> offers, Problem problem,
                             const Offer* holder) {
  std::vector<Part> parts = std::move(problem.fixed);
  std::int32_t missing = problem.blocks - total_room(parts);
  for (const Offer& offer : offers) {
    const auto vacancies = problem.nodes - static_cast<std::int32_t>(parts.size());
    if (vacancies == 0) break;
    const std::int32_t room = shape.blocks_in(offer.tasks);
    const bool holds_remainder = holder != nullptr && offer.node == holder->node;
    if (room == 0 || offer.required || holds_remainder) continue;
    problem.optional.remove(room);
    if (room + problem.optional.held_by_largest(vacancies - 1) < missing) continue;
    parts.push_back({&offer, room, 1, false});
    missing -= room;
  }
  return parts;
}

void deal_blocks(std::vector<Part>& parts, std::int32_t blocks, bool evenly) {
  for (const Part& part : parts) blocks -= part.blocks;
  while (blocks > 0) {
    for (Part& part : parts) {
      const std::int32_t more = std::min({blocks, part.room - part.blocks, evenly ? 1 : blocks});
      part.blocks += more;
      blocks -= more;
    }
  }
}

/// Users of ptile expect the short share on the last node.
void move_remainder_last(const Shape& shape, std::vector<Part>& parts) {
  const auto holder =
      std::find_if(parts.begin(), parts.end(), [](const Part& part) { return part.has_remainder; });
  if (!shape.remainder_alone || holder == parts.end()) return;
  if (holder->offer->tasks < shape.block_tasks) return;
  std::swap(holder->blocks, parts.back().blocks);
  std::swap(holder->has_remainder, parts.back().has_remainder);
}

Layout to_layout(const Shape& shape, std::span<const Node> nodes, std::vector<Part> parts) {
  std::sort(parts.begin(), parts.end(),
            [](const Part& a, const Part& b) { return a.offer->node < b.offer->node; });
  move_remainder_last(shape, parts);
  Layout layout;
  layout.reserve(parts.size());
  for (const Part& part : parts) {
    const NodeIndex node = part.offer->node;
    const std::int32_t tasks =
        part.blocks * shape.block_tasks + (part.has_remainder ? shape.remainder_tasks : 0);
    layout.push_back({node, tasks, demand(shape.footprint, nodes[node], tasks)});
  }
  return layout;
}

/// Most jobs need one node, and no sorting.
std::optional<Layout> pack_on_one_node(const Shape& shape, std::span<const Node> nodes,
                                       std::span<const Offer> offers,
                                       const Preferences& preferences) {
  const std::int32_t tasks = shape.tasks();
  const auto required = std::count_if(offers.begin(), offers.end(),
                                      [](const Offer& offer) { return offer.required; });
  const Offer* best = nullptr;
  Preference best_preference{};
  for (const Offer& offer : offers) {
    if (offer.tasks < tasks || required != (offer.required ? 1 : 0)) continue;
    const Preference own = preference(shape, nodes[offer.node], offer, tasks, preferences);
    if (best != nullptr && best_preference < own) continue;
    best = &offer;
    best_preference = own;
  }
  if (best == nullptr) return std::nullopt;
  return Layout{{best->node, tasks, demand(shape.footprint, nodes[best->node], tasks)}};
}

}  // namespace

bool can_pack(const Shape& shape, std::span<const Offer> offers) {
  const std::vector<const Offer*> holders = remainder_holders(shape, offers);
  return std::any_of(holders.begin(), holders.end(),
                     [&](const Offer* holder) { return pose(shape, offers, holder).has_value(); });
}

std::optional<Layout> pack(const Shape& shape, std::span<const Node> nodes,
                           std::span<const Offer> offers, const Preferences& preferences) {
  if (shape.max_nodes == 1 && shape.min_nodes == 1) {
    return pack_on_one_node(shape, nodes, offers, preferences);
  }
  std::vector<Offer> for_remainder;
  if (shape.remainder_tasks > 0) {
    for_remainder = by_preference(shape, nodes, offers, shape.remainder_tasks, preferences);
  }
  const std::span<const Offer> candidates = for_remainder.empty() ? offers : for_remainder;
  std::optional<Problem> best;
  const Offer* best_holder = nullptr;
  for (const Offer* holder : remainder_holders(shape, candidates)) {
    std::optional<Problem> problem = pose(shape, candidates, holder);
    if (!problem) continue;
    if (best &&
        (shape.most_nodes ? problem->nodes <= best->nodes : problem->nodes >= best->nodes)) {
      continue;
    }
    best = std::move(problem);
    best_holder = holder;
  }
  if (!best) return std::nullopt;

  const std::int32_t blocks = best->blocks;
  const std::int32_t share = spreads(shape) ? divide_up(blocks, best->nodes) : blocks;
  const std::vector<Offer> for_blocks =
      by_preference(shape, nodes, offers, share * shape.block_tasks, preferences);
  std::vector<Part> parts = pick_nodes(shape, for_blocks, std::move(*best), best_holder);
  deal_blocks(parts, blocks, spreads(shape));
  return to_layout(shape, nodes, std::move(parts));
}

}  // namespace dovetail
