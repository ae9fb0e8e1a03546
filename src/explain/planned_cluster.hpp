#pragma once

#include <map>
#include <optional>
#include <unordered_map>

#include "facts/facts.hpp"
#include "plan/plan.hpp"
#include "plan/policy.hpp"
#include "snapshot/builder.hpp"

namespace dovetail::explain {

/// Facts, with the snapshot and the plan that follow from them.
class PlannedCluster {
 public:
  /// The facts must outlive it.
  explicit PlannedCluster(const Facts& facts);

  [[nodiscard]] const Facts& facts() const { return facts_; }
  /// What is planned, and what that was before apply_classes.
  [[nodiscard]] const Snapshot& snapshot() const {
    return under_classes_ ? *under_classes_ : snapshot_;
  }
  [[nodiscard]] const Snapshot& without_classes() const { return snapshot_; }
  [[nodiscard]] const BackfillPolicy& policy() const { return policy_; }
  /// The controller's start times and nodes, with cores spread evenly. A plan that is seeded with
  /// this chooses as the controller did among nodes that are equally good.
  [[nodiscard]] const Plan& published() const { return published_; }
  /// Made on first use. It is the published one if too much is hidden.
  const Plan& plan();

  /// Null if there is none.
  [[nodiscard]] const JobFacts* job(JobId id) const { return value_or(jobs_, id, nullptr); }

  /// The job as it would wait in this partition, unless the partition or a limit for single jobs
  /// would turn it away. Its node set and pools join without_classes().
  std::optional<Candidate> admit(const JobFacts& job, const PartitionFacts& partition);
  [[nodiscard]] Seconds longest_limit(const JobFacts& job, const PartitionFacts& partition) const;
  /// Its limit is longer than it may have in any of its partitions.
  [[nodiscard]] bool is_too_long(const JobFacts& job) const;
  /// How many nodes a component of snapshot() may not use, for each cause.
  std::map<Exclusion, std::uint32_t> exclusions(const Component& component);

 private:
  void add_published(const JobFacts& job);
  [[nodiscard]] const Terms& terms_of(const JobFacts& job, const PartitionFacts& partition) const;

  const Facts& facts_;
  Membership membership_;
  Snapshot snapshot_;
  /// It remembers what it has looked up.
  mutable SnapshotBuilder builder_;
  std::optional<Snapshot> under_classes_;
  BackfillPolicy policy_;
  std::unordered_map<JobId, const JobFacts*> jobs_;
  Plan published_;
  std::optional<Plan> plan_;
};

}  // namespace dovetail::explain
