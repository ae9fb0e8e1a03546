#include "host/sched/watch.hpp"

#include <algorithm>

#include "host/sched/locks.hpp"

namespace dovetail::host {
namespace {

using std::chrono::milliseconds;

constexpr milliseconds kInterval{250};
/// No hook tells of a finished epilog, and most take a few milliseconds.
constexpr milliseconds kWhileCompleting{10};
constexpr milliseconds kQuickEpilog{2000};
constexpr milliseconds kLimitsInterval{1000};
/// Digests take at most one part in this many of the time.
constexpr int kThrift = 20;

std::array<time_t, 4> stamps() {
  return {last_job_update, last_node_update, last_part_update, last_resv_update};
}

}  // namespace

Digest Watch::captured(bool has_waiting_jobs) {
  has_waiting_jobs_ = has_waiting_jobs;
  captured_at_ = limits_looked_at_ = Clock::now();
  looked_at_ = time(nullptr);
  stamps_ = stamps();
  completing_nodes_ = bit_set_count(cg_node_bitmap);
  limits_ = limits_digest();
  cluster_ = cluster_digest();
  cost_ = Clock::now() - captured_at_;
  return cluster_;
}

bool Watch::changed(bool hinted) {
  const ControllerLock lock(kReadingLocks);
  const Seconds now = time(nullptr);
  const bool clock_stepped_back = now < looked_at_;
  if (clock_stepped_back || bit_set_count(cg_node_bitmap) != completing_nodes_) return true;
  const Clock::time_point moment = Clock::now();
  if (!hinted && moment - digested_at_ < std::max<Clock::duration>(kInterval, kThrift * cost_))
    return false;
  digested_at_ = moment;

  if (has_waiting_jobs_ && moment - limits_looked_at_ >= kLimitsInterval) {
    limits_looked_at_ = moment;
    if (limits_digest() != limits_) return true;
  }
  // A stamp of the second in which we last looked may hide a later change.
  const bool may_have_changed =
      hinted || stamps() != stamps_ ||
      std::find(stamps_.begin(), stamps_.end(), looked_at_) != stamps_.end();
  stamps_ = stamps();
  looked_at_ = now;
  return may_have_changed && cluster_digest() != cluster_;
}

Clock::duration Watch::interval() const {
  const bool eager =
      has_waiting_jobs_ && completing_nodes_ > 0 && Clock::now() - captured_at_ < kQuickEpilog;
  return eager ? kWhileCompleting : kInterval;
}

}  // namespace dovetail::host
