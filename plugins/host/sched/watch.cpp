#include "host/sched/watch.hpp"

#include <algorithm>

#include "host/slurm/locks.hpp"

namespace dovetail::host {
namespace {

using std::chrono::milliseconds;

constexpr milliseconds kInterval{250};
/// No hook tells of a finished epilog, and most take a few milliseconds.
constexpr milliseconds kWhileCompleting{10};
constexpr milliseconds kQuickEpilog{2000};
constexpr milliseconds kLimitsInterval{1000};
/// Comparisons take at most one part in this many of the time.
constexpr int kThrift = 20;

std::array<time_t, 4> stamps() {
  return {last_job_update, last_node_update, last_part_update, last_resv_update};
}

}  // namespace

void Watch::note_snapshot() {
  snapshot_at_ = limits_looked_at_ = Clock::now();
  looked_at_ = time(nullptr);
  stamps_ = stamps();
  completing_nodes_ = bit_set_count(cg_node_bitmap);
}

bool Watch::changed(Reader& reader, bool hinted) {
  if (!facts_) return true;
  BatchLock lock(kReadingLocks);
  lock.acquire();
  const Seconds now = time(nullptr);
  const bool clock_stepped_back = now < looked_at_;
  if (clock_stepped_back || bit_set_count(cg_node_bitmap) != completing_nodes_) return true;
  const Clock::time_point moment = Clock::now();
  if (!hinted && moment - compared_at_ < std::max<Clock::duration>(kInterval, kThrift * cost_))
    return false;
  compared_at_ = moment;

  if (has_waiting_jobs_ && moment - limits_looked_at_ >= kLimitsInterval) {
    limits_looked_at_ = moment;
    if (reader.limits_differ(*facts_)) return true;
  }
  // A stamp of the second in which we last looked may hide a later change.
  const bool may_have_changed =
      hinted || stamps() != stamps_ ||
      std::find(stamps_.begin(), stamps_.end(), looked_at_) != stamps_.end();
  stamps_ = stamps();
  looked_at_ = now;
  if (!may_have_changed) return false;
  lock.release();
  // Most changes are a job that has come, started or gone, which is quick to see. Under a read
  // lock, it would wait for the list of jobs for as long as Slurm takes to save them.
  if (const ControllerLock alone({.job = WRITE_LOCK}); Reader::states_differ(*facts_)) return true;
  lock.acquire();
  if (reader.site_differs(*facts_)) return true;
  for (std::span jobs(facts_->jobs); !jobs.empty();) {
    const std::size_t step = std::min(jobs.size(), BatchLock::kJobsInStep);
    lock.pause_if_due();
    if (reader.jobs_differ(jobs.first(step))) return true;
    jobs = jobs.subspan(step);
  }
  cost_ = Clock::now() - moment;
  return false;
}

Clock::duration Watch::interval() const {
  const bool eager =
      has_waiting_jobs_ && completing_nodes_ > 0 && Clock::now() - snapshot_at_ < kQuickEpilog;
  return eager ? kWhileCompleting : kInterval;
}

}  // namespace dovetail::host
