#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "placement/offer.hpp"
#include "plan/availability.hpp"
#include "plan/hole_scan.hpp"
#include "plan/node_query.hpp"
#include "plan/sweep.hpp"

namespace dovetail {

/// For one node's share in the future, only this many nodes are compared: those that gained room
/// last, and of those the cheapest and then the lowest. That is the order of a HoleScan.
inline constexpr std::size_t kTiesCompared = 32;

struct Placement {
  Seconds start = 0;
  Layout layout;
};

/// What the node offers to the query's job for a start at this time; its tasks may be zero.
Offer offer_of(const Availability& availability, const NodeQuery& query, NodeIndex node,
               Seconds start);

/// Finds the earliest time at which there is room for a shape, and the best layout then.
class NodeSearch {
 public:
  std::optional<Placement> earliest(Availability& availability, const NodeQuery& query);

 private:
  std::optional<Placement> on_one_node(Availability& availability, const NodeQuery& query,
                                       Seconds from, bool looks_back);
  Seconds gather_ties(const Availability& availability, const NodeQuery& query, Seconds from);
  std::optional<Placement> on_several(Availability& availability, const NodeQuery& query,
                                      Seconds from);
  std::optional<Layout> layout_at(Availability& availability, const NodeQuery& query,
                                  Seconds start);
  Seconds next_chance(Availability& availability, const NodeQuery& query, Seconds start);
  std::optional<Layout> choose_among_latest(Availability& availability, const NodeQuery& query,
                                            Seconds start);
  /// Among offers_, which are the nodes that have room in the tally.
  std::optional<Layout> choose(Availability& availability, const NodeQuery& query, Seconds start,
                               const RoomTally& room);
  void add_holders(const Availability& availability, const NodeQuery& query, Seconds start,
                   const RoomTally& room, std::size_t most);

  Sweep sweep_;
  HoleScan holes_;
  RoomTally latest_;
  std::vector<Offer> offers_;
};

}  // namespace dovetail
