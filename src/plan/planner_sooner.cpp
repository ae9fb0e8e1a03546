// The bookings that a job need not respect: its own fallback, and those of jobs that could preempt
// it.
#include <algorithm>

#include "plan/planner.hpp"

namespace dovetail {

Planner::Step Planner::try_sooner(Entries entries, Pass pass, Progress& progress) {
  const std::uint32_t job = snapshot_.queue[entries.first].job;
  const Component& lead = snapshot_.component_at(entries.first);
  if (const Fallback* fallback = fallbacks_.of(job, progress.served())) {
    // A view without the fallback is dear, and most jobs would gain nothing by it.
    const Seconds left = fallback->start - snapshot_.now;
    const bool overlaps = any_lead(entries, [&](std::uint32_t /*entry*/, const Component& each) {
      return each.time_limit > left;
    });
    const bool may_book = any_lead(entries, [&](std::uint32_t entry, const Component& /*lead*/) {
      return may_wait(entry, pass, progress);
    });
    if (may_book || left <= 0 || (overlaps && has_room_now(entries, left))) {
      const std::vector<std::uint32_t> own = fallbacks_.free_for(job, progress.served());
      const Calendar::Without without(finder_.calendar(), {own, own});
      return try_task(entries, pass, progress);
    }
  } else if (pass != Pass::estimates && lead.yields_to >= 0 && !preemptors_.empty()) {
    // Each alternative must yield, as the one that starts is not known yet.
    const bool differs = any_lead(entries, [&](std::uint32_t /*entry*/, const Component& each) {
      return each.yields_to != lead.yields_to;
    });
    if (!differs && has_room_now(entries, 1) && !has_room_now(entries, kNever)) {
      const Calendar::Without without(finder_.calendar(), {bookings_of_preemptors(lead), {}});
      const Step step = try_task(entries, Pass::starts, progress);
      if (step != Step::none || !plan_.complete) return step;
    }
  }
  return try_task(entries, pass, progress);
}

/// Whether the job's first component could start now, if its limit were no longer than this.
bool Planner::has_room_now(Entries entries, Seconds length) {
  return any_lead(entries, [&](std::uint32_t /*entry*/, Component job) {
    job.time_limit = std::min(job.time_limit, length);
    return finder_.find(job, {.until = snapshot_.now}).has_value();
  });
}

std::vector<std::uint32_t> Planner::bookings_of_preemptors(const Component& job) const {
  std::vector<std::uint32_t> positions;
  for (const std::int32_t kind :
       snapshot_.preemptor_sets[static_cast<std::size_t>(job.yields_to)]) {
    const auto booked = preemptors_.find(kind);
    if (booked == preemptors_.end()) continue;
    const auto middle =
        positions.insert(positions.end(), booked->second.begin(), booked->second.end());
    std::inplace_merge(positions.begin(), middle, positions.end());
  }
  return positions;
}

/// They go first in their tier. A job that is booked sooner than its fallback counts twice where
/// the two overlap, and would seem to leave them no room.
void Planner::start_due_jobs(std::size_t from) {
  for (std::size_t entry = from; entry < snapshot_.queue.size() && plan_.complete;) {
    const Entries entries = entries_at(entry);
    entry += entries.count;
    const QueueEntry& place = snapshot_.queue[entries.first];
    Progress& progress = progress_[place.job];
    while (progress.served() < place.copies && fallbacks_.is_due(place.job, progress.served()) &&
           plan_task(entries, Pass::bookings, progress) == Step::taken) {
    }
  }
}

/// A task that has no earlier slot is planned for its fallback, which is on the calendar already.
void Planner::show_fallbacks(Entries entries, Progress& progress) {
  const std::uint32_t job = snapshot_.queue[entries.first].job;
  while (const Fallback* fallback = fallbacks_.of(job, progress.served())) {
    std::uint32_t entry = entries.first;
    const std::uint32_t end = entries.first + entries.count;
    while (entry < end && snapshot_.queue[entry].alternative != fallback->alternative) ++entry;
    if (entry == end) return;
    for (std::uint32_t part = 0; part < fallback->parts.size(); ++part) {
      const Component& own = snapshot_.component_at(entry, part);
      const Seconds end_of_run =
          std::min(fallback->parts[part].end, fallback->start + own.time_limit);
      plan_.bookings.push_back({.job = own.id,
                                .entry = entry,
                                .time = {fallback->start, end_of_run},
                                .layout = fallback->parts[part].layout,
                                .wait = Wait::nodes,
                                .component = part});
    }
    ++progress.planned;
  }
}

}  // namespace dovetail
