#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/snapshot.hpp"

namespace dovetail {

/// What each class's number of nodes, cores or GPUs comes to, just now. It is derived afresh from
/// the running and waiting jobs each time, so it follows demand and failures, and needs no saved
/// state.
struct Holdings {
  /// Beside the nodes: the class that owns each, or kNoClass.
  std::vector<std::int32_t> node_owner;
  /// Beside the running jobs: whether each lies within what its class owns.
  std::vector<bool> within_share;
  /// Beside the running jobs: the amount of each that counts towards its class's share.
  std::vector<std::int64_t> of_share;
  /// Beside the classes: the nodes that each owns, or those among which its cores or GPUs are.
  std::vector<NodeSet> share_nodes;
};

/// The queue must be in Slurm's order.
Holdings derive_holdings(const Snapshot& snapshot);

/// Whether a job with this much time to run could hand the lender's capacity back in time.
inline bool can_give_back(bool requeueable, Seconds time_left, const ServiceClass& lender) {
  return lender.lends && (requeueable || time_left <= lender.reclaim_within);
}

/// The cores that the layout has on these nodes.
std::int64_t cores_on(const Layout& layout, const NodeSet& nodes);

/// Why the cluster could not give the classes what they own, even with all nodes up.
std::optional<std::string> ownership_refusal(const Snapshot& snapshot);

/// In the class's unit: nodes, cores or GPUs.
struct ClassUse {
  std::int64_t owned = 0;
  std::int64_t used = 0;
  /// Owned, and in use by others.
  std::int64_t lent = 0;
  /// In use, beyond what it owns.
  std::int64_t borrowed = 0;
  std::int64_t waiting_jobs = 0;
};

/// Beside Snapshot::classes.
std::vector<ClassUse> class_use(const Snapshot& snapshot);

}  // namespace dovetail
