// A log's jobs as a cluster would take them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "model/request.hpp"
#include "replay/cluster.hpp"
#include "replay/log.hpp"

namespace dovetail::replay {

struct Workload {
  /// Only the jobs that the cluster can run; the others have joined Log::skipped.
  Log log;
  std::vector<Request> requests;
  /// For each job, its position in requests.
  std::vector<std::uint32_t> request_index;

  [[nodiscard]] const Request& request_of(std::size_t job) const {
    return requests[request_index[job]];
  }
};

/// Takes the first `most_jobs` that the cluster can run.
Workload fit_to(const Cluster& cluster, Log log,
                std::size_t most_jobs = std::numeric_limits<std::size_t>::max());

}  // namespace dovetail::replay
