// A facts as the planner sees it. It gives each record the meaning that plugins/host/snapshot
// gives to the controller's own.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <unordered_map>

#include "classes/membership.hpp"
#include "explain/what_if.hpp"
#include "facts/facts.hpp"
#include "model/interner.hpp"
#include "model/snapshot.hpp"
#include "plan/plan.hpp"
#include "plan/policy.hpp"
#include "snapshot/accounting.hpp"

namespace dovetail::explain {

/// Why a job may never use a node. The first that applies.
enum class Exclusion : std::uint8_t {
  partition,
  reservation,
  features,
  devices,
  by_name,
  ownership,
  none
};

class PlannedCluster {
 public:
  /// The facts must outlive the cluster.
  explicit PlannedCluster(const Facts& facts);
  PlannedCluster(const PlannedCluster&) = delete;
  PlannedCluster& operator=(const PlannedCluster&) = delete;

  [[nodiscard]] const Facts& facts() const { return facts_; }
  /// What is planned, and what that was before apply_classes.
  [[nodiscard]] const Snapshot& snapshot() const { return shared_ ? *shared_ : snapshot_; }
  [[nodiscard]] const Snapshot& unshared() const { return snapshot_; }
  [[nodiscard]] const BackfillPolicy& policy() const { return policy_; }
  /// The controller's start times and nodes, with cores spread evenly. A plan that is seeded with
  /// this chooses as the controller did among nodes that are equally good.
  [[nodiscard]] const Plan& published() const { return published_; }
  /// Made on first use. It is the published one if too much is hidden.
  const Plan& plan();
  /// Null if there is none.
  [[nodiscard]] const JobFacts* job(JobId id) const;

  /// The job as it would wait in this partition. Its node set and pools join unshared().
  Candidate candidate(const JobFacts& job, const PartitionFacts& partition);
  /// The same, unless the partition or a limit for single jobs would turn it away.
  std::optional<Candidate> admit(const JobFacts& job, const PartitionFacts& partition);
  [[nodiscard]] Seconds longest_limit(const JobFacts& job, const PartitionFacts& partition) const;
  /// Its limit is longer than it may have in any of its partitions.
  [[nodiscard]] bool is_too_long(const JobFacts& job) const;
  [[nodiscard]] std::map<Exclusion, std::uint32_t> exclusions(const JobFacts& job,
                                                              const Component& entry) const;

 private:
  /// One of the ways in which a job may run.
  struct Choice {
    const PartitionFacts* partition = nullptr;
    std::int32_t reservation = kNoReservation;
    std::string features;
  };
  using Kinds = std::vector<const DeviceCatalog::Kind*>;

  // In cluster.cpp.
  void add_nodes();
  void add_classes();
  void add_reservations();
  void add_running(const JobFacts& job);
  void add_completing(const JobFacts& job);
  void add_hidden_jobs();
  void add_published(const JobFacts& job);
  void add_devices(const Counts& devices, Share& share) const;
  [[nodiscard]] const PartitionFacts* partition(const std::string& name) const;
  [[nodiscard]] std::int32_t reservation(const std::string& name) const;
  [[nodiscard]] PreemptMode preemption_of(const JobFacts& job) const;
  Owner owner_of(const JobFacts& job, const PartitionFacts* partition);

  // In scene_queue.cpp.
  void add_waiting(const JobFacts& job);
  void keep_whole_groups();
  void add_preemption();
  [[nodiscard]] std::vector<std::uint32_t> victims_of(const Component& entry) const;
  [[nodiscard]] bool may_wait_in(const JobFacts& job, const PartitionFacts& partition) const;
  [[nodiscard]] Submission submission_of(const JobFacts& job, const Choice& choice) const;
  [[nodiscard]] Exclusion exclusion(const JobFacts& job, const Choice& choice, const Kinds& kinds,
                                    NodeIndex node) const;
  std::uint32_t node_set_of(const JobFacts& job, const Choice& choice, const Kinds& kinds);
  Candidate candidate(const JobFacts& job, const Choice& choice);

  const Facts& facts_;
  Snapshot snapshot_;
  std::optional<Snapshot> shared_;
  Membership membership_;
  BackfillPolicy policy_;
  DeviceCatalog catalog_;
  Accounting accounting_{facts_, snapshot_.pools};
  Interner<Request> requests_{snapshot_.requests};
  Interner<NodeSet> node_sets_{snapshot_.node_sets};
  Interner<std::string> accounts_{snapshot_.accounts};
  std::map<
      std::tuple<const PartitionFacts*, std::int32_t, std::string, std::int64_t, NodeSet, Kinds>,
      std::uint32_t>
      known_node_sets_;
  std::unordered_map<JobId, const JobFacts*> jobs_;
  Plan published_;
  std::optional<Plan> plan_;
};

}  // namespace dovetail::explain
