#pragma once

#include <optional>
#include <vector>

#include "model/job.hpp"
// Last: Slurm's macros have everyday names.
#include "host/slurm/locks.hpp"

namespace dovetail::host {

/// Running jobs that have to go for a waiting one.
struct Ousting {
  JobId by = 0;
  std::vector<JobId> victims;
  /// Set for the borrowers of a service class, which are requeued after it. Other victims are
  /// preempted as Slurm's settings say.
  std::optional<Seconds> grace = {};
};

/// Each victim takes a message to its nodes, and a wide job has thousands. So the locks are given
/// up between them. It stops once the waiting job no longer wants to start.
void carry_out(const Ousting& ousting, BatchLock& lock);

}  // namespace dovetail::host
