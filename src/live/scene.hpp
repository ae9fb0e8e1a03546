// A recording as the planner sees it. It gives each record the meaning that plugins/host/snapshot
// gives to the controller's own.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <unordered_map>

#include "classes/membership.hpp"
#include "explain/what_if.hpp"
#include "live/accounting.hpp"
#include "live/records.hpp"
#include "model/interner.hpp"
#include "model/snapshot.hpp"
#include "plan/plan.hpp"
#include "plan/policy.hpp"

namespace dovetail::live {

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

class Scene {
 public:
  /// The recording must outlive the scene.
  explicit Scene(const Recording& recording);
  Scene(const Scene&) = delete;
  Scene& operator=(const Scene&) = delete;

  [[nodiscard]] const Recording& recording() const { return recording_; }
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
  [[nodiscard]] const JobRecord* job(JobId id) const;

  /// The job as it would wait in this partition. Its node set and pools join unshared().
  explain::Candidate candidate(const JobRecord& job, const PartitionRecord& partition);
  /// The same, unless the partition or a limit for single jobs would turn it away.
  std::optional<explain::Candidate> admit(const JobRecord& job, const PartitionRecord& partition);
  [[nodiscard]] Seconds longest_limit(const JobRecord& job, const PartitionRecord& partition) const;
  /// Its limit is longer than it may have in any of its partitions.
  [[nodiscard]] bool is_too_long(const JobRecord& job) const;
  [[nodiscard]] std::map<Exclusion, std::uint32_t> exclusions(const JobRecord& job,
                                                              const Job& entry) const;

 private:
  /// One of the ways in which a job may run.
  struct Choice {
    const PartitionRecord* partition = nullptr;
    std::int32_t reservation = kNoReservation;
    std::string features;
  };
  using Kinds = std::vector<const DeviceCatalog::Kind*>;

  // In scene.cpp.
  void add_nodes();
  void add_classes();
  void add_reservations();
  void add_running(const JobRecord& job);
  void add_completing(const JobRecord& job);
  void add_hidden_jobs();
  void add_published(const JobRecord& job);
  void add_devices(const Counts& devices, Share& share) const;
  [[nodiscard]] const PartitionRecord* partition(const std::string& name) const;
  [[nodiscard]] std::int32_t reservation(const std::string& name) const;
  [[nodiscard]] Preemption preemption_of(const JobRecord& job) const;
  Owner owner_of(const JobRecord& job, const PartitionRecord* partition);

  // In scene_queue.cpp.
  void add_waiting(const JobRecord& job);
  void keep_whole_groups();
  void add_preemption();
  [[nodiscard]] std::vector<std::uint32_t> victims_of(const Job& entry) const;
  [[nodiscard]] bool may_wait_in(const JobRecord& job, const PartitionRecord& partition) const;
  [[nodiscard]] Submission submission_of(const JobRecord& job, const Choice& choice) const;
  [[nodiscard]] Exclusion exclusion(const JobRecord& job, const Choice& choice, const Kinds& kinds,
                                    NodeIndex node) const;
  std::uint32_t node_set_of(const JobRecord& job, const Choice& choice, const Kinds& kinds);
  explain::Candidate candidate(const JobRecord& job, const Choice& choice);

  const Recording& recording_;
  Snapshot snapshot_;
  std::optional<Snapshot> shared_;
  Membership membership_;
  BackfillPolicy policy_;
  DeviceCatalog catalog_;
  Accounting accounting_{recording_, snapshot_.pools};
  Interner<Request> requests_{snapshot_.requests};
  Interner<NodeSet> node_sets_{snapshot_.node_sets};
  Interner<std::string> accounts_{snapshot_.accounts};
  std::map<
      std::tuple<const PartitionRecord*, std::int32_t, std::string, std::int64_t, NodeSet, Kinds>,
      std::uint32_t>
      known_node_sets_;
  std::unordered_map<JobId, const JobRecord*> jobs_;
  Plan published_;
  std::optional<Plan> plan_;
};

}  // namespace dovetail::live
