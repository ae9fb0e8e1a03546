// For a layout that the ledger would not come to by itself. It is asked for the cores alone, and
// the CPUs, memory and GPUs are then written into its answer.
#pragma once

#include <cstdint>
#include <deque>

#include "plan/starter.hpp"

// Last: Slurm's macros have everyday names.
#include "host/records/live_snapshot.hpp"
#include "host/release/release.hpp"
#include "host/slurm/records.hpp"

namespace dovetail::host {

/// Makes a job's record ask for one task on each core of its layout, for as long as this lives.
class AsBareCores {
 public:
  AsBareCores(job_record_t& job, const Proposal& proposal);

 private:
  Override<list_t*> no_devices_;
  Override<list_t*> no_device_totals_;
  Override<std::uint64_t> least_memory_;
  Override<std::uint8_t> no_overcommit_;
  Override<bool> switches_will_do_;
  std::deque<Override<std::uint16_t>> small_counts_;
  std::deque<Override<std::uint32_t>> counts_;
};

/// Whether complete_allocation knows all that the job asks for.
bool can_complete(const job_record_t& job, const Proposal& proposal);
/// False if a node lacks the cards.
bool complete_allocation(job_record_t& job, const Proposal& proposal, const LiveSnapshot& live);

}  // namespace dovetail::host
