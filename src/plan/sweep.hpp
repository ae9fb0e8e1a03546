#pragma once

#include <cstdint>
#include <vector>

#include "placement/block_counts.hpp"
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

  [[nodiscard]] const BlockCounts& blocks() const { return blocks_; }
  [[nodiscard]] bool has_room(NodeIndex node) const { return tasks_[node] > 0; }
  /// Holds every node that has room, and some others.
  [[nodiscard]] const NodeSet& seen() const { return seen_; }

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
  /// By node.
  std::vector<std::int32_t> tasks_;
  std::vector<Seconds> traced_until_;
  NodeSet seen_;
  BlockCounts blocks_;
  /// Scratch space, kept to save allocations.
  std::vector<Plateau> plateaus_;
};

}  // namespace dovetail
