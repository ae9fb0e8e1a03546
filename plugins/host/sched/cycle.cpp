#include "host/sched/cycle.hpp"

#include <algorithm>
#include <string>

#include "classes/apply_classes.hpp"
#include "host/records/queue.hpp"
#include "host/release/release.hpp"
#include "host/sched/publish.hpp"
#include "host/select/gate.hpp"
#include "host/shared/settings_check.hpp"
#include "host/slurm/log.hpp"
#include "host/slurm/records.hpp"
#include "plan/planner.hpp"

namespace dovetail::host {
namespace {

using std::chrono::milliseconds;

/// For what changes unannounced: usage limits, federation locks, exemptions from preemption.
constexpr Seconds kRecheck = 30;
constexpr milliseconds kDeferral{100};
/// Each job that passes the gate may cut a cycle short. After so many in a row, none may.
constexpr int kMostCutShort = 2;

void report(void (*log)(std::string_view) noexcept, const std::string& what,
            const std::vector<std::string>& options) {
  if (options.empty()) return;
  std::string line = "SchedulerParameters: " + what + ":";
  for (const std::string& option : options) line += " " + option;
  log(line);
}

Clock::duration thread_cpu_time() {
  timespec used{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  return std::chrono::seconds(used.tv_sec) + std::chrono::nanoseconds(used.tv_nsec);
}

/// As long as the cycle worked, so that half a core stays free. Short cycles spend much of their
/// time under the locks, and rest twice as long.
Clock::duration rest_after(Clock::duration worked, Clock::duration starting) {
  constexpr milliseconds kLongestExtra{150};
  const Clock::duration planning = worked - std::min(worked, starting);
  return worked + std::min<Clock::duration>(planning, kLongestExtra);
}

std::size_t jobs_in(const std::vector<Component>& queue) {
  std::vector<JobId> ids(queue.size());
  std::ranges::transform(queue, ids.begin(), &Component::id);
  std::ranges::sort(ids);
  return static_cast<std::size_t>(std::unique(ids.begin(), ids.end()) - ids.begin());
}

/// When the next job reaches its begin time, or the next reservation opens.
Seconds next_opening(const Snapshot& snapshot) {
  Seconds next = kNever;
  const auto consider = [&](Seconds time) {
    if (time > snapshot.now) next = std::min(next, time);
  };
  for (const Component& job : snapshot.queue) consider(job.not_before);
  for (const Reservation& reservation : snapshot.reservations) {
    for (const Interval& window : reservation.windows) consider(window.start);
  }
  return next;
}

/// With this option, CompleteWait holds up only the partitions in which a job is completing.
bool waits_by_partition() {
  return xstrcasestr(slurm_conf.sched_params, "reduce_completing_frag") != nullptr;
}

void hold_up_completing_partitions(Snapshot& snapshot) {
  const Bitmap nodes(bit_alloc(node_record_count));
  if (!job_is_completing(nodes.get())) return;
  for (const NodeIndex index : node_set(nodes.get())) {
    Seconds& ready_at = snapshot.nodes[index].ready_at;
    ready_at = std::max(ready_at, snapshot.now + 1);
  }
}

}  // namespace

void Cycle::configure() {
  const ControllerLock lock(kReadingLocks);
  const SchedulerParameters parameters = parse_scheduler_parameters(view(slurm_conf.sched_params));
  report(log_info, "ignored, since the whole queue is planned at every change", parameters.ignored);
  report(log_error, "ignored, since the value is not a count", parameters.invalid);
  report(log_error, "refused, since Dovetail does not support them", parameters.unsupported);
  for (const std::string& option : unsupported_preempt_parameters())
    log_error("PreemptParameters: refused, since Dovetail does not support it: " + option);
  policy_ = parameters.policy;
  if (!policy_.enabled)
    log_info("bf_interval=-1: nothing is planned, and Slurm's own loop starts jobs");
  reload_checked_settings();
  due_ = 0;
}

bool Cycle::is_due() {
  if (time(nullptr) >= due_) return true;
  const bool hinted = await_wake(watch_.interval());
  return !is_stopping() && watch_.changed(hinted);
}

/// The conditions under which the stock backfill skips a cycle too. Needs the locks.
bool Cycle::must_wait() const {
  return slurmctld_config.scheduling_disabled || !controller_is_up() || too_many_rpcs(policy_) ||
         (!waits_by_partition() && job_is_completing(nullptr)) || !fed_mgr_sibs_synced();
}

Clock::duration Cycle::run() {
  const Clock::duration cpu_before = thread_cpu_time();
  due_ = 0;
  refresh_membership();
  repair_reservations();
  std::optional<ControllerLock> lock(std::in_place, kSchedulingLocks);
  if (must_wait()) return kDeferral;
  const Clock::time_point began = Clock::now();
  LiveSnapshot live = capture_cluster(failed_starts_);
  Snapshot& snapshot = live.snapshot;
  if (waits_by_partition()) hold_up_completing_partitions(snapshot);
  live.digest = watch_.captured(!live.waiting_jobs.empty() || !snapshot.queue.empty());
  policy_.reservation_depth = live.settings->reservation_depth;
  Launcher launcher(live, policy_, failed_starts_);
  if (std::exchange(previous_epoch_, Epoch::current()).nodes != node_record_count)
    previous_.reset();
  const bool explain = (slurm_conf.debug_flags & DEBUG_FLAG_BACKFILL) != 0;
  lock.reset();
  const Clock::duration locked = Clock::now() - began;

  sort_queue(snapshot.queue);
  apply_classes(snapshot);
  // The stock select plugin knows no shapes.
  for (Partition& partition : snapshot.partitions) partition.rules.enabled &= select_is_ours();
  Plan plan = make_plan(snapshot, policy_, previous_ ? &*previous_ : nullptr, &launcher);
  launcher.finish();

  cut_short_ = plan.complete ? 0 : cut_short_ + (launcher.was_overtaken() ? 1 : 0);
  set_gate_locked(cut_short_ >= kMostCutShort);
  if (plan.complete && !is_stopping()) {
    publish(plan, live);
    const Clock::duration duration = Clock::now() - began;
    if (!snapshot.queue.empty()) count_cycle(plan, live, duration);
    if (explain) {
      log_plan(plan, live);
      log_info("planned " + std::to_string(snapshot.queue.size()) + " jobs in " +
               std::to_string(duration / std::chrono::microseconds(1)) +
               " us; the snapshot held the locks for " +
               std::to_string(locked / std::chrono::microseconds(1)) + " us");
    }
    serve_burst_buffers();
    due_ = launcher.wants_another_cycle() ? 0 : next_due(plan, live);
    previous_ = std::move(plan);
  }
  return rest_after(thread_cpu_time() - cpu_before, launcher.time_starting());
}

/// Stage-in goes by the start times that were just published.
void Cycle::serve_burst_buffers() {
  const ControllerLock lock(kSchedulingLocks);
  if (slurm_conf.bb_type == nullptr) return;
  if (!buffers_loaded_ || Clock::now() - *buffers_loaded_ > std::chrono::seconds(kRecheck)) {
    buffers_loaded_ = Clock::now();
    bb_g_load_state(false);
  }
  bb_g_job_try_stage_in();
}

/// Holes only shrink as time passes, so nothing new can start before the first planned start. But
/// the ledger may see room that the plan does not, as soon as a job's time has come.
Seconds Cycle::next_due(const Plan& plan, const LiveSnapshot& live) const {
  Seconds due = next_opening(live.snapshot);
  for (const Booking& booking : plan.bookings) {
    if (!booking.started) due = std::min(due, booking.time.start);
  }
  const bool has_unplanned =
      !plan.omissions.empty() || !failed_starts_.empty() || policy_.min_age_to_book > 0;
  const std::vector<Component>& queue = live.snapshot.queue;
  const bool has_left_out = jobs_in(queue) < live.waiting_jobs.size();
  if (has_left_out || (!queue.empty() && (live.ages || has_unplanned)))
    due = std::min(due, plan.now + kRecheck);
  return std::max(due, plan.now + 1);
}

}  // namespace dovetail::host
