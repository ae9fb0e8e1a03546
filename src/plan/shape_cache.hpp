#pragma once

#include <map>
#include <optional>
#include <vector>

#include "model/snapshot.hpp"
#include "placement/inventory.hpp"
#include "plan/node_search.hpp"

namespace dovetail {

struct RequestShapes {
  /// None if the nodes that are up could not hold the request.
  std::vector<IndexedShape> shapes;
  /// The shapes are whole nodes, and the host places the job.
  bool left_to_ledger = false;
  Preferences preferences;
};

/// Works out the shapes of each of a snapshot's requests once.
class ShapeCache {
 public:
  explicit ShapeCache(const Snapshot& snapshot)
      : snapshot_(snapshot), by_request_(snapshot.requests.size()) {}

  const RequestShapes& of(std::uint32_t request, std::int32_t reservation = kNoReservation);

 private:
  [[nodiscard]] RequestShapes work_out(const Request& request, const PlacementRules& rules,
                                       const Inventory& usable);
  const RequestShapes& within_cores(std::uint32_t request, std::size_t reservation);
  const Inventory& inventory(std::uint32_t node_set, Inventory::Counting counting);

  const Snapshot& snapshot_;
  std::vector<std::optional<RequestShapes>> by_request_;
  /// For reservations of cores: by request and reservation, and the nodes as each one has them.
  std::map<std::pair<std::uint32_t, std::size_t>, RequestShapes> within_cores_;
  std::map<std::size_t, std::vector<Node>> reserved_parts_;
  std::map<std::pair<std::uint32_t, Inventory::Counting>, Inventory> inventories_;
};

}  // namespace dovetail
