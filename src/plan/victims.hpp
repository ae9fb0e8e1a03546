#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "plan/availability.hpp"
#include "plan/node_search.hpp"

namespace dovetail {

struct Preemption {
  Layout layout;
  /// Positions in Snapshot::running.
  std::vector<std::uint32_t> victims;
};

/// A layout for a start now that displaces few of the candidates, and none needlessly. The
/// availability is the one on which they are all gone. Those that are leaving, or preempted
/// already, go first. Under Snapshot::strict_victim_order, no candidate goes in place of one before
/// it in the list. With `spares_work`, it loses little work instead of displacing few jobs.
std::optional<Preemption> choose_victims(Availability& availability, const NodeQuery& query,
                                         std::span<const std::uint32_t> candidates,
                                         const std::set<std::uint32_t>& preempted,
                                         bool spares_work = false);

}  // namespace dovetail
