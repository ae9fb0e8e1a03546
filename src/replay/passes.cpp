#include "replay/passes.hpp"

#include <algorithm>
#include <numeric>

#include "classes/apply_classes.hpp"
#include "snapshot/preemption.hpp"

namespace dovetail::replay {
namespace {

Owner without_class(Owner owner) {
  owner.service_class = kNoClass;
  owner.excludes_other_classes = false;
  return owner;
}

}  // namespace

Passes::Passes(const Workload& workload, const Cluster& cluster, const Policy& policy, bool prunes)
    : workload_(&workload),
      cluster_(&cluster),
      policy_(policy.backfill),
      stock_(policy.stock),
      has_classes_(policy.has_classes &&
                   !(workload.idle.classes.empty() && workload.idle.soft_limits.empty())),
      preempts_(policy.order == Policy::Order::priority && workload.preempts()),
      prunes_(prunes && !has_classes_),
      shortcuts_{cluster.flat, changes_with_time(workload.idle)},
      slack_(policy.promises ? std::optional(policy.slack) : std::nullopt),
      site_(workload.facts),
      snapshot_(workload.idle),
      request_positions_(workload.idle.requests.size()) {
  policy_.estimates = false;
  if (!has_classes_) {
    snapshot_.classes.clear();
    snapshot_.soft_limits.clear();
  }
  if (policy.scheduler == Policy::Scheduler::stock) {
    for (Partition& partition : snapshot_.partitions) partition.rules = {.enabled = false};
  }
  previous_snapshot_ = snapshot_;
}

const std::vector<Start>& Passes::find_starts(const State& state) {
  starts_.clear();
  if (slack_) return find_starts_within_promises(state);
  if (state.disturbed) standing_.clear();
  if (prunes_ && !preempts_) {
    // A job that waits for a limit need not count towards the depth, so CPUs cannot tell its reach.
    select_jobs(state, snapshot_.pools.empty() ? policy_ : BackfillPolicy(), shortcuts_,
                selection_);
  } else {
    select_first(state.queue.size());
  }
  if (selection_.entries.empty()) return starts_;
  fill_running(state);
  pass_over_standing(state);
  fill_queue(state);
  Planner planner(snapshot_, policy_, previous());
  for (const Standing& booked : standing_) {
    planner.finder().calendar().book({.time = booked.time, .layout = {&booked.share, 1}});
  }
  if (prunes_) {
    plan_candidates(planner);
  } else {
    planner.plan_until(snapshot_.queue.size());
  }
  for (const Booking& booking : planner.plan().bookings) {
    if (booking.started) {
      note_start(state, booking);
    } else if (bookings_stand()) {
      standing_.push_back({booking.job - 1, booking.time, booking.layout.front()});
    }
  }
  // With one node there is no choice that a later plan could keep to.
  if (!cluster_->flat) keep(std::move(planner).plan());
  return starts_;
}

void Passes::keep(Plan plan) {
  previous_ = std::move(plan);
  std::swap(previous_snapshot_, snapshot_);
}

/// Nothing in a replay moves a fallback but preemption, a higher tier and service classes, so
/// without those they are looked at again only for a job that has none.
const std::vector<Start>& Passes::find_starts_within_promises(const State& state) {
  const bool is_promised = promises_.by_job.size() == state.queue.size();
  const auto fits = [&](const Waiting& job) { return job.cpus <= state.free_cpus; };
  const bool stands = prunes_ && cluster_->flat && is_promised;
  if (stands && std::ranges::none_of(state.queue, fits)) return starts_;
  fill_all(state);
  if (stands) {
    for (WaitingJob& job : snapshot_.waiting) job.fallbacks = promises_.by_job.at(job.id);
  } else {
    keep_promises(snapshot_, *slack_, promises_);
    for (const auto& [id, fallbacks] : promises_.by_job)
      first_promises_.try_emplace(id - 1, fallbacks.front().promised);
  }
  if (!prunes_ || preempts_ || std::ranges::any_of(state.queue, fits)) {
    Plan plan = make_plan(snapshot_, policy_, previous());
    for (const Booking& booking : plan.bookings) {
      if (booking.started) note_start(state, booking);
    }
    keep(std::move(plan));
  }
  return starts_;
}

Seconds Passes::next_fallback(const State& state) const {
  Seconds next = kNever;
  for (const auto& [id, fallbacks] : promises_.by_job) {
    if (const Seconds start = fallbacks.front().start; start > state.now)
      next = std::min(next, start);
  }
  return next;
}

Seconds Passes::end_promise(std::uint32_t job) {
  promises_.by_job.erase(job + 1);
  const auto first = first_promises_.extract(job);
  return first ? first.mapped() : kNever;
}

void Passes::note_delays(const State& state, Seconds slack) {
  fill_all(state);
  delays_.note(snapshot_, make_plan(snapshot_, policy_, previous()), slack);
}

std::optional<Forecast> Passes::forecast(const State& state, std::uint32_t position,
                                         const Learning& learning) {
  fill_all(state);
  ForecastQuery query{.only = state.queue[position].job + 1};
  for (const Waiting& each : state.queue)
    query.jobs[each.job + 1] = traits_of(workload_->log.jobs[each.job]);
  for (const Running& each : state.running)
    query.jobs[each.job + 1] = traits_of(workload_->log.jobs[each.job]);
  const auto forecasts = forecast_starts(snapshot_, learning, query);
  return forecasts.empty() ? std::nullopt : std::optional(forecasts.begin()->second);
}

void Passes::fill_all(const State& state) {
  select_first(state.queue.size());
  fill_running(state, false);
  fill_queue(state);
}

const std::vector<Start>& Passes::find_stock_starts(const State& state, bool backfill) {
  starts_.clear();
  std::size_t count = state.queue.size();
  if (!backfill && stock_.interval > 0) count = std::min(count, stock_.queue_depth);
  while (prunes_ && !preempts_ && count > 0 && state.queue[count - 1].cpus > state.free_cpus)
    --count;
  if (count == 0) return starts_;
  select_first(count);
  fill_running(state);
  fill_queue(state);
  for (const Booking& booking : backfill
                                    ? starts_by_backfill(snapshot_, stock_, !cluster_->flat)
                                    : starts_in_order(snapshot_, workload_->facts.partitions)) {
    note_start(state, booking);
  }
  return starts_;
}

/// In a flat pool where every job is booked, planning the head of the queue again gives the same
/// slots until a job leaves.
bool Passes::bookings_stand() const {
  return prunes_ && cluster_->flat && policy_.reservation_depth == 0 && !selection_.lone_booking;
}

/// Takes the jobs whose bookings still stand out of the selection.
void Passes::pass_over_standing(const State& state) {
  std::uint32_t count = 0;
  while (count < standing_.size() && count < selection_.candidates.front() &&
         standing_[count].job == state.queue[count].job) {
    ++count;
  }
  standing_.resize(count);
  selection_.entries.erase(selection_.entries.begin(), selection_.entries.begin() + count);
  for (std::uint32_t& candidate : selection_.candidates) candidate -= count;
}

/// Plans only as far as some job can still start now. Bookings never give room back, so a job that
/// does not fit before those ahead of it are booked will not fit afterwards.
void Passes::plan_candidates(Planner& planner) const {
  constexpr std::size_t kFewest = 4;
  std::size_t planned = 0;
  for (auto each = selection_.candidates.rbegin(); each != selection_.candidates.rend(); ++each) {
    const std::size_t last = *each;
    while (planned <= last &&
           (last < planned + kFewest ||
            planner.finder().find(snapshot_.component_at(last), {.until = snapshot_.now}))) {
      planned = std::min(last + 1, planned + planned / 8 + kFewest);
      planner.plan_until(planned);
    }
  }
}

void Passes::note_start(const State& state, const Booking& booking) {
  Start& start = starts_.emplace_back(
      Start{.position = selection_.entries[snapshot_.component_of(booking).tag]});
  for (const Share& share : booking.layout) {
    start.cpus += share.taken.cores * snapshot_.nodes[share.node].threads_per_core;
  }
  for (const std::uint32_t victim : booking.victims) {
    start.victims.push_back(state.running[victim].job);
  }
  if (const Component& owner = snapshot_.component_of(booking);
      owner.reclaims && !booking.victims.empty()) {
    const auto own = static_cast<std::size_t>(owner.owner.service_class);
    start.grace = snapshot_.classes[own].settings.reclaim_grace;
  }
  if (cluster_->flat || start.grace > 0) return;
  const Waiting& job = state.queue[start.position];
  Holder& holder = holders_[job.job] = {booking.layout, {}};
  if (!preempts_) return;
  holder.facts = workload_->standings[workload_->kind_of(job.job).standing];
  holder.facts.priority = job.rank.priority;
}

std::optional<Seconds> Passes::estimate(const State& state, std::uint32_t position) {
  if (slack_) {
    const auto promise = first_promises_.find(state.queue[position].job);
    return promise != first_promises_.end() ? std::optional(promise->second) : std::nullopt;
  }
  select_first(prunes_ ? position + 1 : state.queue.size());
  BackfillPolicy policy = policy_;
  policy.estimates = true;
  fill_running(state);
  fill_queue(state);
  const Plan plan = make_plan(snapshot_, policy, previous());
  const auto booking =
      std::find_if(plan.bookings.rbegin(), plan.bookings.rend(),
                   [&](const Booking& each) { return each.job == state.queue[position].job + 1; });
  if (booking == plan.bookings.rend()) return std::nullopt;
  return booking->time.start;
}

void Passes::select_first(std::size_t count) {
  selection_.entries.resize(count);
  std::iota(selection_.entries.begin(), selection_.entries.end(), 0);
  selection_.candidates = selection_.entries;
  selection_.bookable = count;
  selection_.lone_booking = false;
}

void Passes::fill_queue(const State& state) {
  snapshot_.waiting.resize(selection_.entries.size());
  snapshot_.queue.resize(selection_.entries.size());
  snapshot_.requests.clear();
  requests_listed_.clear();
  for (std::size_t entry = 0; entry < snapshot_.queue.size(); ++entry) {
    const Waiting& waiting = state.queue[selection_.entries[entry]];
    const Component& kind = workload_->kind_of(waiting.job).component;
    const std::uint32_t request = kind.request;
    std::uint32_t& position = request_positions_[request];
    if (position >= requests_listed_.size() || requests_listed_[position] != request) {
      position = static_cast<std::uint32_t>(requests_listed_.size());
      requests_listed_.push_back(request);
      snapshot_.requests.push_back(workload_->idle.requests[request]);
    }
    snapshot_.queue[entry] = {.job = static_cast<std::uint32_t>(entry)};
    WaitingJob& whole = snapshot_.waiting[entry];
    whole.fallbacks.clear();
    whole.alternatives.resize(1);
    whole.alternatives.front().components.resize(1);
    Component& job = whole.alternatives.front().components.front();
    job = kind;
    whole.id = job.id = waiting.job + 1;
    if (!has_classes_) job.owner = without_class(job.owner);
    job.rank = waiting.rank;
    job.request = position;
    job.time_limit = waiting.limit;
    job.eligible_since = waiting.rank.submit_time;
    job.tag = static_cast<std::uint32_t>(entry);
  }
  snapshot_.victim_sets.clear();
  if (preempts_) add_victims(state);
  if (has_classes_) rebuild_classes();
}

void Passes::add_victims(const State& state) {
  std::vector<Source> sources;
  for (const std::uint32_t position : selection_.entries) {
    const JobFacts& job =
        workload_->standings[workload_->kind_of(state.queue[position].job).standing];
    sources.push_back({&job, {job.partitions.front(), job.qos, ""}});
  }
  std::vector<const JobFacts*> running;
  for (const Running& job : state.running) running.push_back(&holders_.at(job.job).facts);
  add_preemption(site_, sources, running, snapshot_);
}

/// First drops what the last pass's apply_classes has added.
void Passes::rebuild_classes() {
  snapshot_.node_sets.resize(workload_->idle.node_sets.size());
  snapshot_.pools.resize(workload_->idle.pools.size());
  snapshot_.local_time = local_time_from(snapshot_.now);
  apply_classes(snapshot_);
}

void Passes::fill_running(const State& state, bool may_merge) {
  snapshot_.now = state.now;
  // No job names a reservation, so their positions may change.
  std::erase_if(snapshot_.reservations,
                [&state](const Reservation& each) { return each.windows.back().end <= state.now; });
  const bool merging = may_merge && prunes_ && cluster_->flat;
  if (merging) merge_running(state, selection_, merged_);
  const std::vector<Running>& running = merging ? merged_ : state.running;
  snapshot_.running.resize(running.size());
  for (std::size_t position = 0; position < running.size(); ++position) {
    const Running& source = running[position];
    RunningJob& job = snapshot_.running[position];
    job.id = source.job + 1;
    const Component& kind = workload_->kind_of(source.job).component;
    job.owner = has_classes_ ? kind.owner : without_class(kind.owner);
    job.claims = kind.claims;
    job.start = merging ? state.now : source.limit_ends - workload_->log.jobs[source.job].limit;
    job.end = source.limit_ends;
    job.requeueable = true;
    const auto warned = state.warned.find(source.job);
    job.leaving = warned != state.warned.end();
    if (job.leaving) job.end = std::min(job.end, warned->second);
    if (cluster_->flat) {
      job.layout.assign(1, {.tasks = source.cpus, .taken = {.cores = source.cpus}});
    } else {
      job.layout = holders_.at(source.job).layout;
    }
  }
}

}  // namespace dovetail::replay
