#pragma once

#include <memory>

#include "model/snapshot.hpp"
#include "plan/kept_plan.hpp"
#include "plan/plan.hpp"

namespace dovetail {

/// A complete plan, with the snapshot that its positions refer to.
struct WholePlan {
  Snapshot snapshot;
  Plan plan;
};

/// Each job's latest slot, from plans of which only some are finished. The jobs that a plan starts
/// lie around its own slots, so the next must keep to those, and not to older ones.
class RecentPlans {
 public:
  /// What a planner needs. It stays valid while this copy lives.
  struct Latest {
    std::shared_ptr<const WholePlan> whole;
    /// Null unless some slots are newer than that.
    std::shared_ptr<const Plan> slots;

    [[nodiscard]] Previous as_previous() const;
  };

  /// A plan has made its starts, and will be finished later or never. `is_later`: an earlier plan
  /// is still to be finished.
  void note_head(const Plan& head, bool is_later);
  void note_whole(std::shared_ptr<const WholePlan> whole);

  [[nodiscard]] const Latest& latest() const { return latest_; }

 private:
  Latest latest_;
  /// Of the heads that are later than the plan that is being finished.
  Plan later_;
};

}  // namespace dovetail
