#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <unordered_map>
#include <utility>
#include <vector>

#include "model/snapshot.hpp"
#include "plan/plan.hpp"

namespace dovetail {

/// The plan before the one that is being made. Either may be null.
struct Previous {
  /// A waiting job leaves its nodes of that plan only for an earlier start.
  const Plan* plan = nullptr;
  /// What that plan was made from. It changes no result, and saves most searches.
  const Snapshot* snapshot = nullptr;
};

/// Follows a new plan beside the previous one, and knows which nodes have gained room since.
/// A job can start earlier only on those. Without any, its old slot is its earliest if it is free.
class KeptPlan {
 public:
  KeptPlan(const Snapshot& snapshot, const Previous& previous);

  /// The previous plan, from the job's first slot on.
  [[nodiscard]] std::span<const Booking> slots_from(JobId job) const;
  /// For one of those slots: whether a search for the job would find no earlier one.
  bool is_still_earliest(const Booking& old, const Component& job);
  /// Notes a booking of the new plan.
  void note(const Booking& booking);

 private:
  static constexpr std::uint32_t kNone = ~std::uint32_t{0};

  struct Slots {
    std::uint32_t first = kNone;
    /// The one that the job's next booking is compared with.
    std::uint32_t next = kNone;
  };
  /// Of a node set.
  struct Verdict {
    std::size_t gains_seen = 0;
    bool has_gained = false;
  };

  void note_what_has_left();
  void gain(NodeIndex node);
  [[nodiscard]] bool has_gained(std::uint32_t node_set);
  [[nodiscard]] bool needs_the_same(const Component& old, const Component& job);
  [[nodiscard]] bool is_same_request(std::uint32_t old, std::uint32_t request);

  const Snapshot& snapshot_;
  std::span<const Booking> old_;
  /// Null if nothing can be kept.
  const Snapshot* old_snapshot_ = nullptr;
  std::unordered_map<JobId, Slots> slots_;
  /// Beside old_: the job's next slot, and whether the new plan holds all that this one held.
  std::vector<std::uint32_t> successors_;
  std::vector<bool> repeated_;
  /// The slots before this one are repeated, or count as gains.
  std::size_t passed_ = 0;

  /// In the order in which they gained, and by node.
  std::vector<NodeIndex> gains_;
  std::vector<bool> is_gain_;
  std::vector<Verdict> verdicts_;
  /// By request: the old one that it equals, if that is known.
  std::vector<std::uint32_t> old_requests_;
  std::map<std::pair<std::uint32_t, std::uint32_t>, bool> same_node_sets_;
};

}  // namespace dovetail
