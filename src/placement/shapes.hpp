#pragma once

#include <span>
#include <vector>

#include "model/request.hpp"
#include "model/rules.hpp"
#include "placement/inventory.hpp"
#include "placement/shape.hpp"

namespace dovetail {

/// The shapes that a job may take: what the user asked for, or else those of the first default
/// rule that its nodes could hold when empty. None if they could not hold the job at all. If the
/// job waits only so long for the rule, the shapes that break it follow, with rule_wait set.
std::vector<Shape> shapes_for(const Request& request, const PlacementRules& rules,
                              const Inventory& inventory);

/// Shapes of whole nodes, to book for a job that the model misjudges.
std::vector<Shape> whole_node_shapes(const Request& request, const Inventory& inventory);

/// Whether a layout that the host has made keeps the span. Where it hands out more than cores, as
/// for --exclusive, a share may be larger than the span says.
bool keeps_span(const Span& span, const Layout& layout, std::span<const Node> nodes, Grain grain);

}  // namespace dovetail
