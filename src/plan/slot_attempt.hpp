// What the parts of SlotFinder share.
#pragma once

#include <algorithm>
#include <iterator>
#include <list>

#include "plan/slot_finder.hpp"

namespace dovetail {

/// One search for one job in one view.
struct SlotFinder::Attempt {
  const Component& job;
  const SlotQuery& query;
  const RequestShapes& shapes;
  Availability& availability;
  NodeQuery nodes;
  /// The last start that its reservation allows.
  Seconds closes_at = kNever;
  /// What nodes.excluded is while it holds only what the job itself excludes.
  const NodeSet* own_excluded = nullptr;
  /// What nodes.excluded points to, once it is made of several lists.
  std::list<NodeSet> exclusions = {};
  /// What nodes.only points to.
  MarkedNodes kept_to = {};

  /// Leaves these nodes out too. To undo it, put nodes.excluded back.
  void exclude(const NodeSet& more) {
    if (more.empty()) return;
    NodeSet& all = exclusions.emplace_back();
    if (nodes.excluded == nullptr) {
      all = more;
    } else {
      std::ranges::set_union(*nodes.excluded, more, std::back_inserter(all));
    }
    nodes.excluded = &all;
  }
  /// Leaves all other nodes out too, until nodes.only is null again.
  void keep_to(std::vector<NodeIndex> allowed) {
    if (nodes.only != nullptr)
      std::erase_if(allowed, [&](NodeIndex node) { return !kept_to.has[node]; });
    kept_to.has.assign(availability.snapshot().nodes.size(), false);
    for (const NodeIndex node : allowed) kept_to.has[node] = true;
    kept_to.nodes = std::move(allowed);
    nodes.only = &kept_to;
  }
};

/// Null unless the job must start within a reservation's windows.
inline const Reservation* binding_reservation(const Snapshot& snapshot, const Component& job) {
  const Reservation* reservation = snapshot.reservation_at(job.reservation);
  return reservation != nullptr && reservation->flex ? nullptr : reservation;
}

inline Seconds boot_time(const Snapshot& snapshot, const Layout& layout) {
  Seconds longest = 0;
  for (const Share& share : layout)
    longest = std::max(longest, snapshot.nodes[share.node].boot_time);
  return longest;
}

struct PoolAnswer {
  Seconds start = 0;
  std::uint32_t pool = 0;
};

/// The first time at which all of the job's pools have room together. Without a layout, claims
/// that depend on one count as nothing.
PoolAnswer earliest_in_pools(Availability& availability, const Component& job, const Layout& layout,
                             Seconds from, Seconds duration);

}  // namespace dovetail
