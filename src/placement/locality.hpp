// topology/block: a job keeps to as few of the network's blocks as its size needs. These are not
// the blocks of cores that a Shape counts.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "model/node.hpp"
#include "model/request.hpp"
#include "placement/offer.hpp"
#include "placement/shape.hpp"

namespace dovetail {

/// For a request with block sizes that takes at least this many nodes. A layout on more nodes would
/// be allowed no less.
Locality locality_for(const Request& request, std::int32_t nodes);

/// The sets of offers within which any layout keeps the shape's locality, the tightest first. Each
/// has all the required ones.
std::vector<std::vector<Offer>> nodes_in_blocks(const Shape& shape, std::span<const Node> nodes,
                                                std::span<const Offer> offers);

}  // namespace dovetail
