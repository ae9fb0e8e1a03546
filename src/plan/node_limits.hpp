// Slurm counts a node once against a limit on nodes, however many of the group's jobs share it. A
// pool counts only parts of nodes, so it cannot tell that a job must keep to the nodes in use.
#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "model/snapshot.hpp"

namespace dovetail {

/// What a job has to do to stay within a limit that its layout passes.
struct NodeLimitExcess {
  std::uint32_t pool = 0;
  /// All but the nodes that count already, and as many of the layout's others as there is room for.
  NodeSet excluded;
  /// When the limit next has more room, or kNever.
  Seconds eases_at = kNever;
};

/// Goes by the running jobs.
class NodeLimits {
 public:
  explicit NodeLimits(const Snapshot& snapshot) : snapshot_(snapshot) {}

  std::optional<NodeLimitExcess> excess(const Component& job, const Layout& layout, Seconds start);
  /// The nodes that are not in the layout, and would add to one of the job's limits now.
  NodeSet uncounted_beside(const Component& job, const Layout& layout);

 private:
  /// Until when each node counts.
  using Counted = std::map<NodeIndex, Seconds>;

  const Counted& counted_in(std::uint32_t pool);

  const Snapshot& snapshot_;
  std::optional<std::map<std::uint32_t, Counted>> by_pool_;
};

}  // namespace dovetail
