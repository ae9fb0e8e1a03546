#pragma once

#include <cstdint>
#include <vector>

#include "placement/block_counts.hpp"
#include "placement/shape.hpp"
#include "plan/availability.hpp"

namespace dovetail {

/// Moves forward in time, and knows how many of a job's tasks each node could hold if the job
/// started then. It only looks at nodes whose holes have begun and are long enough.
class Sweep {
 public:
  struct Subject {
    const Shape* shape = nullptr;
    Level level;
    Tenancy tenancy;
    Seconds duration = 0;
    /// Nodes to leave out; may be null.
    const NodeSet* excluded = nullptr;
    bool for_remainder = false;
  };

  void begin(Availability& availability, const Subject& subject, Seconds from);
  /// When something may change next, or kNever.
  [[nodiscard]] Seconds next_time();
  /// Goes to this time, or stops short once it knows of `enough` nodes that have room by then.
  /// Returns whether it got there.
  bool advance_to(Seconds time, std::int32_t enough = kUnlimited);

  [[nodiscard]] const BlockCounts& blocks() const { return blocks_; }
  [[nodiscard]] bool has_room(NodeIndex node) const { return tasks_[node] > 0; }
  /// Holds every node that has room, and some that had.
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

  void open_next_hole(Hole hole);
  void trace(NodeIndex node, Interval time);
  [[nodiscard]] std::int32_t useful_tasks(NodeIndex node, const Room& room) const;
  void expect(const Change& change);
  void apply_changes();

  Availability* availability_ = nullptr;
  Subject subject_;
  HoleIndex* index_ = nullptr;
  HoleIndex::Cursor cursor_;
  Seconds from_ = 0;
  Seconds time_ = 0;

  /// A heap, the earliest on top.
  std::vector<Change> changes_;
  std::vector<std::int32_t> tasks_;
  std::vector<bool> is_seen_;
  NodeSet seen_;
  std::int32_t nodes_with_room_ = 0;
  BlockCounts blocks_;

  // Scratch space, kept to save allocations.
  std::vector<Interval> pieces_;
  std::vector<Plateau> plateaus_;
};

}  // namespace dovetail
