#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "plan/clearing.hpp"
#include "plan/plan.hpp"

namespace dovetail {

struct Preemption {
  Layout layout;
  RunningJobs victims;
};

/// Chooses whom the jobs that start now preempt.
class Victims {
 public:
  explicit Victims(const Snapshot& snapshot);

  /// Later preemptors use what these leave behind before they take other victims.
  void note(std::span<const std::uint32_t> preempted);

  /// A layout that displaces few of the job's possible victims, and none needlessly. Those that are
  /// leaving, or preempted already, go first. Under Snapshot::strict_victim_order, none goes in
  /// place of one before it in the list. An owner loses little work instead of displacing few jobs.
  std::optional<Preemption> choose(const Component& job, const Clearing::Views& views,
                                   const NodeQuery& query);

  /// Adds those to the booking's victims without which it lacks a licence. The pools must have
  /// reclaimable_licences given back. False if it would take one that is still exempt.
  bool add_licence_holders(Availability& availability, const Component& job,
                           Booking& booking) const;

  /// How long a booking that has its victims could go on beside the candidates that it spares, but
  /// no later than `until`. `cleared` is as for add_licence_holders.
  Seconds free_beside_spared(Availability& cleared, const Component& job, const Booking& booking,
                             Seconds until) const;

 private:
  /// See Clearing::Running::vacated.
  struct Vacated {
    std::set<NodeIndex> nodes;
    std::size_t leavers_seen = 0;
  };

  void update(Vacated& vacated, const Availability& cleared, const Candidates& candidates) const;

  const Snapshot& snapshot_;
  /// By position in Snapshot::running.
  std::vector<bool> leaves_;
  /// The same, in the order in which they were noted.
  RunningJobs leavers_;
  std::map<View, Vacated> vacated_;
  /// Made on first use.
  std::optional<HeldCores> cores_;
  /// By victim set.
  std::map<std::int32_t, Candidates> candidates_;
  Clearing::Tables tables_;
};

/// Under reclaim_licenses: what the job's possible victims hold of the licences that it needs.
std::vector<Occupation> reclaimable_licences(const Snapshot& snapshot, const Component& job);

}  // namespace dovetail
