#pragma once

#include <map>
#include <optional>
#include <string>
#include <unordered_map>

#include "explain/scorer.hpp"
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

  [[nodiscard]] const DeviceCatalog& catalog() const { return builder_.catalog(); }
  /// The partition, QOS and priority that a component stands for. Its rank may be a group's.
  [[nodiscard]] const Choice& choice_of(const Component& component) const {
    return builder_.source_of(component).choice;
  }
  /// Made on first use.
  const Scorer& scorer();
  /// Null if there is none.
  [[nodiscard]] const PartitionFacts* partition(const std::string& name) const {
    return builder_.site().partition(name);
  }

  /// Why the partition, or a limit for single jobs, would turn the job away. Empty if none would.
  [[nodiscard]] std::string refusal(const JobFacts& job, const PartitionFacts& partition) const;
  /// The job as it would wait in this partition, unless it is refused. Its node set and pools join
  /// without_classes().
  std::optional<Candidate> admit(const JobFacts& job, const PartitionFacts& partition);
  [[nodiscard]] Seconds longest_limit(const JobFacts& job, const PartitionFacts& partition) const;
  /// Its limit is longer than it may have in any of its partitions.
  [[nodiscard]] bool is_too_long(const JobFacts& job) const;
  /// How many nodes a component of snapshot() may not use, for each cause.
  std::map<Exclusion, std::uint32_t> exclusions(const Component& component);

 private:
  void add_fallbacks();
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
  std::optional<Scorer> scorer_;
};

/// How many entries of the queue go before a job of this rank.
std::size_t entries_ahead(const Snapshot& snapshot, const Rank& rank);

/// "48 CPUs", "1 node", "2 a100 GPUs", "1.5 GB of memory".
std::string amount_of_tres(const std::string& tres, std::int64_t count);

}  // namespace dovetail::explain
