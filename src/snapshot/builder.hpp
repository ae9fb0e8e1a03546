// The one way from facts to the planner's input. All that Slurm's options mean is decided here, for
// the controller, the command and replay alike.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "classes/enrolment.hpp"
#include "classes/membership.hpp"
#include "facts/facts.hpp"
#include "model/device_catalog.hpp"
#include "model/interner.hpp"
#include "model/snapshot.hpp"
#include "snapshot/claims.hpp"
#include "snapshot/requests.hpp"
#include "snapshot/site.hpp"

namespace dovetail {

/// A job with its request beside it, and not yet in Snapshot::requests. Its node set and its pools
/// are in the snapshot.
struct Candidate {
  Component job;
  Request request;
};

/// What a component of the snapshot was made from.
struct Source {
  const JobFacts* job = nullptr;
  Choice choice;
};

class SnapshotBuilder {
 public:
  /// Fills an empty snapshot with all but the jobs. The arguments must outlive the builder.
  SnapshotBuilder(const Facts& facts, const Membership& membership, Snapshot& snapshot);
  SnapshotBuilder(const SnapshotBuilder&) = delete;
  SnapshotBuilder& operator=(const SnapshotBuilder&) = delete;

  /// Adds the jobs of the facts, with the queue in Slurm's order. apply_classes may follow.
  void add_jobs();
  [[nodiscard]] const Source& source_of(const Component& component) const {
    return sources_[component.tag];
  }

  // For jobs that need not be among the facts.

  /// The job as it would wait under this choice, without any victims. Nothing if it could not.
  std::optional<Candidate> candidate(const JobFacts& job, const Choice& choice,
                                     const Verdict& verdict = {});
  /// What a running job's holdings take of the nodes.
  [[nodiscard]] Layout layout_of(const JobFacts& job) const;
  /// How many of the cluster's nodes the job may not use, for each cause.
  std::map<Exclusion, std::uint32_t> exclusions(const Component& component);

  Site& site() { return site_; }
  [[nodiscard]] const DeviceCatalog& catalog() const { return catalog_; }

 private:
  struct Admission {
    /// In Snapshot::accounts.
    std::uint32_t account = 0;
    /// The classes that admit the job.
    std::vector<std::int32_t> classes;
  };

  // In builder.cpp.
  void add_nodes();
  void add_reservations();
  const Admission& admission_of(const JobFacts& job, const Terms& terms);
  /// Without its class: see Enrolment.
  static Owner owner_of(const JobFacts& job, const Terms& terms, const Admission& admission);

  // In running.cpp.
  void add_running(const JobFacts& job);
  void add_completing(const JobFacts& job);
  void add_shared_cards();
  void add_lent_cores();
  void add_hidden_jobs();

  // In waiting.cpp.
  void add_waiting();
  std::vector<Alternative> alternatives_of(const JobFacts& job);
  [[nodiscard]] const Verdict& verdict_on(const JobFacts& job) const;

  const Facts& facts_;
  const Membership& membership_;
  Snapshot& snapshot_;
  Site site_{facts_};
  DeviceCatalog catalog_;
  ClaimBuilder claims_{facts_, catalog_, snapshot_.pools};
  RequestBuilder requests_{site_, catalog_, snapshot_};
  Interner<Request> request_positions_{snapshot_.requests};
  Interner<std::string> account_positions_{snapshot_.accounts};
  /// By user, group, association, account, partition and QOS.
  std::map<std::tuple<std::uint32_t, std::uint32_t, std::uint32_t, std::string,
                      const PartitionFacts*, std::string>,
           Admission>
      admissions_;
  Enrolment enrolment_{snapshot_};
  /// By Component::tag.
  std::vector<Source> sources_;
  /// Beside Snapshot::running; null for one that stands for no job that could be preempted.
  std::vector<const JobFacts*> running_sources_;
};

/// The classes and soft limits of the facts' settings. Facts may be read on another machine, so
/// their own users stand in for the directory.
Membership membership_of(const Facts& facts);

}  // namespace dovetail
