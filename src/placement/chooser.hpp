#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <span>

#include "model/node.hpp"
#include "placement/offer.hpp"
#include "placement/shape.hpp"

namespace dovetail {

/// What comes first in the order of choice, after the start. Lower is better.
struct LayoutCost {
  std::int32_t switches = 0;
  std::uint64_t highest_node_cost = 0;
  std::int32_t nodes = 0;

  auto operator<=>(const LayoutCost&) const = default;
};

LayoutCost cost_of(const Layout& layout, const Shape& shape, std::span<const Node> nodes);

/// The best layout of the shape on these offers: the fewest leaf switches, then the lowest
/// weights, then the fewest nodes, then the order of preference(). Finds one if there is one,
/// unless preferences.max_switches forbids it.
std::optional<Layout> choose_layout(const Shape& shape, std::span<const Node> nodes,
                                    std::span<const Offer> offers, const Preferences& preferences);

/// Whether choose_layout would find one on any number of switches. For most shapes it is quicker.
bool has_layout(const Shape& shape, std::span<const Node> nodes, std::span<const Offer> offers);

}  // namespace dovetail
