// topology/block: a job keeps to as few of the network's blocks as its size needs. These are not
// the blocks of cores that a Shape counts.
#pragma once

#include <cstdint>
#include <optional>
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

/// The numbers of the blocks of both sizes in which a node lies.
struct Blocks {
  std::int32_t outer = 0;
  std::int32_t inner = 0;
};
/// Nothing for a node that is in no block. Slurm applies no rule to a job on such nodes.
std::optional<Blocks> blocks_of(const Node& node, const Locality& locality);

/// The sets of offers within which any layout keeps the shape's locality, the tightest first. Each
/// has all the required ones.
std::vector<std::vector<Offer>> nodes_in_blocks(const Shape& shape, std::span<const Node> nodes,
                                                std::span<const Offer> offers);

}  // namespace dovetail
