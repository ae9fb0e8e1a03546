#include "placement/locality.hpp"

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <map>
#include <optional>
#include <tuple>
#include <utility>

#include "placement/footprint.hpp"

namespace dovetail {
namespace {

/// Some of the offers, with their sums.
struct Region {
  std::vector<Offer> offers;
  std::int64_t tasks = 0;
  std::int32_t required = 0;

  void add(const Offer& offer) {
    offers.push_back(offer);
    tasks += offer.tasks;
    required += offer.required ? 1 : 0;
  }
};

/// The offers in each inner block of one outer block.
using OuterBlock = std::map<std::int32_t, Region>;

/// The roomiest inner blocks that the job may have together. Room is nodes if their number is set.
Region best_part(const Shape& shape, const OuterBlock& block) {
  std::vector<const Region*> inner;
  for (const auto& each : block) inner.push_back(&each.second);
  std::ranges::stable_sort(inner, {}, [&](const Region* each) {
    const std::int64_t count = shape.min_nodes > 1 ? std::ssize(each->offers) : 0;
    return std::tuple(each->required == 0, -count, -each->tasks);
  });
  inner.resize(std::min(inner.size(), static_cast<std::size_t>(shape.locality->most_inner)));
  Region part;
  for (const Region* each : inner) {
    for (const Offer& offer : each->offers) part.add(offer);
  }
  return part;
}

/// The nodes of the block that suit a segment best, if they hold its part of the tasks.
std::optional<Region> segment_in(const Shape& shape, const OuterBlock& block) {
  const std::int32_t size = shape.locality->segment_nodes;
  std::vector<Offer> offers = best_part(shape, block).offers;
  if (std::ssize(offers) < size) return std::nullopt;
  const std::int32_t each = divide_up(shape.tasks(), shape.min_nodes);
  std::ranges::sort(offers, {}, [&](const Offer& offer) {
    return std::tuple(!offer.required, -std::min(offer.tasks, each), offer.cost, -offer.free_since,
                      offer.free.cores, offer.node);
  });
  Region segment;
  for (const Offer& offer : std::span(offers).first(static_cast<std::size_t>(size))) {
    segment.add(offer);
  }
  if (segment.tasks < shape.tasks() / (shape.min_nodes / size)) return std::nullopt;
  return segment;
}

/// Takes segments from the blocks with the fewest nodes first, which leaves the roomy ones whole.
Region in_segments(const Shape& shape, std::vector<OuterBlock> blocks) {
  std::ranges::stable_sort(blocks, {}, [&](const OuterBlock& block) {
    const Region part = best_part(shape, block);
    return std::pair(part.required == 0, part.offers.size());
  });
  Region all;
  for (OuterBlock& block : blocks) {
    while (std::ssize(all.offers) < shape.min_nodes) {
      const std::optional<Region> segment = segment_in(shape, block);
      if (!segment) break;
      for (const Offer& offer : segment->offers) all.add(offer);
      for (auto& [number, inner] : block) {
        for (const Offer& offer : std::exchange(inner, {}).offers) {
          if (std::ranges::count(segment->offers, offer.node, &Offer::node) == 0) inner.add(offer);
        }
      }
    }
  }
  return all;
}

}  // namespace

Locality locality_for(const Request& request, std::int32_t nodes) {
  const std::vector<std::int32_t>& sizes = request.block_sizes;
  const std::int32_t together = request.segment_nodes > 0 ? request.segment_nodes : nodes;
  const auto outer =
      std::ranges::find_if(sizes, [&](std::int32_t size) { return size >= together; });
  const std::int32_t inner = outer == sizes.begin() ? *outer : *std::prev(outer);
  return {.outer_size = outer == sizes.end() ? 0 : *outer / sizes.front(),
          .inner_size = std::max(1, inner / sizes.front()),
          .most_inner = divide_up(together, std::max(1, inner)),
          .segment_nodes = request.segment_nodes};
}

std::optional<Blocks> blocks_of(const Node& node, const Locality& locality) {
  const std::int32_t base = node.topology_block - 1;
  if (base < 0) return std::nullopt;
  return Blocks{locality.outer_size > 0 ? base / locality.outer_size : 0,
                base / locality.inner_size};
}

std::vector<std::vector<Offer>> nodes_in_blocks(const Shape& shape, std::span<const Node> nodes,
                                                std::span<const Offer> offers) {
  const Locality& locality = *shape.locality;
  std::map<std::int32_t, OuterBlock> by_number;
  std::vector<Region> regions(1);
  for (const Offer& offer : offers) {
    if (offer.tasks == 0) continue;
    const std::optional<Blocks> blocks = blocks_of(nodes[offer.node], locality);
    (blocks ? by_number[blocks->outer][blocks->inner] : regions.front()).add(offer);
  }
  if (locality.segment_nodes > 0) {
    std::vector<OuterBlock> blocks;
    for (auto& each : by_number) blocks.push_back(std::move(each.second));
    regions.push_back(in_segments(shape, std::move(blocks)));
  } else {
    for (const auto& each : by_number) regions.push_back(best_part(shape, each.second));
  }
  std::ranges::stable_sort(regions, {}, [](const Region& each) { return each.offers.size(); });
  const auto required = std::ranges::count(offers, true, &Offer::required);
  std::vector<std::vector<Offer>> sets;
  for (Region& region : regions) {
    if (region.required == required && region.tasks >= shape.tasks()) {
      sets.push_back(std::move(region.offers));
    }
  }
  return sets;
}

}  // namespace dovetail
