#include "plan/delays.hpp"

#include <algorithm>
#include <utility>

namespace dovetail {
namespace {

/// A job's earliest booking.
struct FirstBooking {
  const Booking* booking = nullptr;
  std::uint32_t started = 0;
  /// A job that came after it has just started, or is booked ahead of it.
  bool overtaken = false;
};

std::map<JobId, FirstBooking> first_bookings(const Snapshot& snapshot, const Plan& plan,
                                             Seconds since) {
  JobId newest = 0;
  for (const RunningJob& job : snapshot.running) {
    if (job.start >= since) newest = std::max(newest, job.id);
  }
  std::map<JobId, FirstBooking> first;
  for (const Booking& booking : plan.bookings) {
    if (!booking.guaranteed || booking.component > 0) continue;
    FirstBooking& own = first[booking.job];
    if (booking.started) {
      ++own.started;
    } else if (own.booking == nullptr || booking.time.start < own.booking->time.start) {
      own.booking = &booking;
      own.overtaken = newest > booking.job;
    }
    newest = std::max(newest, booking.job);
  }
  return first;
}

}  // namespace

void Delays::note(const Snapshot& snapshot, const Plan& plan, Seconds slack) {
  const std::map<JobId, FirstBooking> first =
      first_bookings(snapshot, plan, std::exchange(noted_at, plan.now));
  std::map<JobId, OfJob> before = std::exchange(by_job, {});
  for (const auto& [id, own] : first) {
    const WaitingJob* job = own.booking != nullptr
                                ? &snapshot.waiting[snapshot.queue[own.booking->entry].job]
                                : nullptr;
    if (job == nullptr || own.started >= job->copies) continue;
    const Component& component = snapshot.component_of(*own.booking);
    OfJob delay{.booked_for = own.booking->time.start,
                .copies = job->copies - own.started,
                .user = component.owner.user,
                .partition = snapshot.requests[component.request].partition};
    if (const auto old = before.find(id);
        old != before.end() && old->second.copies == delay.copies) {
      const Seconds moved = delay.booked_for - old->second.booked_for;
      const bool counts = moved < 0 || own.overtaken;
      delay.pushed_back = std::max<Seconds>(0, old->second.pushed_back + (counts ? moved : 0));
      delay.has_waited = old->second.has_waited || delay.pushed_back >= std::max<Seconds>(1, slack);
      before.erase(old);
    }
    by_job.emplace_hint(by_job.end(), id, delay);
  }

  // A job may be without a slot for a while, as when its nodes do not respond yet.
  for (const WaitingJob& job : snapshot.waiting) {
    const auto old = before.find(job.id);
    if (old != before.end() && !first.contains(job.id)) by_job.insert(before.extract(old));
  }

  // Once a user has had a turn, their other jobs count anew. Or a backlog would have every turn.
  std::set<std::pair<std::uint32_t, std::uint32_t>> served;
  for (const JobId id : std::exchange(overdue, {})) {
    if (const auto left = before.find(id); left != before.end())
      served.emplace(left->second.user, left->second.partition);
    // It must go first in the very plan in which it has a slot again.
    if (by_job.contains(id) && !first.contains(id)) overdue.insert(id);
  }
  std::map<std::uint32_t, std::pair<const Rank*, JobId>> highest;
  for (auto& [id, delay] : by_job) {
    if (served.contains({delay.user, delay.partition})) {
      delay.pushed_back = 0;
      delay.has_waited = false;
    }
    if (!delay.has_waited || !first.contains(id)) continue;
    const Rank& rank = snapshot.component_of(*first.at(id).booking).rank;
    auto& [best, job] = highest.try_emplace(delay.partition, &rank, id).first->second;
    if (!ahead_of(rank, *best)) continue;
    best = &rank;
    job = id;
  }
  for (const auto& [partition, job] : highest) overdue.insert(job.second);
}

}  // namespace dovetail
