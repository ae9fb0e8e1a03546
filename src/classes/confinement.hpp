#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <set>
#include <unordered_map>
#include <utility>

#include "classes/holdings.hpp"
#include "classes/ownership_pools.hpp"
#include "model/interner.hpp"
#include "model/snapshot.hpp"

namespace dovetail {

/// Narrows the nodes of jobs, and adds the requests and node sets for that to the snapshot. Each
/// returns whether any node is left.
class Confinement {
 public:
  Confinement(Snapshot& snapshot, const Holdings& holdings, const OwnershipPools& pools);

  bool to_share(Component& job) {
    return confine(job, {Access::Kind::share, job.owner.service_class});
  }
  bool to_region(Component& job, std::int32_t region) {
    return confine(job, {Access::Kind::region, region});
  }
  /// To the nodes that are its class's or nobody's.
  bool to_unborrowed(Component& job) { return to_lenders_within(job, kNever); }
  /// To those, and the nodes that it could give back in time.
  bool to_usable(Component& job);

 private:
  struct Access {
    enum class Kind : std::uint8_t { share, region, usable };

    Kind kind = Kind::share;
    /// A class or a region.
    std::int32_t subject = 0;
    Seconds gives_back_in = 0;

    auto operator<=>(const Access&) const = default;
  };

  bool to_lenders_within(Component& job, Seconds gives_back_in);
  bool confine(Component& job, const Access& access);
  [[nodiscard]] NodeSet narrowed(const NodeSet& nodes, const Access& access) const;

  Snapshot& snapshot_;
  const Holdings& holdings_;
  const OwnershipPools& pools_;
  /// Of the classes that own nodes.
  std::set<Seconds> waits_;
  bool all_lend_ = true;
  Interner<NodeSet> intern_nodes_{snapshot_.node_sets};
  std::map<std::pair<std::uint32_t, Access>, std::uint32_t> node_sets_;
  /// By request and narrower node set.
  std::unordered_map<std::uint64_t, std::uint32_t> requests_;
};

}  // namespace dovetail
