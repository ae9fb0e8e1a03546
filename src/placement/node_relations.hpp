// Requests about which nodes go together. Each gives the offers on which the job may then be laid
// out as any other, with those that it must have marked as required.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "placement/offer.hpp"
#include "placement/shape.hpp"

namespace dovetail {

/// The cheapest and shortest run of consecutive nodes that holds the shape, within --switches.
std::optional<std::vector<Offer>> contiguous_nodes(const Shape& shape, std::span<const Node> nodes,
                                                   std::span<const Offer> offers,
                                                   const Preferences& preferences);

/// All the offers, with enough required for each of the shape's node_counts.
std::optional<std::vector<Offer>> counted_nodes(const Shape& shape, std::span<const Offer> offers);

}  // namespace dovetail
