// Why one job goes, or went, before another.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "explain/why.hpp"

namespace dovetail::explain {

struct Contender {
  Why why;
  std::string partition;
  /// For a job that has started, they are worked out again for the moment of its start.
  std::optional<priority::Points> points;
  /// When it runs or is planned to; from kNever if neither.
  Interval time{kNever, kNever};
  /// Its account, or its user, at the level of the tree at which the two part.
  std::optional<NamedLevel> level;
};

struct Comparison {
  /// What puts `ahead` ahead: the first in which the two differ.
  enum class Ground : std::uint8_t {
    eligibility,
    soft_limit,
    service_class,
    expedited,
    preemption,
    reservation,
    tier,
    priority,
    submission,
  };

  /// By rank, which need not be the order of their starts.
  Contender ahead;
  Contender behind;
  Ground ground = Ground::priority;
};

/// Throws if the two are one job, or if either has ended.
Comparison compare_jobs(PlannedCluster& cluster, const NamedJob& one, const NamedJob& other);

}  // namespace dovetail::explain
