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
  bool opaque = false;
  Taste taste;
};

/// Works out the shapes of each of a snapshot's requests once.
class ShapeCache {
 public:
  explicit ShapeCache(const Snapshot& snapshot)
      : snapshot_(snapshot), by_request_(snapshot.requests.size()) {}

  const RequestShapes& of(std::uint32_t request);

 private:
  [[nodiscard]] RequestShapes work_out(const Request& request);
  const Inventory& inventory(std::uint32_t node_set, Inventory::Counting counting);

  const Snapshot& snapshot_;
  std::vector<std::optional<RequestShapes>> by_request_;
  std::map<std::pair<std::uint32_t, Inventory::Counting>, Inventory> inventories_;
};

}  // namespace dovetail
