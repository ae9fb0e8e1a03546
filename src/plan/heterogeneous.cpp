#include "plan/heterogeneous.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <set>

namespace dovetail {
namespace {

/// The components in `placed` would move along with one that has only found a later slot. So it is
/// no use to wait for what they take from the pools, or for their time to run to pass: that is
/// added to its own.
std::optional<Slot> find_beside(SlotFinder& finder, Component late, const Layout& layout,
                                std::vector<Occupation> placed, SlotQuery query) {
  const Snapshot& snapshot = finder.snapshot();
  const auto is_by_time = [&](const Claim& claim) {
    return snapshot.pools[claim.pool].kind == Pool::Kind::time_to_run;
  };
  const auto shortest = static_cast<double>(late.min_time > 0 ? late.min_time : late.time_limit);
  std::map<std::uint32_t, double> added;
  std::vector<std::vector<Claim>> lasting;
  for (Occupation& each : placed) {
    std::vector<Claim>& claims = lasting.emplace_back(each.claims.begin(), each.claims.end());
    for (const Claim& claim : claims) {
      added[claim.pool] += static_cast<double>(amount_of(claim, each.layout, snapshot.nodes)) *
                           static_cast<double>(each.time.length()) / shortest;
    }
    std::erase_if(claims, is_by_time);
    each.claims = claims;
    each.time.end = kNever;
  }
  for (Claim& claim : late.claims) {
    if (!is_by_time(claim)) continue;
    claim.value = amount_of(claim, layout, snapshot.nodes) +
                  static_cast<std::int64_t>(std::ceil(std::min(added[claim.pool], 1e15)));
    claim.measure = Claim::Measure::fixed;
  }
  query.also_charged = placed;
  return finder.find(late, query);
}

/// The slot that the job already has. Each component leaves the others their nodes, even where it
/// would now prefer them.
std::vector<Slot> find_as_before(SlotFinder& finder, std::span<const Component> components,
                                 Seconds start, std::span<const Booking* const> previous) {
  std::vector<Slot> slots;
  slots.reserve(components.size());
  std::vector<Occupation> placed;
  for (std::size_t turn = 0; turn < components.size(); ++turn) {
    std::set<NodeIndex> of_others;
    for (std::size_t other = 0; other < previous.size(); ++other) {
      const Booking* booking = other < turn ? &slots[other].booking : previous[other];
      if (other == turn || booking == nullptr) continue;
      for (const Share& share : booking->layout) of_others.insert(share.node);
    }
    const NodeSet excluded(of_others.begin(), of_others.end());
    std::optional<Slot> slot = finder.find(components[turn], {.from = start,
                                                              .until = start,
                                                              .excluded = &excluded,
                                                              .previous = previous[turn],
                                                              .also_charged = placed});
    if (!slot) return {};
    placed.push_back(occupation_of(components[turn], slots.emplace_back(std::move(*slot)).booking));
  }
  return slots;
}

/// Places the components one after another, beginning with `first`, and starts again later
/// whenever one of them cannot join the others.
std::vector<Slot> find_in_turn(SlotFinder& finder, std::span<const Component> components,
                               std::size_t first, Seconds start, Seconds until,
                               std::span<const Booking* const> previous) {
  std::vector<Slot> slots(components.size());
  std::vector<Occupation> placed;
  NodeSet taken;
  while (placed.size() < components.size()) {
    const std::size_t turn = (first + placed.size()) % components.size();
    const SlotQuery query{.from = start,
                          .until = until,
                          .excluded = &taken,
                          .previous = previous.empty() ? nullptr : previous[turn],
                          .also_charged = placed};
    std::optional<Slot> slot = finder.find(components[turn], query);
    if (!slot) return {};
    if (!placed.empty() && slot->booking.time.start != start) {
      slot = find_beside(finder, components[turn], slot->booking.layout, placed, query);
      if (!slot) return {};
      start = std::max(start + 1, slot->booking.time.start);
      placed.clear();
      taken.clear();
      continue;
    }
    start = slot->booking.time.start;
    slots[turn] = std::move(*slot);
    placed.push_back(occupation_of(components[turn], slots[turn].booking));
    for (const Share& share : slots[turn].booking.layout) taken.push_back(share.node);
    std::sort(taken.begin(), taken.end());
  }
  return slots;
}

/// An easy component may take the one node that suits another, so each gets to choose first. But
/// Slurm starts them in order, and a reserved licence that one has taken counts twice against a
/// later one from outside the reservation.
std::size_t orders_to_try(const Snapshot& snapshot, std::span<const Component> components) {
  constexpr std::size_t kMostOrders = 8;
  const auto has_reserved_licences = [&](const Component& each) {
    const Reservation* own = snapshot.reservation_at(each.reservation);
    return own != nullptr && !own->licences.empty();
  };
  const bool order_matters =
      std::ranges::any_of(components, has_reserved_licences) &&
      std::ranges::adjacent_find(components, std::not_equal_to(), &Component::reservation) !=
          components.end();
  return order_matters ? 1 : std::min(components.size(), kMostOrders);
}

}  // namespace

std::vector<Slot> find_heterogeneous(SlotFinder& finder, std::span<const Component> components,
                                     Seconds until, std::span<const Booking* const> previous) {
  std::vector<Slot> best;
  // A search from an earlier time may step over the slot that the job already has.
  if (!previous.empty() && previous.front() != nullptr) {
    const Seconds planned = std::max(finder.snapshot().now, previous.front()->time.start);
    if (planned <= until) best = find_in_turn(finder, components, 0, planned, planned, previous);
    if (planned <= until && best.empty())
      best = find_as_before(finder, components, planned, previous);
    if (!best.empty()) until = planned - 1;
  }
  const std::size_t orders = orders_to_try(finder.snapshot(), components);
  for (std::size_t first = 0; first < orders; ++first) {
    std::vector<Slot> slots = find_in_turn(finder, components, first, 0, until, previous);
    if (slots.empty()) continue;
    best = std::move(slots);
    until = best.front().booking.time.start - 1;
  }
  return best;
}

}  // namespace dovetail
