// A log's jobs as a cluster would take them. Each is copied into facts, and the snapshot's builder
// says what those mean, once for all the jobs that are alike.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "facts/facts.hpp"
#include "model/snapshot.hpp"
#include "replay/accounts.hpp"
#include "replay/cluster.hpp"
#include "replay/log.hpp"

namespace dovetail::replay {

/// Jobs that differ only in their times.
struct Kind {
  /// Without an id, times, and a priority.
  Component component;
  /// In Workload::standings.
  std::uint32_t standing = 0;
  Counts tres;
  /// What a second of it adds to its association's usage.
  double cost = 0;
  std::uint32_t qos_priority = 0;
};

struct Workload {
  /// Only the jobs that the cluster can run; the others have joined Log::skipped.
  Log log;
  /// The cluster's, with the associations and the QOS.
  Facts facts;
  /// With no jobs, but with the requests, node sets and pools of all.
  Snapshot idle = {};
  /// One for each user, account, partition and QOS that a job has, with nothing else set.
  std::vector<JobFacts> standings = {};
  std::vector<Kind> kinds = {};
  /// For each job, its position in kinds.
  std::vector<std::uint32_t> kind_index = {};

  [[nodiscard]] const Kind& kind_of(std::size_t job) const { return kinds[kind_index[job]]; }
  [[nodiscard]] bool preempts() const {
    return facts.config.preempts_by_qos || facts.config.preempts_by_tier;
  }
};

/// Takes the first `most_jobs` that the cluster can run. Throws std::runtime_error if it cannot
/// honour what the service classes own.
Workload fit_to(const Cluster& cluster, Log log, Accounts accounts = {},
                std::size_t most_jobs = std::numeric_limits<std::size_t>::max());

}  // namespace dovetail::replay
