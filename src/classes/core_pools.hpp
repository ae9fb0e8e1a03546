#pragma once

#include <cstdint>
#include <vector>

#include "classes/holdings.hpp"
#include "model/snapshot.hpp"

namespace dovetail {

/// Owned cores have no names, so they are kept in pools: one for what each class owns, and one for
/// what nobody owns of each set of nodes. Jobs that could not give cores back draw on the latter.
class CorePools {
 public:
  /// Adds the pools to the snapshot, and charges its running jobs.
  CorePools(Snapshot& snapshot, const Holdings& holdings);

  /// The nodes on which a class that counts in cores finds its own.
  [[nodiscard]] const NodeSet& ground_of(std::int32_t service_class) const;
  /// What the job claims as one within its class's share, or as one beyond it, on these nodes.
  [[nodiscard]] std::vector<Claim> claims(const Component& job, std::int64_t cores,
                                          bool within_share, const NodeSet& nodes) const;
  /// Those of the nodes on which no class owns cores.
  [[nodiscard]] NodeSet free_of_owners(const NodeSet& nodes) const;
  [[nodiscard]] bool empty() const { return grounds_.empty(); }

 private:
  struct Ground {
    NodeSet nodes;
    /// The classes whose cores all lie here.
    std::vector<std::int32_t> owners;
    /// What nobody owns, and that plus what may be lent.
    std::uint32_t unowned_pool = 0;
    std::uint32_t lendable_pool = 0;
    Seconds reclaim_within = kNever;
  };

  void add_ground(Snapshot& snapshot, const NodeSet& nodes);
  void charge(RunningJob& job, bool within_share, std::vector<std::int64_t>& own_left) const;
  [[nodiscard]] bool may_borrow(const Owner& owner) const;

  const Snapshot& snapshot_;
  std::vector<Ground> grounds_;
  /// Beside the classes; only for those that own cores.
  std::vector<NodeSet> class_nodes_;
  std::vector<std::uint32_t> own_pools_;
};

}  // namespace dovetail
