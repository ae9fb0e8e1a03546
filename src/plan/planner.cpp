#include "plan/planner.hpp"

#include <algorithm>

#include "plan/dependents.hpp"
#include "plan/heterogeneous.hpp"

namespace dovetail {
namespace {

/// Slurm has accepted the job in one of its partitions, so the model may misjudge it.
bool fits_nowhere(const Snapshot& snapshot, std::uint32_t entry, SlotFinder& finder) {
  const std::vector<Alternative>& alternatives =
      snapshot.waiting[snapshot.queue[entry].job].alternatives;
  const auto partition = [&](const Alternative& each) {
    return snapshot.requests[each.lead().request].partition;
  };
  return partition(alternatives.front()) != partition(alternatives.back()) &&
         std::ranges::all_of(alternatives, [&](const Alternative& each) {
           return finder.shapes(each.lead()).shapes.empty();
         });
}

/// Begins to load an object of several lines of the cache.
[[gnu::always_inline]] inline void prefetch(const auto& object) {
  constexpr std::size_t kLine = 64;
  const auto bytes = std::as_bytes(std::span(&object, 1));
  for (std::size_t byte = 0; byte < bytes.size(); byte += kLine) __builtin_prefetch(&bytes[byte]);
  __builtin_prefetch(&bytes.back());
}

}  // namespace

Plan make_plan(const Snapshot& snapshot, const BackfillPolicy& policy, const Previous& previous,
               Starter* starter) {
  return Planner(snapshot, policy, previous, starter).finish();
}

Planner::Planner(const Snapshot& snapshot, const BackfillPolicy& policy, const Previous& previous,
                 Starter* starter)
    : snapshot_(snapshot),
      policy_(policy),
      starter_(starter),
      finder_(snapshot, policy_),
      fallbacks_(snapshot, finder_.calendar()),
      counters_(snapshot, policy_),
      budget_(snapshot),
      kept_(snapshot, previous),
      progress_(snapshot.waiting.size()) {
  plan_.now = snapshot.now;
  plan_.bookings.reserve(snapshot.queue.size());
  for (std::size_t job = 0; job < progress_.size(); ++job)
    progress_[job].previous = kept_.slots_from(snapshot.waiting[job].id);
}

void Planner::plan_until(std::size_t entry) {
  while (next_entry_ < entry && plan_.complete) {
    if (next_entry_ >= loaded_until_) load_ahead();
    const Entries entries = entries_at(next_entry_);
    if (next_entry_ + entries.count > entry) return;
    next_entry_ += entries.count;
    // An owner takes its nodes back whatever others were promised.
    const Component& job = snapshot_.component_at(entries.first);
    if (!job.reclaims && fallbacks_.book_for(job.rank)) start_due_jobs(entries.first);
    plan_job(entries, Pass::bookings);
    const QueueEntry& place = snapshot_.queue[entries.first];
    const bool blocked = progress_[place.job].started < place.copies;
    has_blocked_job_ |= blocked;
    if (!plan_.complete) next_entry_ = entries.first;
    if (blocked && policy_.first_come_first_served) next_entry_ = snapshot_.queue.size();
  }
}

/// The jobs lie in memory in another order than in the queue. The waits for them overlap here.
void Planner::load_ahead() {
  constexpr std::size_t kEntries = 16;
  loaded_until_ = std::min(snapshot_.queue.size(), next_entry_ + kEntries);
  for (std::size_t entry = next_entry_; entry < loaded_until_; ++entry) {
    prefetch(progress_[snapshot_.queue[entry].job]);
    prefetch(snapshot_.component_at(entry));
  }
  for (std::size_t entry = next_entry_; entry < loaded_until_; ++entry)
    prefetch(snapshot_.requests[snapshot_.component_at(entry).request]);
}

bool Planner::plan_while(std::size_t entry, const std::function<bool()>& has_room) {
  constexpr std::size_t kFewest = 16;
  for (std::size_t planned = next_entry_; has_room(); plan_until(planned)) {
    if (planned >= entry) return true;
    planned = std::min(entry, planned + planned / 2 + kFewest);
  }
  return false;
}

bool Planner::advance() {
  constexpr std::size_t kEntriesInStep = 16;
  const std::size_t entries = snapshot_.queue.size();
  if (!plan_.complete) return false;
  if (next_entry_ < entries) {
    plan_until(std::min(entries, next_entry_ + entries_at(next_entry_).count + kEntriesInStep));
  } else if (!next_estimate_) {
    fallbacks_.book_all();
    for (std::size_t entry = 0; entry < entries; entry += entries_at(entry).count)
      show_fallbacks(entries_at(entry), progress_[snapshot_.queue[entry].job]);
    next_estimate_ = 0;
  } else if (*next_estimate_ < to_estimate_.size()) {
    plan_job(to_estimate_[(*next_estimate_)++], Pass::estimates);
  } else {
    return false;
  }
  return true;
}

Plan Planner::finish() {
  while (advance()) {
  }
  if (has_started_out_of_turn_) restore_order();
  if (plan_.complete && policy_.estimates) estimate_dependents(finder_, plan_);
  return std::move(plan_);
}

Planner::Entries Planner::entries_at(std::size_t entry) const {
  const std::vector<QueueEntry>& queue = snapshot_.queue;
  std::size_t end = entry + 1;
  while (end < queue.size() && queue[end].job == queue[entry].job &&
         queue[end].copies == queue[entry].copies) {
    ++end;
  }
  return {static_cast<std::uint32_t>(entry), static_cast<std::uint32_t>(end - entry)};
}

bool Planner::carry_on() {
  if (starter_ != nullptr && !starter_->carry_on()) plan_.complete = false;
  return plan_.complete;
}

void Planner::plan_job(Entries entries, Pass pass) {
  const QueueEntry& entry = snapshot_.queue[entries.first];
  Progress& progress = progress_[entry.job];
  // Under an entry further back, a job that has a slot may still find an earlier one.
  const bool revisited =
      pass == Pass::bookings && progress.planned > 0 && progress.served() >= entry.copies;
  while ((revisited ? progress.started : progress.served()) < entry.copies) {
    if (!carry_on() || plan_task(entries, pass, progress) == Step::none) return;
    if (revisited && !plan_.bookings.back().started) return;
  }
}

/// Each task counts once towards bf_max_job_user and its kin, however many alternatives it has.
Planner::Step Planner::plan_task(Entries entries, Pass pass, Progress& progress) {
  const Component& job = snapshot_.component_at(entries.first + entries.count - 1);
  const std::uint32_t task = std::min(progress.served() + 1, snapshot_.queue[entries.first].copies);
  const bool uncounted = pass == Pass::bookings && progress.counted < task;
  const Fallback* fallback = fallbacks_.of(snapshot_.queue[entries.first].job, progress.served());
  const bool is_due = fallbacks_.is_due(snapshot_.queue[entries.first].job, progress.served());
  if (uncounted && !is_due && !counters_.admits(job)) pass = Pass::starts;
  const auto is_open = [&](std::uint32_t entry, const Component& lead) {
    return !refused_.contains(entry) && (pass != Pass::starts || counters_.is_next_in_line(lead));
  };
  // A job that is refused in one partition or QOS may be welcome in another.
  Step step = Step::none;
  while (any_lead(entries, is_open) &&
         (step = try_sooner(entries, pass, progress)) == Step::refused) {
  }
  if (pass == Pass::starts && step == Step::none && progress.served() == 0 && fallback == nullptr) {
    omit(entries, Omission::Cause::policy);
  }
  // A preference that cannot be had now is no look at the job.
  if (uncounted && pass == Pass::bookings &&
      (step == Step::taken || job.protection != Protection::now_only)) {
    counters_.count_admission(job);
    progress.counted = task;
  }
  return step == Step::taken ? step : Step::none;
}

/// Starts or books the job, or one task of it.
Planner::Step Planner::try_task(Entries entries, Pass pass, Progress& progress) {
  const bool may_start = pass != Pass::estimates && !starts_are_over_ && counters_.may_start();
  Slots slots = find_slots(entries, pass, progress);
  const bool due = !slots.empty() && slots.front().booking.time.start == snapshot_.now;
  const bool placed_natively =
      due && !finder_.shapes(snapshot_.component_of(slots.front().booking)).left_to_ledger;
  if (may_start && !placed_natively && start_anywhere(entries, progress)) return Step::taken;
  if (!plan_.complete) return Step::none;
  if (due && may_start) return start(slots, progress);
  if (pass == Pass::starts) return Step::none;
  if (slots.empty()) {
    leave_without_slot(entries, pass, progress);
    return Step::none;
  }
  for (Slot& slot : slots) {
    slot.booking.guaranteed = pass == Pass::bookings;
    if (slot.booking.wait == Wait::nothing) slot.booking.wait = Wait::nodes;
    slot.booking.victims.clear();
  }
  if (pass == Pass::bookings && progress.served() < snapshot_.queue[entries.first].copies) {
    const Booking& booking = slots.front().booking;
    counters_.count_booking(snapshot_.component_of(booking), booking.wait);
  }
  record(std::move(slots), progress);
  return Step::taken;
}

void Planner::leave_without_slot(Entries entries, Pass pass, const Progress& progress) {
  const Component& last = snapshot_.component_at(entries.first + entries.count - 1);
  const Protection protection = counters_.protection(last);
  if (fallbacks_.of(snapshot_.queue[entries.first].job, progress.served()) != nullptr) {
    // Its fallback is the earliest that it can have, and counts as its booking.
    if (pass == Pass::bookings && protection == Protection::booked)
      counters_.count_booking(last, Wait::nothing);
    return;
  }
  if (pass == Pass::bookings && protection != Protection::booked) {
    if (protection == Protection::estimated && policy_.estimates) to_estimate_.push_back(entries);
  } else if (progress.served() == 0) {
    omit(entries, !budget_.allows(snapshot_.queue[entries.first].job, 0) ? Omission::Cause::policy
                  : finder_.shapes(last).shapes.empty() ? Omission::Cause::nodes_unusable
                                                        : Omission::Cause::no_slot);
  }
}

/// Whether the job may get a slot in the future under this entry.
bool Planner::may_wait(std::uint32_t entry, Pass pass, const Progress& progress) const {
  const QueueEntry& place = snapshot_.queue[entry];
  const Alternative& alternative = snapshot_.alternative_at(entry);
  const bool is_simple = place.copies == 1 && alternative.components.size() == 1;
  if (pass == Pass::starts || (progress.served() >= place.copies && !is_simple)) return false;
  return budget_.allows(place.job, progress.planned) &&
         (pass == Pass::estimates ||
          counters_.protection(alternative.lead()) == Protection::booked);
}

/// The earliest of the alternatives, with a slot for each of its components.
Planner::Slots Planner::find_slots(Entries entries, Pass pass, const Progress& progress) {
  Slots best;
  for (std::uint32_t entry = entries.first; entry < entries.first + entries.count; ++entry) {
    const bool only_now =
        counters_.protection(snapshot_.component_at(entry)) == Protection::now_only;
    if (refused_.contains(entry) || (pass == Pass::estimates && only_now)) continue;
    const Seconds until = best.empty() ? kNever : best.front().booking.time.start - 1;
    Slots slots = find_for_entry(entry, pass, progress, until);
    for (std::uint32_t component = 0; component < slots.size(); ++component) {
      slots[component].booking.entry = entry;
      slots[component].booking.component = component;
    }
    if (!slots.empty()) best = std::move(slots);
  }
  return best;
}

Planner::Slots Planner::find_for_entry(std::uint32_t entry, Pass pass, const Progress& progress,
                                       Seconds until) {
  const std::vector<Component>& components = snapshot_.alternative_at(entry).components;
  const Fallback* fallback = fallbacks_.of(snapshot_.queue[entry].job, progress.served());
  const bool is_due = fallback != nullptr && fallback->start <= snapshot_.now;
  const std::vector<Booking> kept =
      is_due ? as_previous(*fallback, snapshot_.now) : std::vector<Booking>();
  const auto previous_of = [&](std::size_t component) {
    if (component < kept.size()) return &kept[component];
    const bool known = component < progress.previous.size() &&
                       progress.previous[component].job == components[component].id;
    return known ? &progress.previous[component] : nullptr;
  };
  if (!may_wait(entry, pass, progress)) until = std::min(until, snapshot_.now);
  if (fallback != nullptr) until = std::min(until, std::max(snapshot_.now, fallback->start - 1));
  const bool has_slot = progress.planned > 0 && progress.served() >= snapshot_.queue[entry].copies;
  if (has_slot) until = std::min(until, plan_.bookings[progress.booking].time.start - 1);
  if (components.size() > 1) {
    std::vector<const Booking*> previous;
    while (previous.size() < components.size()) previous.push_back(previous_of(previous.size()));
    return find_heterogeneous(finder_, components, until, previous);
  }
  SlotQuery query{.until = until, .previous = previous_of(0)};
  if (const Booking* old = query.previous; old != nullptr && !is_due && old->time.start <= until)
    query.previous_is_earliest = kept_.is_still_earliest(*old, components.front());
  Occupation own;
  if (has_slot) {
    const Booking& known = plan_.bookings[progress.booking];
    own = occupation_of(snapshot_.component_of(known), known);
    query.not_charged = std::span(&own, 1);
  }
  Slots slots;
  if (auto slot = finder_.find(components.front(), query)) slots.push_back(std::move(*slot));
  return slots;
}

/// Whether the starter may find room for the job where the model sees none.
bool Planner::is_for_the_host(std::uint32_t entry) {
  const Component& job = snapshot_.component_at(entry);
  return snapshot_.alternative_at(entry).components.size() == 1 &&
         (job.may_oversubscribe || job.refused_until > snapshot_.now ||
          finder_.shapes(job).left_to_ledger || fits_nowhere(snapshot_, entry, finder_)) &&
         !refused_.contains(entry) && !refused_anywhere_.contains(entry);
}

/// Lets the starter look for room that the model cannot see, on nodes that are owed to nobody.
bool Planner::start_anywhere(Entries entries, Progress& progress) {
  if (starter_ == nullptr) return false;
  for (std::uint32_t entry = entries.first; entry < entries.first + entries.count; ++entry) {
    const Component& job = snapshot_.component_at(entry);
    if (!is_for_the_host(entry)) continue;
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
    if (started_unseen) outcome.kind = Outcome::Kind::outdated;
    if (ends_plan(outcome, entry)) return false;
    if (outcome.kind == Outcome::Kind::refused) refused_anywhere_.insert(entry);
    if (outcome.kind == Outcome::Kind::pending) unplaceable_[kind] = job.time_limit;
    if (outcome.kind != Outcome::Kind::started) continue;

    Slots slots(1);
    slots.front().booking = {.job = job.id,
                             .entry = entry,
                             .time = {snapshot_.now, outcome.ends.front()},
                             .layout = std::move(outcome.layouts.front()),
                             .started = true};
    record(std::move(slots), progress);
    return true;
  }
  return false;
}

bool Planner::ends_plan(const Outcome& outcome, std::uint32_t entry) {
  if (outcome.kind == Outcome::Kind::enough) burst_ = entry;
  const bool ends =
      outcome.kind == Outcome::Kind::enough || outcome.kind == Outcome::Kind::outdated;
  if (ends) plan_.complete = false;
  return ends;
}

Planner::Step Planner::start(Slots& slots, Progress& progress) {
  Outcome outcome{Outcome::Kind::started};
  if (starter_ != nullptr) {
    std::vector<Proposal> proposals;
    for (const Slot& slot : slots) {
      proposals.push_back(finder_.proposal_for(snapshot_.component_of(slot.booking), slot));
      proposals.back().component = slot.booking.component;
      proposals.back().overtakes = has_blocked_job_;
    }
    outcome = starter_->start(proposals);
  }
  if (ends_plan(outcome, slots.front().booking.entry)) return Step::none;
  if (outcome.kind == Outcome::Kind::refused) {
    refused_.insert(slots.front().booking.entry);
    omit({slots.front().booking.entry, 1}, Omission::Cause::refused);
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
    finder_.victims().note(booking.victims);
  }
  record(std::move(slots), progress);
  return Step::taken;
}

void Planner::record(Slots slots, Progress& progress) {
  const std::size_t first = plan_.bookings.size();
  std::size_t nodes = 0;
  for (Slot& slot : slots) {
    if (policy_.real_end) slot.booking.time.end = policy_.real_end(slot.booking);
    const Booking& kept = plan_.bookings.emplace_back(std::move(slot.booking));
    const Component& job = snapshot_.component_of(kept);
    const Occupation occupation = occupation_of(job, kept);
    const std::uint32_t position = finder_.calendar().book(occupation);
    if (job.preemptor >= 0 && !kept.started) preemptors_[job.preemptor].push_back(position);
    kept_.note(kept);
    nodes += kept.layout.size();
    if (kept.started) {
      counters_.count_start();
    } else {
      finder_.calendar().promise(occupation);
    }
  }
  Booking& lead = plan_.bookings[first];
  if (lead.started) {
    lead.fallback = fallbacks_.note_start(snapshot_.queue[lead.entry].job, progress.served());
    ++progress.started;
  } else {
    budget_.count(snapshot_.queue[lead.entry].job, progress.planned++, nodes);
    progress.booking = first;
  }
  // An array's tasks stand side by side in a plan.
  if (progress.previous.size() > 1 && progress.previous[1].job == lead.job) {
    progress.previous = progress.previous.subspan(1);
  }
}

void Planner::omit(Entries entries, Omission::Cause cause) {
  for (std::uint32_t entry = entries.first; entry < entries.first + entries.count; ++entry) {
    const std::vector<Component>& components = snapshot_.alternative_at(entry).components;
    for (std::uint32_t component = 0; component < components.size(); ++component) {
      plan_.omissions.push_back({components[component].id, entry, cause, component});
    }
  }
}

}  // namespace dovetail
