#pragma once

#include <algorithm>
#include <compare>
#include <cstdint>
#include <tuple>
#include <vector>

#include "model/node.hpp"
#include "model/pool.hpp"
#include "model/request.hpp"
#include "model/reservation.hpp"
#include "model/time.hpp"

namespace dovetail {

using JobId = std::uint32_t;

inline constexpr std::int32_t kNoClass = -1;

/// Whose job it is.
struct Owner {
  std::uint32_t user = 0;
  /// In Snapshot::accounts.
  std::uint32_t account = 0;
  /// --exclusive=user: no other user's job may share its nodes.
  bool excludes_other_users = false;
  /// Its class counts in nodes, so its nodes serve no other.
  bool excludes_other_classes = false;
  /// In Snapshot::classes.
  std::int32_t service_class = kNoClass;

  auto operator<=>(const Owner&) const = default;
};

/// Slurm's queue order.
struct Rank {
  /// Requeued with --requeue=expedite.
  bool expedited = false;
  /// How long a chain of waiting QOS can preempt this job's; it queues behind them.
  std::uint32_t preempted_by = 0;
  bool in_reservation = false;
  std::uint32_t tier = 0;
  std::uint32_t priority = 1;
  Seconds submit_time = 0;
  /// The job's id, or its array's.
  JobId id = 0;
  std::uint32_t array_task = 0;
  /// Later arrivals have pushed it back for so long that it goes first in its tier.
  bool overdue = false;

  bool operator==(const Rank&) const = default;
};

/// Whether one is in a higher tier than the other, or what Slurm puts before tiers says so.
inline bool stands_above(const Rank& a, const Rank& b) {
  return std::tie(b.expedited, a.preempted_by, b.in_reservation, b.tier) <
         std::tie(a.expedited, b.preempted_by, a.in_reservation, a.tier);
}

inline bool ahead_of(const Rank& a, const Rank& b) {
  if (stands_above(a, b) || stands_above(b, a)) return stands_above(a, b);
  return std::tie(b.overdue, b.priority, a.submit_time, a.id, a.array_task) <
         std::tie(a.overdue, a.priority, b.submit_time, b.id, b.array_task);
}

/// What the plan does for a job that cannot start at once.
enum class Protection : std::uint8_t {
  /// No job behind it may delay it.
  booked,
  /// It gets a start time, but others may overtake it.
  estimated,
  /// Nothing: it is a preferred alternative, to be had now or not at all.
  now_only,
};

/// A waiting job in one partition, QOS and reservation: what a slot is looked for.
struct Component {
  JobId id = 0;
  Owner owner;
  std::uint32_t association = 0;
  Rank rank;
  /// In Snapshot::requests.
  std::uint32_t request = 0;
  Seconds time_limit = kYear;
  /// --time-min, or zero.
  Seconds min_time = 0;
  /// Under time_min_as_soft_limit, time_limit is its --time-min, and it may run for this long.
  /// Otherwise zero.
  Seconds hard_limit = 0;
  Seconds not_before = 0;
  /// It gets no slot before this, but starts if the host finds room for it.
  Seconds refused_until = 0;
  Seconds deadline = kNever;
  Seconds eligible_since = 0;

  /// --switches: at most this many leaf switches if it starts before switches_until.
  std::int32_t max_switches = 0;
  Seconds switches_until = 0;

  /// In Snapshot::reservations.
  std::int32_t reservation = kNoReservation;
  /// --signal=R: it leaves a reservation within this time when asked. Otherwise kNever.
  Seconds leaves_within = kNever;
  /// In Snapshot::victim_sets: the running jobs that it may preempt. Otherwise -1.
  std::int32_t victim_set = -1;
  /// A number that it shares with all waiting jobs that may preempt the same. Otherwise -1.
  std::int32_t preemptor = -1;
  /// In Snapshot::preemptor_sets: those that could end it as soon as it ran. Otherwise -1.
  std::int32_t yields_to = -1;
  /// It preempts nobody to start this much earlier, or less.
  Seconds patience = 0;
  /// OverSubscribe: the host may find room on cores that are in use.
  bool may_oversubscribe = false;
  bool requeueable = false;

