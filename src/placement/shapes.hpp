#pragma once

#include <vector>

#include "model/request.hpp"
#include "model/rules.hpp"
#include "placement/inventory.hpp"
#include "placement/shape.hpp"

namespace dovetail {

/// The shapes that a job may take: what the user asked for, or else those of the first default
/// rule that its nodes could hold when empty. None if they could not hold the job at all.
std::vector<Shape> shapes_for(const Request& request, const PlacementRules& rules,
                              const Inventory& inventory);

/// Shapes of whole nodes, to book for a job that the host places itself.
std::vector<Shape> whole_node_shapes(const Request& request, const Inventory& inventory);

}  // namespace dovetail
