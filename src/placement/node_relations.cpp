#include "placement/node_relations.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <set>
#include <tuple>
#include <utility>

#include "placement/packing.hpp"

namespace dovetail {
namespace {

std::vector<Offer> all_required(std::span<const Offer> offers) {
  std::vector<Offer> required(offers.begin(), offers.end());
  for (Offer& offer : required) offer.required = true;
  return required;
}

bool keeps_to_switches(std::span<const Offer> offers, std::span<const Node> nodes,
                       const Preferences& preferences) {
  if (preferences.max_switches == 0) return true;
  std::set<std::int32_t> leaves;
  for (const Offer& offer : offers) leaves.insert(nodes[offer.node].leaf_switch);
  return std::ssize(leaves) <= preferences.max_switches;
}

}  // namespace

std::optional<std::vector<Offer>> contiguous_nodes(const Shape& shape, std::span<const Node> nodes,
                                                   std::span<const Offer> offers,
                                                   const Preferences& preferences) {
  std::vector<Offer> line(offers.begin(), offers.end());
  const auto named = std::ranges::count(line, true, &Offer::required);
  std::erase_if(line, [](const Offer& offer) { return offer.tasks == 0; });
  std::ranges::sort(line, {}, &Offer::node);

  std::optional<std::vector<Offer>> best;
  std::pair<std::uint64_t, std::size_t> best_cost;
  // The run from `first` up to `end` grows until it could hold the job, and then moves on by one.
  std::size_t end = 0;
  std::int64_t tasks = 0;
  std::int64_t named_inside = 0;
  for (std::size_t first = 0; first < line.size(); ++first) {
    const auto is_enough = [&] {
      return tasks >= shape.tasks() && named_inside == named &&
             std::cmp_greater_equal(end - first, shape.min_nodes);
    };
    while (!is_enough() && end < line.size() &&
           (end == first || line[end].node == line[end - 1].node + 1)) {
      tasks += line[end].tasks;
      named_inside += line[end++].required ? 1 : 0;
    }
    if (is_enough()) {
      const auto run = std::span<const Offer>(line).subspan(first, end - first);
      const std::pair cost(std::ranges::max(run, {}, &Offer::cost).cost, run.size());
      if ((!best || cost < best_cost) && keeps_to_switches(run, nodes, preferences) &&
          can_pack(shape, all_required(run))) {
        best = all_required(run);
        best_cost = cost;
      }
    }
    tasks -= line[first].tasks;
    named_inside -= line[first].required ? 1 : 0;
  }
  return best;
}

std::optional<std::vector<Offer>> counted_nodes(const Shape& shape, std::span<const Offer> offers) {
  const auto counts_served = [&](const Offer& offer) {
    return std::ranges::count_if(
        shape.node_counts, [&](const NodeCount& each) { return contains(each.nodes, offer.node); });
  };
  // A node that could serve several counts is kept for last.
  std::vector<Offer> sorted(offers.begin(), offers.end());
  std::ranges::sort(sorted, {}, [&](const Offer& offer) {
    return std::tuple(!offer.required, counts_served(offer), -offer.tasks, offer.cost,
                      -offer.free_since, offer.node);
  });
  std::vector<bool> counted(sorted.size());
  for (const NodeCount& wanted : shape.node_counts) {
    std::int32_t missing = wanted.count;
    for (std::size_t i = 0; i < sorted.size() && missing > 0; ++i) {
      if (counted[i] || sorted[i].tasks == 0 || !contains(wanted.nodes, sorted[i].node)) continue;
      sorted[i].required = true;
      counted[i] = true;
      --missing;
    }
    if (missing > 0) return std::nullopt;
  }
  return sorted;
}

}  // namespace dovetail
