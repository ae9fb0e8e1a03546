#pragma once

#include <span>
#include <vector>

#include "model/job.hpp"
#include "plan/slot_finder.hpp"

namespace dovetail {

/// Slots that begin together, on separate nodes, for the components of a heterogeneous job, in
/// their order. None if there is no such start up to `until`. `previous` is empty, or holds each
/// one's slot in the previous plan, or null.
std::vector<Slot> find_heterogeneous(SlotFinder& finder, std::span<const Component> components,
                                     Seconds until, std::span<const Booking* const> previous = {});

}  // namespace dovetail
