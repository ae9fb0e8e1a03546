#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "model/snapshot.hpp"
#include "plan/timeline.hpp"

namespace dovetail {

/// What the hole indexes know of the waiting jobs. It decides only how fast a search is.
class QueueNeeds {
 public:
  explicit QueueNeeds(const Snapshot& snapshot);

  /// The amounts that single tasks need most often.
  [[nodiscard]] const std::vector<std::int32_t>& common_memory_mb() const { return memory_mb_; }
  [[nodiscard]] bool any_takes_all_memory() const { return any_takes_all_memory_; }
  /// No job in the queue runs for less.
  [[nodiscard]] Seconds shortest() const { return shortest_; }
  /// Nodes are kept by classes if there are any, and otherwise by users.
  [[nodiscard]] Tenant tenant_of(const Tenancy& tenancy) const {
    return by_class_ ? tenancy.service_class : tenancy.user;
  }
  /// Whether one of its waiting jobs would keep its nodes from all other tenants.
  [[nodiscard]] bool wants_to_be_alone(Tenant tenant) const {
    return std::ranges::binary_search(exclusive_, std::uint32_t{tenant.id});
  }

 private:
  std::vector<std::int32_t> memory_mb_;
  bool any_takes_all_memory_ = false;
  Seconds shortest_ = kNever;
  bool by_class_;
  /// Ascending.
  std::vector<std::uint32_t> exclusive_;
};

}  // namespace dovetail
