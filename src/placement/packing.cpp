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

/// Nodes of one kind leave the same problem, if they take the remainder.
auto kind_of(const Shape& shape, const Offer& offer) {
  return std::tuple(offer.required, shape.blocks_in(offer.tasks),
                    room_beside_remainder(shape, offer));
}

/// A node count that the user set is a wish to spread out, so shares are then kept even.
bool spreads(const Shape& shape) { return shape.most_nodes || shape.min_nodes > 1; }

/// How well the offer suits a share of at most this many tasks.
using Ranked = std::pair<Preference, const Offer*>;
Ranked ranked(const Shape& shape, std::span<const Node> nodes, const Offer& offer,
              std::int32_t share, const Preferences& preferences) {
  const std::int32_t room = shape.blocks_in(offer.tasks) * shape.block_tasks;
  const std::int32_t tasks = std::min(share, room > 0 ? room : offer.tasks);
  return {preference(shape, nodes[offer.node], offer, tasks, preferences), &offer};
}

/// The nodes worth trying for the remainder: the best of each kind, in order. One null if there is
/// none to place.
std::vector<Ranked> best_holders(const Shape& shape, std::span<const Node> nodes,
                                 std::span<const Offer> offers, const Preferences& preferences) {
  if (shape.remainder_tasks == 0) return {Ranked{}};
  std::vector<Ranked> holders;
  for (const Offer& offer : offers) {
    if (offer.tasks < shape.remainder_tasks) continue;
    const Ranked own = ranked(shape, nodes, offer, shape.remainder_tasks, preferences);
    const auto known = std::ranges::find(holders, kind_of(shape, offer), [&](const Ranked& each) {
      return kind_of(shape, *each.second);
    });
    if (known == holders.end()) {
      holders.push_back(own);
    } else if (own < *known) {
      *known = own;
    }
  }
  std::ranges::sort(holders);
  return holders;
}

/// Takes the best offers, passing over any that would leave the rest too much to hold.
std::vector<Part> pick_nodes(const Shape& shape, std::vector<Ranked> offers, Problem problem) {
  std::vector<Part> parts = std::move(problem.fixed);
  parts.reserve(static_cast<std::size_t>(problem.nodes));
  std::int32_t missing = problem.blocks - total_room(parts);
  // The offers may be many, and the first few are mostly enough.
  const auto rest = offers.begin() + std::min<std::ptrdiff_t>(std::ssize(offers), problem.nodes);
  std::ranges::nth_element(offers, rest);
  std::sort(offers.begin(), rest);
  for (auto next = offers.begin(); next != offers.end(); ++next) {
    const auto vacancies = problem.nodes - static_cast<std::int32_t>(parts.size());
    if (vacancies == 0) break;
    if (next == rest) std::sort(rest, offers.end());
    const Offer* offer = next->second;
    const std::int32_t room = shape.blocks_in(offer->tasks);
    problem.optional.remove(room);
    if (room + problem.optional.held_by_largest(vacancies - 1) < missing) continue;
    parts.push_back({offer, room, 1, false});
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
  if (shape.remainder_tasks == 0) return pose(shape, offers, nullptr).has_value();
  std::vector<decltype(kind_of(shape, Offer{}))> tried;
  return std::ranges::any_of(offers, [&](const Offer& holder) {
    if (holder.tasks < shape.remainder_tasks) return false;
    if (std::ranges::count(tried, kind_of(shape, holder)) > 0) return false;
    tried.push_back(kind_of(shape, holder));
    return pose(shape, offers, &holder).has_value();
  });
}

std::optional<Layout> pack(const Shape& shape, std::span<const Node> nodes,
                           std::span<const Offer> offers, const Preferences& preferences) {
  if (shape.max_nodes == 1 && shape.min_nodes == 1) {
    return pack_on_one_node(shape, nodes, offers, preferences);
  }
  std::optional<Problem> best;
  const Offer* best_holder = nullptr;
  for (const auto& [preference, holder] : best_holders(shape, nodes, offers, preferences)) {
    std::optional<Problem> problem = pose(shape, offers, holder);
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
  std::vector<Ranked> for_blocks;
  for_blocks.reserve(static_cast<std::size_t>(best->optional.nodes()));
  for (const Offer& offer : offers) {
    if (shape.blocks_in(offer.tasks) == 0 || offer.required || &offer == best_holder) continue;
    for_blocks.push_back(ranked(shape, nodes, offer, share * shape.block_tasks, preferences));
  }
  // So the layout does not depend on the order of the offers.
  std::ranges::sort(best->fixed, {}, [](const Part& part) { return part.offer->node; });
  std::vector<Part> parts = pick_nodes(shape, std::move(for_blocks), std::move(*best));
  deal_blocks(parts, blocks, spreads(shape));
  return to_layout(shape, nodes, std::move(parts));
}

}  // namespace dovetail
