// Whether a job that is not in the queue, or is there in another form, would start now.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "model/snapshot.hpp"
#include "plan/planner.hpp"
#include "snapshot/builder.hpp"

namespace dovetail::explain {

/// Advice still holds when it is followed this much later.
inline constexpr Seconds kAdviceMargin = kMinute;

inline bool has_classes_or_limits(const Snapshot& snapshot) {
  return !snapshot.classes.empty() || !snapshot.soft_limits.empty();
}

/// A plan of the queue's first entries, behind which candidates are tried. None is ever booked.
/// Classes and soft limits give each job its nodes and its turn from the whole queue, so with them
/// the queue is planned anew for each candidate, which then stands where its rank puts it.
class WhatIf {
 public:
  /// The snapshot is from before apply_classes. `requests` is the most distinct ones that will be
  /// tried.
  WhatIf(Snapshot snapshot, const BackfillPolicy& policy, const Plan* previous, std::size_t entries,
         std::size_t requests);
  WhatIf(const WhatIf&) = delete;
  WhatIf& operator=(const WhatIf&) = delete;

  /// Where it would start now, with room for kAdviceMargin more than its limit.
  std::optional<Layout> start_now(const Candidate& candidate);
  /// The same without regard to who owns the nodes, which is always quick.
  std::optional<Layout> room_now(const Candidate& candidate);
  /// The longest limit in whole minutes, from `least` up to its own, with which it would start now.
  std::optional<Seconds> longest_limit(Candidate candidate, Seconds least = 0);
  /// The same for one that is known not to start with its own.
  std::optional<Seconds> shorter_limit(Candidate candidate, Seconds least);
  /// An upper bound for the CPUs that the candidate's nodes could give it now.
  std::int32_t idle_cpus(const Candidate& candidate);

 private:
  [[nodiscard]] std::optional<Layout> start_in_new_plan(const Candidate& candidate) const;
  /// Made on first use, as a new plan has no need of it.
  Planner& planner();

  const BackfillPolicy& policy_;
  const Plan* previous_;
  std::size_t known_node_sets_;
  std::size_t most_requests_;
  /// Only with classes or soft limits.
  std::optional<Snapshot> without_classes_;
  /// The planner's. It keeps pointers into the table of requests, so its room is made beforehand.
  Snapshot snapshot_;
  /// How far the planner may go. It goes no further than a candidate makes it.
  std::size_t entries_;
  std::optional<Planner> planner_;
  /// From new plans.
  std::vector<std::pair<Candidate, std::optional<Layout>>> answers_;
  std::map<Request, std::uint32_t> positions_;
};

/// The most sizes that largest_size tries.
inline constexpr std::size_t kMostSizesTried = 1024;

/// The largest size from 1 to `most` that fits, or zero. Under the placement rules a size may fit
/// although smaller ones do not, so each step of the search looks at a whole run of sizes.
std::int32_t largest_size(std::int32_t most, const std::function<bool(std::int32_t)>& fits);

}  // namespace dovetail::explain
