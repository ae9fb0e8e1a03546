#pragma once

#include <optional>
#include <vector>

#include "placement/offer.hpp"
#include "placement/shape.hpp"
#include "plan/availability.hpp"
#include "plan/sweep.hpp"

namespace dovetail {

/// A shape, with the indexes in which to look for it.
struct IndexedShape {
  Shape shape;
  Level block_level;
  Level remainder_level;
};

struct NodeQuery {
  const IndexedShape* shape = nullptr;
  const NodeSet* required = nullptr;
  /// May be null.
  const NodeSet* excluded = nullptr;
  Tenancy tenancy;
  Preferences preferences;
  Seconds duration = 0;
  /// The earliest and the latest start of interest.
  Seconds from = 0;
  Seconds until = kNever;
};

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
  std::optional<Placement> scan(Availability& availability, const NodeQuery& query, Seconds from);
  [[nodiscard]] bool has_the_blocks(const NodeQuery& query) const;
  std::optional<Layout> choose(Availability& availability, const NodeQuery& query, Seconds start);

  Sweep blocks_;
  Sweep remainder_;
  std::vector<Offer> offers_;
};

}  // namespace dovetail
