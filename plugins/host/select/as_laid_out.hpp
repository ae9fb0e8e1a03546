#pragma once

#include <cstdint>
#include <deque>

#include "model/snapshot.hpp"
#include "plan/starter.hpp"

// Last: Slurm's macros have everyday names.
#include "host/release/release.hpp"
#include "host/slurm/records.hpp"

namespace dovetail::host {

/// The job's CPUs follow its parts of --gpus=N.
inline bool has_cpus_for_gpus(const Shape& shape) {
  return shape.tasks_beside && shape.footprint.cpus_per_task > 0;
}

/// Makes a job's record say what its layout says, for as long as this lives, so that the ledger
/// comes to the same shares.
class AsLaidOut {
 public:
  /// `fenced`: the ledger sees only the layout's cores, and is to take them all.
  AsLaidOut(job_record_t& job, const Proposal& proposal, const Snapshot& snapshot, bool fenced);

 private:
  void set_tasks(std::uint32_t tasks);
  void lift_tasks_per_node();
  void fill_nodes(const Node& node);
  void split_devices();

  job_record_t& job_;
  JobDetails& details_;
  const Proposal& proposal_;
  Override<std::uint32_t> any_switches_;
  /// An earlier test leaves its verdict on --switches in the record.
  Override<bool> switches_will_do_;
  // Each field is overridden once at most, so the order in which they are put back is of no
  // concern.
  std::deque<Override<std::uint16_t>> small_counts_;
  std::deque<Override<std::uint32_t>> counts_;
  std::deque<Override<std::uint64_t>> devices_;
};

/// Whether all tasks fit on the allocated CPUs under --ntasks-per-node, which the ledger may not
/// have been told of.
bool holds_all_tasks(const job_record_t& job, const Layout& layout);

}  // namespace dovetail::host
