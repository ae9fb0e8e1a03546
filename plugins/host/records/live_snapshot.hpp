#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "classes/membership.hpp"
#include "config/settings.hpp"
#include "model/device_catalog.hpp"
#include "model/snapshot.hpp"

// Last: Slurm's macros have everyday names.
#include "host/records/digest.hpp"

namespace dovetail::host {

/// How to set a job record up for one entry of the queue. It holds no pointer into slurmctld,
/// whose records may be gone by the time it is used.
struct EntrySource {
  bool preferred_features = false;
  bool magnetic = false;
  Digest job = 0;
  /// Equal for entries that Slurm's limits treat alike.
  Digest kind = 0;
  std::uint32_t qos = 0;
};

/// What the sched plugin has learnt of a job that would not start where the model put it.
struct FailedStart {
  enum class Stage : std::uint8_t {
    /// The ledger places it, and it books whole nodes.
    left_to_ledger,
    /// It books the very nodes on which Slurm says that it could run.
    pinned,
    /// It books nothing for a while.
    resting,
  };

  Stage stage = Stage::left_to_ledger;
  /// A job that is changed starts afresh.
  Digest job = 0;
  NodeSet nodes;
  Seconds until = 0;
};
using FailedStarts = std::unordered_map<JobId, FailedStart>;

/// A snapshot, and what ties it to slurmctld's records.
struct LiveSnapshot {
  Snapshot snapshot;
  DeviceCatalog catalog;
  std::shared_ptr<const Settings> settings;
  std::shared_ptr<const Membership> membership;
  /// By Component::tag.
  std::vector<EntrySource> sources;
  /// Of the cluster, as it was captured.
  Digest digest = 0;
  /// Neither held nor dependent. Some may be missing from the queue, such as those over a limit.
  std::vector<JobId> waiting_jobs;
  /// Something in it changes with time alone, and nothing will tell us when.
  bool ages = false;
};

}  // namespace dovetail::host
