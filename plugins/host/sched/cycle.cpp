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

namespace dovetail::host {
namespace {

using std::chrono::milliseconds;

/// For what changes unannounced: usage limits and federation locks.
constexpr Seconds kRecheck = 30;
constexpr milliseconds kDeferral{100};
/// Each job that passes the gate may cut a cycle short. After so many in a row, none may.
constexpr int kMostCutShort = 2;

/// After its starts, a cycle plans on for at least so long before it looks for changes, and then
/// looks after each moment.
constexpr milliseconds kFarEndAtLeast{100};
constexpr milliseconds kFarEndMoment{20};

/// A forecast ages even while nothing happens, as running jobs outlast what was expected of them.
constexpr Seconds kForecastLife = 2 * kMinute;

/// As long as the cycle worked, so that half a core stays free. Short cycles spend much of their
/// time under the locks, and rest twice as long. But a job that comes as a cycle begins waits for
/// that, for the rest and for the next cycle, so long ones rest less.
Clock::duration rest_after(Clock::duration worked, Clock::duration starting) {
  constexpr milliseconds kLongestExtra{150};
  constexpr milliseconds kLongestWait{600};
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
  if (!policy_.enabled) forget_plans();
  due_ = 0;
}

void Cycle::forget_plans() {
  plans_ = {};
  unfinished_.reset();
}

bool Cycle::is_due() {
  if (time(nullptr) >= due_) return true;
  if ((forecaster_.collect() || time(nullptr) >= shows_again_) && !is_stopping()) show();
  const bool hinted = await_wake(unfinished_ ? Clock::duration{} : watch_.interval());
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
  learn_run_times();
  lock.begin_batch();
  if (must_wait()) return std::nullopt;
  requeue_after_grace();
  upkeep_.run_if_due(lock);
  Reading reading{.epoch = Epoch::current(),
                  .unplanned_starts = unplanned_starts(),
                  .debug_flags = slurm_conf.debug_flags,
                  .state_folder = slurm_conf.state_save_location,
                  .began = Clock::now()};
  watch_.note_snapshot();
  reading.judged = read_with_verdicts(reader_, lock);
  reading.judged.facts.config.runs_dovetail = true;
  reading.judged.facts.config.places_as_stock = !select_is_ours();
  reading.held_up_nodes = nodes_of_completing_partitions();
  reading.silent_nodes = silent_nodes();
  failed_starts_.apply(reader_, reading.judged.facts);
  reading.slept = lock.slept();
  return reading;
}

Cycle::Draft::Draft(Reading read, std::shared_ptr<const Settings> site)
    : reading(std::move(read)),
      live(std::move(reading.judged.facts), std::move(site), membership()) {}

std::unique_ptr<Cycle::Draft> Cycle::draft_from(Reading reading) {
  if (std::exchange(previous_epoch_, reading.epoch).nodes != reading.epoch.nodes) forget_plans();
  const std::shared_ptr<const Settings> site = settings();
  protections_->mark_overdue(reading.judged.facts, *site);
  auto draft = std::make_unique<Draft>(std::move(reading), site);
  LiveSnapshot& live = draft->live;
  Snapshot& snapshot = live.snapshot;
  if (!draft->reading.judged.waiting.empty() ||
      std::ranges::any_of(live.facts->verdicts, &Verdict::dependent))
    live.builder.add_jobs();
  for (const NodeIndex node : draft->reading.held_up_nodes) {
    snapshot.nodes[node].ready_at = std::max(snapshot.nodes[node].ready_at, snapshot.now + 1);
  }
  draft->due = show_graces(snapshot);
  apply_classes(snapshot);
  protections_->add_fallbacks(snapshot, *live.facts, *site, draft->reading.silent_nodes);
  draft->previous = plans_.latest();
  return draft;
}

Clock::duration Cycle::make_starts(Draft& draft) {
  const Reading& reading = draft.reading;
  policy_.reservation_depth = draft.live.settings->reservation_depth;
  Launcher launcher(draft.live, policy_, reader_, failed_starts_, reading.epoch,
                    reading.unplanned_starts);
  Planner& planner =
      draft.planner.emplace(draft.live.snapshot, policy_, draft.previous.as_previous(), &launcher);
  planner.plan_starts();
  launcher.finish();
  const Plan& plan = planner.plan();
  watch_.compare_with(draft.live.facts, !reading.judged.waiting.empty());
  forecaster_.note_starts(plan);
  protections_->note_starts(plan);
  cut_short_ = plan.complete ? 0 : cut_short_ + (launcher.was_overtaken() ? 1 : 0);
  set_gate_locked(cut_short_ >= kMostCutShort);
  if (!plan.complete || launcher.wants_another_cycle()) draft.due = 0;
  draft.worked = Clock::now() - reading.began;
  draft.slept = reading.slept + launcher.slept();
  return launcher.time_starting();
}

Clock::duration Cycle::run() {
  const Clock::duration cpu_before = thread_cpu_time();
  due_ = 0;
  await_settings();
  sync_learning();
  repair_reservations();
  std::optional<ActiveCycle> active(std::in_place);
  std::optional<Reading> reading = read();
  if (!reading) return kDeferral;

  std::unique_ptr<Draft> draft = draft_from(std::move(*reading));
  const Clock::duration starting = make_starts(*draft);
  active.reset();
  const Clock::duration planning = draft->worked - starting;
  const Plan& head = draft->planner->plan();
  due_ = draft->due;
  if (unfinished_) {
    plans_.note_head(head, true);
    unfinished_->due = 0;
  } else if (head.complete) {
    unfinished_ = std::move(draft);
  }
  const bool is_own = !draft;
  draft.reset();
  const Clock::time_point began = Clock::now();
  plan_far_end(std::max<Clock::duration>(kFarEndAtLeast, planning / 3));
  if (!unfinished_) return rest_after(thread_cpu_time() - cpu_before, starting);
  if (is_own) plans_.note_head(head, false);
  // The far end takes no locks, so it is as good as a rest.
  return starting - std::min(starting, Clock::now() - began);
}

void Cycle::plan_on() { plan_far_end(kFarEndMoment); }

void Cycle::plan_far_end(Clock::duration longest) {
  if (!unfinished_) return;
  const Clock::time_point began = Clock::now();
  bool goes_on = true;
  for (Clock::time_point moment = began; goes_on && moment - began < longest && !is_stopping();) {
    goes_on = unfinished_->planner->advance();
    note_alive(moment = Clock::now());
  }
  unfinished_->worked += Clock::now() - began;
  if (!goes_on && !is_stopping()) conclude(*std::exchange(unfinished_, nullptr));
}

/// Takes the snapshot away.
void Cycle::conclude(Draft& draft) {
  const ActiveCycle active;
  const Clock::time_point began = Clock::now();
  LiveSnapshot& live = draft.live;
  const std::vector<JobId>& waiting = draft.reading.judged.waiting;
  Plan plan = draft.planner->finish();
  const bool order_changes = protections_->note(live.snapshot, plan, *live.settings);
  const auto whole =
      std::make_shared<WholePlan>(WholePlan{std::move(live.snapshot), std::move(plan)});
  plans_.note_whole(whole);
  publish(whole, *live.facts, waiting);
  notices_ = notices_of(*whole);
  forecaster_.collect();
  forecaster_.offer(whole, live.facts);
  show();
  draft.worked += Clock::now() - began;
  report(draft);
  serve_burst_buffers();
  protections_->save(order_changes);
  due_ = order_changes ? 0 : std::min({due_, draft.due, next_due(waiting.size())});
}

void Cycle::show() {
  shows_again_ = add_times(notices_, forecaster_.forecasts(), settings()->start_times);
  show_plan(notices_);
}

void Cycle::save() {
  if (protections_) protections_->save(true);
  sync_learning(true);
}

void Cycle::report(const Draft& draft) {
  const auto& [snapshot, plan] = *plans_.latest().whole;
  const Reading& reading = draft.reading;
  const Clock::duration duration = draft.worked - draft.slept;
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
  guarded("saving the facts", [&] { dump(*draft.live.facts, reading.state_folder); });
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
  const auto& [snapshot, plan] = *plans_.latest().whole;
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
