#pragma once

#include "host/records/live_snapshot.hpp"

namespace dovetail::host {

/// The whole cluster, with the queue not yet sorted. Needs the write locks on jobs and nodes, since
/// Slurm brings each job's dependencies and reason up to date on the way. Forgets the failed_starts
/// of jobs that have changed or gone.
LiveSnapshot capture_cluster(FailedStarts& failed_starts);

}  // namespace dovetail::host
