#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "plan/availability.hpp"
#include "plan/node_search.hpp"
#include "plan/plan.hpp"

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

/// Under reclaim_licenses: what the job's possible victims hold of the licences that it needs.
std::vector<Occupation> reclaimable_licences(const Snapshot& snapshot, const Component& job);

/// Adds those of them to the victims of a start now without which it lacks a licence. The pools
/// must have reclaimable_licences given back. False if it would take one that is still exempt.
bool add_licence_holders(Availability& availability, const Component& job,
                         const std::set<std::uint32_t>& preempted, Booking& booking);

}  // namespace dovetail
