// When and where a job would start, before it is submitted.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "explain/draft.hpp"
#include "explain/why.hpp"

namespace dovetail::explain {

/// The cluster as it would be just after a job's submission.
struct Submitted {
  Submitted(Facts cluster_facts, const std::vector<JobFacts>& components);

  /// The job's components are the last.
  Facts facts;
  PlannedCluster cluster;
};

/// One form of the job in one partition.
struct Prospect {
  enum class Change : std::uint8_t { none, partition, time_limit, memory, gpu_type, nodes };

  Change change = Change::none;
  JobFacts job;
  std::optional<Booking> slot = {};
  /// Why it has no slot.
  std::string refusal = {};

  [[nodiscard]] Seconds start() const { return slot ? slot->time.start : kNever; }
};

struct When {
  /// For each partition that the viewer may submit to.
  std::vector<Prospect> partitions;
  /// The earliest of those that the job names, or of all if it names none.
  Prospect best;
  /// Of a heterogeneous job, of which `best` is the first. It has no `partitions` or
  /// `alternatives`.
  std::vector<Prospect> components;
  /// Why it would wait there; `why` points into `submitted`.
  std::unique_ptr<Submitted> submitted;
  Why why;
  /// The least changes that would start it much sooner.
  std::vector<Prospect> alternatives;
};

/// Throws if no partition would ever start the job.
When foresee(PlannedCluster& cluster, const Draft& draft);

}  // namespace dovetail::explain
