#include "plan/planner.hpp"

#include <algorithm>

#include "plan/heterogeneous.hpp"

namespace dovetail {

Plan make_plan(const Snapshot& snapshot, const BackfillPolicy& policy, const Plan* previous,
               Starter* starter) {
  return Planner(snapshot, policy, previous, starter).finish();
}

Planner::Planner(const Snapshot& snapshot, const BackfillPolicy& policy, const Plan* previous,
                 Starter* starter)
    : snapshot_(snapshot),
      policy_(policy),
      previous_(previous),
      starter_(starter),
      finder_(snapshot, policy_),
      counters_(snapshot, policy_) {
  plan_.now = snapshot.now;
  plan_.bookings.reserve(snapshot.queue.size());
  progress_.reserve(snapshot.queue.size());
  if (previous == nullptr) return;
  for (const Booking& booking : previous->bookings) {
    if (!booking.started) progress_.try_emplace(booking.job, Progress{.previous = &booking});
  }
}

void Planner::plan_until(std::size_t entry) {
  while (next_entry_ < entry && plan_.complete) {
    const Entries entries = entries_at(next_entry_);
    if (next_entry_ + entries.count > entry) return;
    next_entry_ += entries.count;
    const std::size_t bookings = plan_.bookings.size();
    plan_job(entries, Pass::bookings);
    const bool blocked = plan_.bookings.size() == bookings || !plan_.bookings.back().started;
    has_blocked_job_ |= blocked;
    if (blocked && policy_.first_come_first_served) next_entry_ = snapshot_.queue.size();
  }
}

Plan Planner::finish() {
  plan_until(snapshot_.queue.size());
  for (const Entries entries : to_estimate_) {
    if (plan_.complete) plan_job(entries, Pass::estimates);
  }
  return std::move(plan_);
}

Planner::Entries Planner::entries_at(std::size_t entry) const {
  const std::vector<Component>& queue = snapshot_.queue;
  const Component& job = queue[entry];
  std::size_t end = entry + 1;
  while (end < queue.size() &&
         (job.group != 0 ? queue[end].group == job.group && queue[end].id != job.id
                         : queue[end].id == job.id && queue[end].copies == job.copies)) {
    ++end;
  }
  return {static_cast<std::uint32_t>(entry), static_cast<std::uint32_t>(end - entry)};
}

void Planner::plan_job(Entries entries, Pass pass) {
  const Component& job = snapshot_.queue[entries.first];
  Progress& progress = progress_[job.id];
  // Under an entry further back, a job that has a slot may still find an earlier one.
  const bool revisited = pass == Pass::bookings && progress.planned > 0 &&
                         progress.started + progress.planned >= job.copies;
  while (progress.started + (revisited ? 0 : progress.planned) < job.copies) {
    if (starter_ != nullptr && !starter_->carry_on()) plan_.complete = false;
    if (!plan_.complete) return;
    if (pass == Pass::bookings && !counters_.admit(job)) pass = Pass::starts;
    const bool tried = pass != Pass::starts || is_next_in_line(entries);
    Step step = tried ? plan_copy(entries, pass, progress) : Step::none;
    // A job that is refused in one partition or QOS may be welcome in another.
    while (step == Step::refused) {
      if (is_refused(entries)) return;
      step = plan_copy(entries, pass, progress);
    }
    if (step == Step::none) {
      if (pass == Pass::starts && progress.started + progress.planned == 0)
        omit(entries, Omission::Cause::policy);
      return;
    }
    if (revisited && !plan_.bookings.back().started) return;
  }
}

bool Planner::is_next_in_line(Entries entries) const {
  const auto jobs = std::span(snapshot_.queue).subspan(entries.first, entries.count);
  return std::any_of(jobs.begin(), jobs.end(),
                     [&](const Component& job) { return counters_.is_next_in_line(job); });
}

bool Planner::is_refused(Entries entries) const {
  for (std::uint32_t entry = entries.first; entry < entries.first + entries.count; ++entry) {
    if (!refused_.contains(entry)) return false;
  }
  return true;
}

/// Starts or books the job, or one task of it.
Planner::Step Planner::plan_copy(Entries entries, Pass pass, Progress& progress) {
  const Component& job = snapshot_.queue[entries.first];
  const bool may_start = pass != Pass::estimates && counters_.may_start();
  Slots slots = find_slots(entries, pass, progress);
  const bool due = !slots.empty() && slots.front().booking.time.start == snapshot_.now;
  const bool placed_natively = due && !finder_.shapes(job).left_to_ledger;
  if (may_start && !placed_natively && start_anywhere(entries, progress)) return Step::taken;
  if (!plan_.complete) return Step::none;
  if (due && may_start) return start(slots, progress);
  if (pass == Pass::starts) return Step::none;

  if (slots.empty()) {
    const Component& last = snapshot_.queue[entries.first + entries.count - 1];
    const Protection protection = counters_.protection(last);
    if (pass == Pass::bookings && protection != Protection::booked) {
      if (protection == Protection::estimated && policy_.estimates) to_estimate_.push_back(entries);
    } else if (progress.started + progress.planned == 0) {
      const bool has_shapes = !finder_.shapes(last).shapes.empty();
      omit(entries, is_full()    ? Omission::Cause::policy
                    : has_shapes ? Omission::Cause::no_slot
                                 : Omission::Cause::nodes_unusable);
    }
    return Step::none;
  }
  for (Slot& slot : slots) {
    slot.booking.guaranteed = pass == Pass::bookings;
    if (slot.booking.wait == Wait::nothing) slot.booking.wait = Wait::nodes;
    slot.booking.victims.clear();
    if (pass == Pass::bookings && &slot == &slots.front())
      counters_.count_booking(snapshot_.queue[slot.booking.entry], slot.booking.wait);
    record(std::move(slot.booking), progress);
  }
  return Step::taken;
}

/// Whether the job may get a slot in the future.
bool Planner::books(Pass pass, const Component& job) const {
  if (is_full() || pass == Pass::starts) return false;
  return pass == Pass::estimates || counters_.protection(job) == Protection::booked;
}

Planner::Slots Planner::find_slots(Entries entries, Pass pass, const Progress& progress) {
  const Component& job = snapshot_.queue[entries.first];
  Slots slots;
  if (job.group != 0) {
    const bool may_wait = progress.planned == 0 && books(pass, job);
    const auto components = std::span(snapshot_.queue).subspan(entries.first, entries.count);
    std::vector<const Booking*> previous;
    for (const Component& component : components)
      previous.push_back(progress_[component.id].previous);
    slots = find_heterogeneous(finder_, components, may_wait ? kNever : snapshot_.now, previous);
    for (std::uint32_t i = 0; i < slots.size(); ++i) slots[i].booking.entry = entries.first + i;
    return slots;
  }
  for (std::uint32_t entry = entries.first; entry < entries.first + entries.count; ++entry) {
    const Seconds before = slots.empty() ? kNever + 1 : slots.front().booking.time.start;
    if (std::optional<Slot> slot = find_for_entry(entry, pass, progress, before)) {
      slots.clear();
      slots.push_back(std::move(*slot));
    }
  }
  return slots;
}

std::optional<Slot> Planner::find_for_entry(std::uint32_t entry, Pass pass,
                                            const Progress& progress, Seconds before) {
  const Component& job = snapshot_.queue[entry];
  if (refused_.contains(entry) ||
      (pass == Pass::estimates && counters_.protection(job) == Protection::now_only)) {
    return std::nullopt;
  }
  SlotQuery query{.until = before - 1, .previous = progress.previous};
  const bool has_all_slots = progress.started + progress.planned >= job.copies;
  const bool may_wait = books(pass, job) && progress.planned < kMaxPlannedArrayTasks &&
                        (job.copies == 1 || !has_all_slots);
  if (!may_wait) query.until = std::min(query.until, snapshot_.now);

  Occupation own;
  if (has_all_slots && progress.planned > 0) {
    const Booking& known = plan_.bookings[progress.booking];
    own = occupation_of(snapshot_.queue[known.entry], known);
    query.until = std::min(query.until, known.time.start - 1);
    query.not_charged = std::span(&own, 1);
  }
  std::optional<Slot> slot = finder_.find(job, query);
  if (slot) slot->booking.entry = entry;
  return slot;
}

/// Lets the starter look for room that the model cannot see, on nodes that are owed to nobody.
bool Planner::start_anywhere(Entries entries, Progress& progress) {
  if (starter_ == nullptr) return false;
  for (std::uint32_t entry = entries.first; entry < entries.first + entries.count; ++entry) {
    const Component& job = snapshot_.queue[entry];
    if (job.group != 0 || (!job.may_oversubscribe && !finder_.shapes(job).left_to_ledger)) continue;
    if (refused_.contains(entry) || refused_anywhere_.contains(entry)) continue;
    const std::tuple kind(job.request, job.reservation, job.owner);
    const auto failed = unplaceable_.find(kind);
    if (failed != unplaceable_.end() && failed->second <= job.time_limit) continue;
    if (!finder_.may_start_now(job)) continue;

    Proposal proposal;
    proposal.entry = entry;
    proposal.overtakes = has_blocked_job_;
    proposal.time_limit = job.time_limit;
    proposal.nodes = finder_.unpromised_nodes(job);
    Outcome outcome{Outcome::Kind::pending};
    if (!proposal.nodes.empty()) outcome = starter_->start(std::span(&proposal, 1));
    const bool started_unseen =
        outcome.kind == Outcome::Kind::started && (outcome.layouts.empty() || outcome.ends.empty());
    if (outcome.kind == Outcome::Kind::outdated || started_unseen) {
      plan_.complete = false;
      return false;
    }
    if (outcome.kind == Outcome::Kind::refused) refused_anywhere_.insert(entry);
    if (outcome.kind == Outcome::Kind::pending) unplaceable_[kind] = job.time_limit;
    if (outcome.kind != Outcome::Kind::started) continue;
    Booking booking;
    booking.job = job.id;
    booking.entry = entry;
    booking.time = {snapshot_.now, outcome.ends.front()};
    booking.layout = std::move(outcome.layouts.front());
    booking.started = true;
    record(std::move(booking), progress);
    return true;
  }
  return false;
}

Planner::Step Planner::start(Slots& slots, Progress& progress) {
  Outcome outcome{Outcome::Kind::started};
  if (starter_ != nullptr) {
    std::vector<Proposal> proposals;
    for (const Slot& slot : slots) {
      proposals.push_back(finder_.proposal_for(snapshot_.queue[slot.booking.entry], slot));
      proposals.back().overtakes = has_blocked_job_;
    }
    outcome = starter_->start(proposals);
  }
  if (outcome.kind == Outcome::Kind::outdated) {
    plan_.complete = false;
    return Step::none;
  }
  if (outcome.kind == Outcome::Kind::refused) {
    for (const Slot& slot : slots) refused_.insert(slot.booking.entry);
    omit({slots.front().booking.entry, static_cast<std::uint32_t>(slots.size())},
         Omission::Cause::refused);
    return Step::refused;
  }
  for (std::size_t i = 0; i < slots.size(); ++i) {
    Booking& booking = slots[i].booking;
    booking.started = outcome.kind == Outcome::Kind::started;
    if (!booking.started) booking.wait = Wait::nodes;
    if (i < outcome.layouts.size() && i < outcome.ends.size()) {
      booking.layout = std::move(outcome.layouts[i]);
      booking.time.end = outcome.ends[i];
    }
    finder_.note_victims(booking.victims);
    record(std::move(booking), progress);
  }
  return Step::taken;
}

void Planner::record(Booking booking, Progress& progress) {
  const Booking& kept = plan_.bookings.emplace_back(std::move(booking));
  const Component& job = snapshot_.queue[kept.entry];
  const Occupation occupation = occupation_of(job, kept);
  finder_.calendar().book(occupation);
  shares_ += kept.layout.size();
  if (kept.started) {
    ++progress.started;
    counters_.count_start();
  } else {
    ++progress.planned;
    progress.booking = plan_.bookings.size() - 1;
    finder_.calendar().promise(occupation);
  }
  // An array's tasks stand side by side in a plan.
  if (progress.previous != nullptr && progress.previous != &previous_->bookings.back() &&
      std::next(progress.previous)->job == job.id) {
    ++progress.previous;
  }
}

void Planner::omit(Entries entries, Omission::Cause cause) {
  for (std::uint32_t entry = entries.first; entry < entries.first + entries.count; ++entry) {
    plan_.omissions.push_back({snapshot_.queue[entry].id, entry, cause});
  }
}

}  // namespace dovetail
