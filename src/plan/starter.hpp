#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "model/job.hpp"
#include "placement/shape.hpp"
#include "plan/plan.hpp"

namespace dovetail {

/// A job that the plan says can start now.
struct Proposal {
  /// In Snapshot::queue.
  std::uint32_t entry = 0;
  /// In the entry's alternative.
  std::uint32_t component = 0;
  /// Null if the starter is to place the job itself, on any of `nodes`.
  const Shape* shape = nullptr;
  NodeSet nodes;

  Layout layout;
  /// Beside the layout: the most that it could take of each node and delay nobody.
  std::vector<Resources> room;
  /// Positions in Snapshot::running.
  std::vector<std::uint32_t> victims;
  Seconds time_limit = 0;
  /// If it started any later, it would delay a job ahead of it.
  Seconds latest_start = kNever;
  /// A job ahead of it waits.
  bool overtakes = false;
  /// It has these nodes to itself, so if the starter cannot place it there, waiting will not help.
  bool has_whole_nodes = false;
};

struct Outcome {
  enum class Kind : std::uint8_t {
    started,
    /// There is no room just now. It keeps any slot, while its victims leave or its data is staged
    /// in.
    pending,
    /// It cannot start for a reason of its own, and books nothing under this entry.
    refused,
    /// The snapshot no longer holds. The plan ends here.
    outdated,
    /// Many jobs have started, and it is time to look for new ones. The plan ends here too, but
    /// once more jobs may start that take nothing from those ahead.
    enough,
  };

  Kind kind = Kind::refused;
  /// What each started job really got, in the order of the proposals.
  std::vector<Layout> layouts = {};
  std::vector<Seconds> ends = {};
};

/// Carries out starts as the planner finds them, so that they need not wait for the rest of the
/// queue, and so that the rest is planned around what really happened.
class Starter {
 public:
  Starter() = default;
  Starter(const Starter&) = delete;
  Starter& operator=(const Starter&) = delete;
  virtual ~Starter() = default;

  /// All of them or none: several are the components of a heterogeneous job.
  virtual Outcome start(std::span<const Proposal> proposals) = 0;
  /// Called before each job is planned. False ends the plan.
  virtual bool carry_on() = 0;
};

}  // namespace dovetail
