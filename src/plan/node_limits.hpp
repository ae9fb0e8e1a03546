// Slurm counts a node once against a limit on nodes, however many of the group's jobs share it. A
// pool counts only parts of nodes, so it cannot tell that a job must keep to the nodes in use.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>

#include "model/snapshot.hpp"
#include "plan/booking_log.hpp"
#include "plan/plan.hpp"
#include "plan/steps.hpp"

namespace dovetail {

/// What a job has to do to stay within a limit that its layout passes.
struct NodeLimitExcess {
  std::uint32_t pool = 0;
  /// All but the nodes that count already, and as many of the layout's others as there is room for.
  NodeSet excluded;
  /// When the limit next has more room, or kNever.
  Seconds eases_at = kNever;
};

/// Goes by the running jobs and all that is booked.
class NodeLimits {
 public:
  NodeLimits(const Snapshot& snapshot, const BookingLog& log) : snapshot_(snapshot), log_(log) {}

  /// Counts one that is not in the log. With sign -1, takes one out.
  void charge(const Occupation& job, std::int32_t sign);
  /// At the first moment of the slot at which the job would pass one of its limits.
  std::optional<NodeLimitExcess> excess(const Component& job, const Booking& slot);
  /// The first start, from the slot's on, at which the limit has room for as many more nodes as the
  /// slot has, or else at which none counts.
  Seconds room_from(std::uint32_t pool, const Booking& slot);
  /// The nodes that are not in the layout, and would add to one of the job's limits now.
  NodeSet uncounted_beside(const Component& job, const Layout& layout);

 private:
  struct Counted {
    /// The group's jobs on each node, and the nodes that have any.
    std::map<NodeIndex, Steps<std::int32_t>> by_node;
    Steps<std::int64_t> total;

    void add(NodeIndex node, Interval time, std::int32_t sign);
    [[nodiscard]] bool has(NodeIndex node, Seconds time) const;
    /// The first moment of the slot at which it adds nodes past this number, or kNever.
    [[nodiscard]] Seconds first_past(std::int64_t most, const Booking& slot) const;
  };

  void catch_up();
  void count(const Occupation& job, std::int32_t sign);
  /// Up to date with the log.
  const Counted& counted_in(std::uint32_t pool);
  Counted& entry_of(std::uint32_t pool);

  const Snapshot& snapshot_;
  const BookingLog& log_;
  std::size_t occupations_seen_ = 0;
  std::map<std::uint32_t, Counted> by_pool_;
};

}  // namespace dovetail
