#pragma once

#include <cstdint>
#include <vector>

#include "placement/room_tally.hpp"
#include "plan/availability.hpp"
#include "plan/hole_scan.hpp"
#include "plan/node_query.hpp"

namespace dovetail {

/// Moves forward in time, and knows how many of a job's tasks each node could hold if the job
/// started then. It only looks at nodes whose holes have begun and are long enough.
class Sweep {
 public:
  /// Looks at the starts from `from` to the query's last. The query must outlive the sweep.
  void begin(Availability& availability, const NodeQuery& query, Seconds from);
  /// When something may change next, or kNever.
  [[nodiscard]] Seconds next_time() const;
  /// After so many holes it stops, and next_time() stays at this time.
  void advance_to(Seconds time, std::size_t most_holes);

  RoomTally& room() { return room_; }

 private:
  struct Change {
    Seconds time;
    NodeIndex node;
    std::int32_t tasks;

    bool operator<(const Change& other) const { return time > other.time; }
  };
  /// A run of steps that all hold this many tasks.
  struct Plateau {
    Seconds start;
    std::int32_t tasks;
  };

  [[nodiscard]] std::int32_t most_tasks_in_hole() const;
  void trace(NodeIndex node, Seconds from);
  [[nodiscard]] std::int32_t useful_tasks(NodeIndex node, const Room& room) const;
  void expect(const Change& change);
  void apply_changes();

  Availability* availability_ = nullptr;
  const NodeQuery* query_ = nullptr;
  HoleScan holes_;
  Seconds time_ = 0;

  /// A heap, the earliest on top.
  std::vector<Change> changes_;
  /// By node, and those for which it is not zero.
  std::vector<Seconds> traced_until_;
  NodeSet traced_;
  RoomTally room_;
  /// Scratch space, kept to save allocations.
  std::vector<Plateau> plateaus_;
};

}  // namespace dovetail
