#pragma once

#include "plan/plan.hpp"
#include "plan/slot_finder.hpp"

namespace dovetail {

/// Fills Plan::after_dependencies: each dependent job gets the first slot after those that it waits
/// for. Call it last. These slots are put on the calendar, but only for one another to see.
void estimate_dependents(SlotFinder& finder, Plan& plan);

}  // namespace dovetail
