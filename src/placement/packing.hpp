// Lays a shape on the fewest of the offered nodes. Switches and weights are the chooser's concern.
#pragma once

#include <optional>
#include <span>

#include "model/node.hpp"
#include "placement/offer.hpp"
#include "placement/shape.hpp"

namespace dovetail {

/// Whether the offers hold any layout of the shape that uses all the required ones.
bool can_pack(const Shape& shape, std::span<const Offer> offers);

/// Among the layouts with the fewest nodes (or the most, if the shape asks), the preferred one.
std::optional<Layout> pack(const Shape& shape, std::span<const Node> nodes,
                           std::span<const Offer> offers, const Preferences& preferences);

}  // namespace dovetail
