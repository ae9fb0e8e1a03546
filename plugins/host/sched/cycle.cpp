#include "host/sched/cycle.hpp"

#include <algorithm>
#include <deque>
#include <string>

#include "classes/apply_classes.hpp"
#include "config/file.hpp"
#include "facts/saved.hpp"
#include "facts/users.hpp"
#include "host/release/release.hpp"
#include "host/sched/publish.hpp"
#include "host/shared/learning.hpp"
#include "host/shared/options_log.hpp"
#include "host/shared/recalls.hpp"
#include "host/shared/settings_check.hpp"
#include "host/shared/settings_store.hpp"
#include "host/slurm/boundary.hpp"
#include "host/slurm/log.hpp"
#include "host/slurm/records.hpp"
#include "plan/planner.hpp"

namespace dovetail::host {
namespace {

using std::chrono::milliseconds;

/// For what changes unannounced: usage limits and federation locks.
constexpr Seconds kRecheck = 30;
constexpr milliseconds kDeferral{100};
/// Each job that passes the gate may cut a cycle short. After so many in a row, none may.
constexpr int kMostCutShort = 2;

/// A forecast ages even while nothing happens, as running jobs outlast what was expected of them.
constexpr Seconds kForecastLife = 2 * kMinute;

/// As long as the cycle worked, so that half a core stays free. Short cycles spend much of their
/// time under the locks, and rest twice as long. But a job that comes as a cycle begins waits for
/// that, for the rest and for the next cycle, so long ones rest less.
Clock::duration rest_after(Clock::duration worked, Clock::duration starting) {
  constexpr milliseconds kLongestExtra{150};
  constexpr milliseconds kLongestWait{800};
  const Clock::duration planning = worked - std::min(worked, starting);
  const Clock::duration ample = worked + std::min<Clock::duration>(planning, kLongestExtra);
  const Clock::duration least = worked - planning + planning / 16;
  return std::clamp<Clock::duration>(kLongestWait - 2 * worked, least, ample);
}

std::size_t jobs_in(const Snapshot& snapshot) {
  std::size_t jobs = 0;
  for (const WaitingJob& job : snapshot.waiting) jobs += job.alternatives.front().components.size();
  return jobs;
}

/// When the next job reaches its begin time, the next reservation opens, or the next job may be
/// preempted.
Seconds next_opening(const Snapshot& snapshot) {
  Seconds next = kNever;
  const auto consider = [&](Seconds time) {
    if (time > snapshot.now) next = std::min(next, time);
  };
  for_each_component(snapshot, [&](const Component& job) { consider(job.not_before); });
  for (const RunningJob& job : snapshot.running) consider(job.preemptable_from);
  for (const Reservation& reservation : snapshot.reservations) {
    for (const Interval& window : reservation.windows) consider(window.start);
  }
  return next;
}

/// With this option, CompleteWait holds up only the partitions in which a job is completing.
bool waits_by_partition() {
  return xstrcasestr(slurm_conf.sched_params, "reduce_completing_frag") != nullptr;
}

NodeSet nodes_of_completing_partitions() {
  const Bitmap nodes(bit_alloc(node_record_count));
  return waits_by_partition() && job_is_completing(nodes.get()) ? node_set(nodes.get()) : NodeSet();
}

NodeSet silent_nodes() {
  NodeSet nodes;
  for (NodeIndex index = 0; std::cmp_less(index, node_record_count); ++index) {
    const node_record_t* node = node_record(index);
    if (node == nullptr || IS_NODE_DOWN(node) || IS_NODE_DRAIN(node)) continue;
    if (IS_NODE_NO_RESPOND(node) || IS_NODE_UNKNOWN(node)) nodes.push_back(index);
  }
  return nodes;
}

/// For DebugFlags=BackfillMap. `dovetail plan --load` reads it.
void dump(Facts facts, const std::string& folder) {
  name_users(facts);
  save_file(folder + "/dovetail_facts.json", save_facts(std::move(facts)), kOwnerOnly);
}

}  // namespace

void Cycle::configure(bool reports) {
  const ControllerLock lock(kReadingLocks);
  policy_ = parse_scheduler_parameters(view(slurm_conf.sched_params)).policy;
  ensure_association_list();
  if (reports) log_options_without_effect();
  if (reports && !policy_.enabled)
    log_info("bf_interval=-1: nothing is planned, and Slurm's own loop starts jobs");
  if (!protections_) protections_.emplace(slurm_conf.state_save_location);
  request_settings_reload();
  due_ = 0;
}

bool Cycle::is_due() {
  if (time(nullptr) >= due_) return true;
  if ((forecaster_.collect() || time(nullptr) >= shows_again_) && !is_stopping()) show();
  const bool hinted = await_wake(watch_.interval());
  return !is_stopping() && watch_.changed(reader_, hinted);
}

/// The conditions under which the stock backfill skips a cycle too. Needs the locks.
bool Cycle::must_wait() const {
  return slurmctld_config.scheduling_disabled || !controller_is_up() || too_many_rpcs(policy_) ||
         (!waits_by_partition() && job_is_completing(nullptr)) || !fed_mgr_sibs_synced();
}

std::optional<Cycle::Reading> Cycle::read() {
  BatchLock lock;
  lock.acquire();
  if (must_wait()) return std::nullopt;
  requeue_after_grace();
  Reading reading{.epoch = Epoch::current(),
                  .unplanned_starts = unplanned_starts(),
                  .debug_flags = slurm_conf.debug_flags,
                  .state_folder = slurm_conf.state_save_location,
                  .began = Clock::now()};
  watch_.note_snapshot();
  reading.judged = read_with_verdicts(reader_, lock);
  learn_run_times();
  reading.judged.facts.config.runs_dovetail = true;
  reading.judged.facts.config.places_as_stock = !select_is_ours();
  reading.held_up_nodes = nodes_of_completing_partitions();
  reading.silent_nodes = silent_nodes();
  failed_starts_.apply(reader_, reading.judged.facts);
  return reading;
}

Clock::duration Cycle::run() {
  const Clock::duration cpu_before = thread_cpu_time();
  due_ = 0;
  await_settings();
  sync_learning();
  repair_reservations();
  const ActiveCycle active;
  std::optional<Reading> reading = read();
  if (!reading) return kDeferral;

  const std::shared_ptr<const Settings> site = settings();
  protections_->mark_overdue(reading->judged.facts, *site);
  LiveSnapshot live(std::move(reading->judged.facts), site, membership());
  Snapshot& snapshot = live.snapshot;
  if (!reading->judged.waiting.empty() ||
      std::ranges::any_of(live.facts->verdicts, &Verdict::dependent))
    live.builder.add_jobs();
  for (const NodeIndex node : reading->held_up_nodes) {
    snapshot.nodes[node].ready_at = std::max(snapshot.nodes[node].ready_at, snapshot.now + 1);
  }
  const Seconds grace_ends = show_graces(snapshot);
  apply_classes(snapshot);
  protections_->add_fallbacks(snapshot, *live.facts, *site, reading->silent_nodes);
  if (std::exchange(previous_epoch_, reading->epoch).nodes != reading->epoch.nodes)
    previous_.reset();
  policy_.reservation_depth = site->reservation_depth;
  Launcher launcher(live, policy_, reader_, failed_starts_, reading->epoch,
                    reading->unplanned_starts);
  const Previous previous =
      previous_ ? Previous{&previous_->plan, &previous_->snapshot} : Previous{};
  Plan plan = make_plan(snapshot, policy_, previous, &launcher);
  launcher.finish();
  watch_.compare_with(live.facts, !reading->judged.waiting.empty());
  forecaster_.note_starts(plan);
  protections_->note_starts(plan);
  cut_short_ = plan.complete ? 0 : cut_short_ + (launcher.was_overtaken() ? 1 : 0);
  set_gate_locked(cut_short_ >= kMostCutShort);
  if (plan.complete && !is_stopping()) {
    conclude(live, std::move(plan), *reading);
    due_ = launcher.wants_another_cycle() || reading->judged.is_provisional
               ? 0
               : std::min(due_, grace_ends);
  }
  return rest_after(thread_cpu_time() - cpu_before, launcher.time_starting());
}

/// Takes the snapshot away.
void Cycle::conclude(LiveSnapshot& live, Plan plan, const Reading& reading) {
  const bool order_changes = protections_->note(live.snapshot, plan, *live.settings);
  previous_ = std::make_shared<WholePlan>(WholePlan{std::move(live.snapshot), std::move(plan)});
  publish(previous_, reading.judged.waiting);
  notices_ = notices_of(*previous_);
  forecaster_.collect();
  forecaster_.offer(previous_, live.facts);
  show();
  report(live, reading);
  serve_burst_buffers();
  protections_->save(order_changes);
  due_ = order_changes ? 0 : next_due(reading.judged.waiting.size());
}

void Cycle::show() {
  shows_again_ = add_times(notices_, forecaster_.forecasts(), settings()->start_times);
  show_plan(notices_);
}

void Cycle::save() {
  if (protections_) protections_->save(true);
  sync_learning(true);
}

void Cycle::report(const LiveSnapshot& live, const Reading& reading) {
  const auto& [snapshot, plan] = *previous_;
  const Clock::duration duration = Clock::now() - reading.began;
  if (!snapshot.queue.empty()) count_cycle(plan, snapshot, duration);
  if ((reading.debug_flags & DEBUG_FLAG_BACKFILL) != 0) {
    log_plan(plan, snapshot);
    log_info("planned " + std::to_string(snapshot.waiting.size()) + " jobs in " +
             std::to_string(duration / std::chrono::microseconds(1)) +
             " us; the longest hold of the locks since the last such line was " +
             std::to_string(ControllerLock::take_longest_hold() / std::chrono::microseconds(1)) +
             " us");
  }
  if ((reading.debug_flags & DEBUG_FLAG_BACKFILL_MAP) == 0) return;
  guarded("saving the facts", [&] { dump(*live.facts, reading.state_folder); });
}

/// Stage-in goes by the start times that were just published.
void Cycle::serve_burst_buffers() {
  const ControllerLock lock(kSchedulingLocks);
  if (slurm_conf.bb_type == nullptr) return;
  if (!buffers_loaded_ || Clock::now() - *buffers_loaded_ > std::chrono::seconds(kRecheck)) {
    buffers_loaded_ = Clock::now();
    bb_g_load_state(false);
  }
  // The stock backfill gives a job no start time before its begin time, and so stages nothing in.
  std::deque<Override<time_t>> hidden;
  const time_t now = time(nullptr);
  for (job_record_t* job : each<job_record_t>(job_list)) {
    if (is_pending(*job) && job->details != nullptr && job->details->begin_time > now)
      hidden.emplace_back(job->start_time, 0);
  }
  bb_g_job_try_stage_in();
}

/// Holes only shrink as time passes, so nothing new can start before the first planned start. But
/// the ledger may see room that the plan does not, as soon as a job's time has come.
Seconds Cycle::next_due(std::size_t waiting) const {
  const auto& [snapshot, plan] = *previous_;
  Seconds due = next_opening(snapshot);
  for (const Booking& booking : plan.bookings) {
    if (!booking.started) due = std::min(due, booking.time.start);
  }
  // What a goal needs changes with the time of day.
  const bool has_goals = std::ranges::any_of(
      snapshot.classes, [](const ClassNodes& each) { return !each.settings.goals.empty(); });
  const bool has_unplanned =
      !plan.omissions.empty() || !failed_starts_.empty() || policy_.min_age_to_book > 0;
  const bool has_left_out = jobs_in(snapshot) < waiting;
  if (has_left_out || (!snapshot.queue.empty() && (has_unplanned || has_goals)))
    due = std::min(due, plan.now + kRecheck);
  if (!notices_.empty() && has_run_times()) due = std::min(due, plan.now + kForecastLife);
  return std::max(due, plan.now + 1);
}

}  // namespace dovetail::host
