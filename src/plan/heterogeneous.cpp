#include "plan/heterogeneous.hpp"

#include <algorithm>

namespace dovetail {
namespace {

/// Places the components one after another, beginning with `first`, and starts again later
/// whenever one of them cannot join the others.
std::vector<Slot> find_in_turn(SlotFinder& finder, std::span<const Component> components,
                               std::size_t first, Seconds until,
                               std::span<const Booking* const> previous) {
  std::vector<Slot> slots(components.size());
  std::vector<Occupation> placed;
  NodeSet taken;
  Seconds start = 0;
  while (placed.size() < components.size()) {
    const std::size_t turn = (first + placed.size()) % components.size();
    const SlotQuery query{.from = start,
                          .until = until,
                          .excluded = &taken,
                          .previous = previous.empty() ? nullptr : previous[turn],
                          .also_charged = placed};
    std::optional<Slot> slot = finder.find(components[turn], query);
    const bool joins = slot && (placed.empty() || slot->booking.time.start == start);
    if (slot && !joins) {
      // The others move along with it, so it is no use to wait for what they take from the pools.
      for (Occupation& occupation : placed) occupation.time.end = kNever;
      slot = finder.find(components[turn], query);
    }
    if (!slot) return {};
    start = joins ? slot->booking.time.start : std::max(start + 1, slot->booking.time.start);
    if (!joins) {
      placed.clear();
      taken.clear();
      continue;
    }
    slots[turn] = std::move(*slot);
    placed.push_back(occupation_of(components[turn], slots[turn].booking));
    for (const Share& share : slots[turn].booking.layout) taken.push_back(share.node);
    std::sort(taken.begin(), taken.end());
  }
  return slots;
}

}  // namespace

std::vector<Slot> find_heterogeneous(SlotFinder& finder, std::span<const Component> components,
                                     Seconds until, std::span<const Booking* const> previous) {
  // An easy component may take the one node that suits another, so each gets to choose first.
  constexpr std::size_t kMaxOrders = 8;
  std::vector<Slot> best;
  for (std::size_t first = 0; first < std::min(components.size(), kMaxOrders); ++first) {
    std::vector<Slot> slots = find_in_turn(finder, components, first, until, previous);
    if (slots.empty()) continue;
    best = std::move(slots);
    until = best.front().booking.time.start - 1;
  }
  return best;
}

}  // namespace dovetail
