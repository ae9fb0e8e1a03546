#include "host/shared/planned_start.hpp"

#include <atomic>

namespace dovetail::host {
namespace {

thread_local PlannedStart* current_start = nullptr;
std::atomic<bool> select_in_use = false;
std::uint64_t unplanned = 0;

}  // namespace

PlannedStart::PlannedStart(const job_record_t& job, const Proposal& proposal,
                           const LiveSnapshot& live, bool rehearsal)
    : job(job), proposal(proposal), live(live), rehearsal(rehearsal) {
  current_start = this;
}

PlannedStart::~PlannedStart() { current_start = nullptr; }

PlannedStart* PlannedStart::current() { return current_start; }

std::vector<JobId> victim_ids(const Proposal& proposal, const Snapshot& snapshot) {
  std::vector<JobId> ids;
  for (const std::uint32_t victim : proposal.victims) ids.push_back(snapshot.running[victim].id);
  return ids;
}

bool select_is_ours() { return select_in_use; }

void set_select_is_ours(bool ours) { select_in_use = ours; }

std::uint64_t unplanned_starts() { return unplanned; }

void count_unplanned_start() { ++unplanned; }

}  // namespace dovetail::host
