#pragma once

#include <memory>
#include <utility>

#include "config/settings.hpp"
#include "snapshot/builder.hpp"
// Last: Slurm's macros have everyday names.
#include "host/records/reader.hpp"

namespace dovetail::host {

/// The controller's facts and the snapshot of them. It holds no pointer into slurmctld, whose
/// records may be gone by the time it is used, and making it needs no lock.
struct LiveSnapshot {
  /// Without the jobs: see SnapshotBuilder::add_jobs.
  LiveSnapshot(Facts read, std::shared_ptr<const Settings> in_force,
               std::shared_ptr<const Membership> members);

  std::shared_ptr<const Settings> settings;
  std::shared_ptr<const Membership> membership;
  std::shared_ptr<const Facts> facts;
  Snapshot snapshot;
  SnapshotBuilder builder;
};

/// What the job's resources take of each node.
Layout layout_of(const job_record_t& job, const LiveSnapshot& live);

}  // namespace dovetail::host
