#pragma once

#include <span>
#include <vector>

#include "model/job.hpp"
#include "plan/slot_finder.hpp"

namespace dovetail {

/// Slots that begin together, on separate nodes, for the components of a heterogeneous job, in
/// their order. None if there is no such start up to `until`.
std::vector<Slot> find_together(SlotFinder& finder, std::span<const Job> components, Seconds until);

}  // namespace dovetail