  Protection protection = Protection::booked;
  /// MinPrioThreshold of its QOS or association, or zero.
  std::uint32_t min_priority_to_book = 0;
  std::vector<Claim> claims;
  /// Set by apply_classes. It runs within its class's share, and its victims are borrowers to
  /// requeue.
  bool reclaims = false;
  bool past_soft_limit = false;
  /// Past MaxQueued, so it books nothing.
  bool past_queued_limit = false;
  /// It goes first for a goal of its class, from not_before.
  bool serves_goal = false;
  /// Its group's other classes, whose idle nodes it may use as its own.
  std::vector<std::int32_t> further_classes;
  /// For whoever made the snapshot, to find its own record after sorting.
  std::uint32_t tag = 0;

  bool operator==(const Component&) const = default;
};

/// Every job takes some time, and kMaxBookings of the longest in a row end before kNever.
inline Seconds longest_run(const Component& job) {
  return std::clamp<Seconds>(job.time_limit, 1, 10'000 * kYear);
}

inline Seconds shortest_run(const Component& job) {
  return job.min_time > 0 ? std::min(job.min_time, longest_run(job)) : longest_run(job);
}

/// One way for a waiting job to run.
struct Alternative {
  /// Several for a heterogeneous job. They start together, with one rank and one protection.
  std::vector<Component> components;

  [[nodiscard]] const Component& lead() const { return components.front(); }
};

/// Under Policy=promise: the slot that is kept for a job, in case it cannot start sooner.
struct Fallback {
  struct Part {
    Seconds end = 0;
    Layout layout;

    bool operator==(const Part&) const = default;
  };

  /// What its owner has been told. No earlier than the start.
  Seconds promised = 0;
  Seconds start = 0;
  std::uint32_t alternative = 0;
  /// Beside the alternative's components.
  std::vector<Part> parts;

  bool operator==(const Fallback&) const = default;
};

struct WaitingJob {
  /// Of its first component.
  JobId id = 0;
  /// The waiting tasks of an array.
  std::uint32_t copies = 1;
  /// Its partitions, QOS and reservations, and its features with and without --prefer.
  std::vector<Alternative> alternatives;
  /// Its next task is queued as Rank::overdue.
  bool overdue = false;
  /// Set by keep_promises: one for each of its next tasks, the earliest first.
  std::vector<Fallback> fallbacks = {};
};

struct Dependency {
  enum class On : std::uint8_t {
    starts,
    ends,
    /// Each task of an array waits for the end of the other array's task in the same place.
    own_task,
  };

  On on = On::ends;
  /// In Snapshot::job_sets.
  std::uint32_t jobs = 0;
  Seconds delay = 0;
};

/// A job that waits for others. It is in no queue, and only gets a start time.
struct DependentJob {
  WaitingJob job;
  std::vector<Dependency> dependencies;
  /// One of them is enough.
  bool any = false;
};

struct RunningJob {
  JobId id = 0;
  Owner owner;
  /// In the future only for the cores that a suspended job will get back.
  Seconds start = 0;
  /// When it is expected to have left; after Snapshot::now.
  Seconds end = 0;
  Layout layout;
  std::vector<Claim> claims;
  std::int32_t reservation = kNoReservation;
  bool requeueable = false;
  /// Its partition's tier or its QOS's priority. Jobs of lower standing are preempted first.
  std::uint32_t standing = 0;
  /// Preemption suspends it, which frees its cores and nothing else.
  bool suspends = false;
  /// It has been preempted already, and is in its grace time.
  bool leaving = false;
  /// PreemptExemptTime protects it until then.
  Seconds preemptable_from = 0;

  bool operator==(const RunningJob&) const = default;
};

}  // namespace dovetail
