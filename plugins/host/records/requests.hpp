#pragma once

#include <optional>
#include <unordered_map>

#include "model/interner.hpp"
#include "model/submission.hpp"

// Last: Slurm's macros have everyday names.
#include "host/records/live_snapshot.hpp"

namespace dovetail::host {

/// Reads where waiting jobs may lie, and fills the snapshot's requests and node sets.
class RequestReader {
 public:
  explicit RequestReader(LiveSnapshot& live)
      : live_(live), requests_(live.snapshot.requests), node_sets_(live.snapshot.node_sets) {}

  struct Reading {
    /// In Snapshot::requests. Nothing if the job cannot run in this partition as things stand.
    std::optional<std::uint32_t> request;
    /// Equal for jobs that ask for the same, in the same place, under the same limits.
    Digest kind = 0;
  };

  /// In the partition and with the features that the record points at. The failed_start may be
  /// null.
  Reading read(job_record_t& job, std::int32_t reservation,
               const FailedStart* failed_start = nullptr);

 private:
  std::optional<Request> read_anew(job_record_t& job, std::int32_t reservation, const Span& span);
  NodeSet usable_nodes(job_record_t& job, std::int32_t reservation);

  LiveSnapshot& live_;
  Interner<Request> requests_;
  Interner<NodeSet> node_sets_;
  std::unordered_map<Digest, std::optional<std::uint32_t>> by_kind_;
  /// Positions in node_sets, by a digest of what narrows a job's nodes.
  std::unordered_map<Digest, std::uint32_t> node_sets_by_filter_;
};

}  // namespace dovetail::host
