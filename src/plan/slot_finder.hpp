#pragma once

#include <optional>
#include <span>

#include "model/snapshot.hpp"
#include "plan/calendar.hpp"
#include "plan/node_limits.hpp"
#include "plan/node_search.hpp"
#include "plan/plan.hpp"
#include "plan/policy.hpp"
#include "plan/shape_cache.hpp"
#include "plan/starter.hpp"
#include "plan/victims.hpp"

namespace dovetail {

struct SlotQuery {
  /// The earliest and the latest start of interest.
  Seconds from = 0;
  Seconds until = kNever;
  /// Nodes to leave out; may be null.
  const NodeSet* excluded = nullptr;
  /// The job's slot in the previous plan; may be null.
  const Booking* previous = nullptr;
  /// See KeptPlan.
  bool previous_is_earliest = false;
  /// It only asks whether there may be room: the job waits neither for its rule nor for victims to
  /// end by themselves, no victims are chosen, and the pools are not asked about its layout.
  bool takes_any = false;
  /// What counts as in the pools for this search alone, and what does not.
  std::span<const Occupation> also_charged = {};
  std::span<const Occupation> not_charged = {};
};

/// A booking that is not made yet, with what it takes to carry it out.
struct Slot {
  Booking booking;
  /// Null for a later slot that is kept from the previous plan.
  const Shape* shape = nullptr;
  View view;
  /// The job's own, or what --time-min grew to.
  Seconds time_limit = 0;
  /// Its victims have been chosen, and may be none. The others of its view stay.
  bool spares_others = false;
};

View plain_view(const Component& job);
Occupation occupation_of(const Component& job, const Booking& booking);

/// Finds one job's earliest slot on the calendar: nodes, pools and reservations together.
class SlotFinder {
 public:
  SlotFinder(const Snapshot& snapshot, const BackfillPolicy& policy)
      : snapshot_(snapshot),
        policy_(policy),
        calendar_(snapshot),
        shapes_(snapshot),
        node_limits_(snapshot, calendar_.log()),
        victims_(snapshot) {}

  /// The job need not be in the queue, but its request must be in the snapshot.
  std::optional<Slot> find(const Component& job, const SlotQuery& query);
  /// Until when the slot's nodes and pools would go on holding it, but no later than `until`.
  Seconds free_until(const Component& job, const Slot& slot, Seconds until);
  /// What a starter needs to know of a slot that begins now.
  Proposal proposal_for(const Component& job, const Slot& slot);
  /// Whether its reservation and the pools that do not depend on a layout let the job start now.
  bool may_start_now(const Component& job);

  /// The job's nodes that could have room now, and that no waiting job is owed during its limit.
  NodeSet unpromised_nodes(const Component& job);

  [[nodiscard]] const Snapshot& snapshot() const { return snapshot_; }
  Calendar& calendar() { return calendar_; }
  Victims& victims() { return victims_; }
  const RequestShapes& shapes(const Component& job) {
    return shapes_.of(job.request, job.reservation);
  }

 private:
  struct Attempt;

  std::optional<Slot> find_in_view(const Component& job, const View& view, const SlotQuery& query);
  std::optional<Slot> find_in_windows(Attempt& attempt);
  std::optional<Slot> find_with_pools(Attempt& attempt, Seconds from, Seconds until, Wait wait);
  std::optional<Slot> find_within_node_limits(Attempt& attempt, Seconds from, Seconds until);
  std::optional<Slot> find_nodes(Attempt& attempt, Seconds from, Seconds until);
  std::optional<Slot> search_nodes(Attempt& attempt, Seconds from, Seconds until);
  std::optional<Slot> allow_for_boot(Attempt& attempt, const Slot& unbooted, Seconds until);
  std::optional<Slot> find_with_switches(Attempt& attempt, Seconds from, Seconds until,
                                         Seconds boot);
  std::optional<Slot> best_of_shapes(Attempt& attempt, Seconds from, Seconds until);
  std::optional<Slot> earliest_of(Attempt& attempt, std::span<const IndexedShape> shapes,
                                  Seconds from, Seconds until);
  /// The shapes that may take the place of the slot's own.
  static std::span<const IndexedShape> shapes_like(const Attempt& attempt, const Slot& slot);
  [[nodiscard]] std::optional<Slot> keep_previous_slot(const Attempt& attempt, Seconds from,
                                                       Seconds until) const;
  void keep_previous_nodes(Attempt& attempt, Slot& slot) const;
  [[nodiscard]] std::optional<Slot> keep_filled_nodes(const Attempt& attempt, Seconds from,
                                                      Seconds until) const;
  /// False if no choice of victims makes room.
  bool preempt_within_limits(Attempt& attempt, Slot& slot);
  bool preempt(Attempt& attempt, Slot& slot);
  void fit_end(const Component& job, Slot& slot);

  const Snapshot& snapshot_;
  const BackfillPolicy& policy_;
  Calendar calendar_;
  ShapeCache shapes_;
  NodeLimits node_limits_;
  NodeSearch search_;
  Victims victims_;
};

}  // namespace dovetail
