#include "plan/fallbacks.hpp"

#include <algorithm>
#include <numeric>

namespace dovetail {

Occupation occupation_of(const WaitingJob& job, const Fallback& fallback, std::size_t part) {
  const Component& component = job.alternatives[fallback.alternative].components[part];
  return {{fallback.start, fallback.parts[part].end},
          fallback.parts[part].layout,
          component.claims,
          Tenancy::of(component.owner),
          component.reservation};
}

std::vector<Booking> as_previous(const Fallback& fallback, Seconds start) {
  std::vector<Booking> bookings;
  for (const Fallback::Part& part : fallback.parts)
    bookings.push_back({.time = {start, start}, .layout = part.layout, .could_start = 0});
  return bookings;
}

FallbackBookings::FallbackBookings(const Snapshot& snapshot, Calendar& calendar)
    : snapshot_(snapshot), calendar_(calendar) {
  for (std::uint32_t job = 0; job < snapshot.waiting.size(); ++job) {
    if (!snapshot.waiting[job].fallbacks.empty()) left_.push_back(job);
  }
  if (left_.empty()) return;
  booked_.resize(snapshot.waiting.size());
  for (const std::uint32_t job : left_) {
    std::vector<std::uint32_t>& held = booked_[job].held;
    held.resize(snapshot.waiting[job].fallbacks.size());
    std::iota(held.begin(), held.end(), 0);
  }
  std::ranges::stable_sort(left_, [&](std::uint32_t a, std::uint32_t b) {
    return stands_above(rank_of(b), rank_of(a));
  });
}

const Rank& FallbackBookings::rank_of(std::uint32_t job) const {
  const WaitingJob& waiting = snapshot_.waiting[job];
  return waiting.alternatives[waiting.fallbacks.front().alternative].lead().rank;
}

bool FallbackBookings::book_for(const Rank& rank) {
  bool any_is_due = false;
  while (!left_.empty() && !stands_above(rank, rank_of(left_.back()))) {
    const std::uint32_t job = left_.back();
    book_next();
    any_is_due |= is_due(job, booked_[job].task);
  }
  return any_is_due;
}

void FallbackBookings::book_all() {
  while (!left_.empty()) book_next();
}

void FallbackBookings::book_next() {
  const WaitingJob& job = snapshot_.waiting[left_.back()];
  Booked& booked = booked_[left_.back()];
  left_.pop_back();
  booked.task = static_cast<std::uint32_t>(job.fallbacks.size() - booked.held.size());
  for (std::size_t task = booked.task; task < job.fallbacks.size(); ++task) {
    for (std::size_t part = 0; part < job.fallbacks[task].parts.size(); ++part) {
      const Occupation occupation = occupation_of(job, job.fallbacks[task], part);
      const std::uint32_t position = calendar_.book(occupation);
      calendar_.promise(occupation);
      if (!booked.is_booked) booked.position = position;
      booked.is_booked = true;
    }
  }
}

std::uint32_t FallbackBookings::note_start(std::uint32_t job, std::uint32_t task) {
  if (booked_.empty() || booked_[job].held.empty()) return 0;
  std::vector<std::uint32_t>& held = booked_[job].held;
  auto own = std::ranges::find(held, task);
  if (own == held.end() || !booked_[job].is_booked) own = held.begin();
  add_positions(job, *own, given_up_);
  const auto position = static_cast<std::uint32_t>(own - held.begin());
  held.erase(own);
  return position;
}

const Fallback* FallbackBookings::of(std::uint32_t job, std::uint32_t task) const {
  const std::vector<Fallback>& fallbacks = snapshot_.waiting[job].fallbacks;
  return task < fallbacks.size() ? &fallbacks[task] : nullptr;
}

bool FallbackBookings::is_due(std::uint32_t job, std::uint32_t task) const {
  const Fallback* fallback = of(job, task);
  return fallback != nullptr && booked_[job].is_booked && fallback->start <= snapshot_.now;
}

std::vector<std::uint32_t> FallbackBookings::free_for(std::uint32_t job, std::uint32_t task) const {
  std::vector<std::uint32_t> positions = given_up_;
  add_positions(job, task, positions);
  return positions;
}

void FallbackBookings::add_positions(std::uint32_t job, std::uint32_t task,
                                     std::vector<std::uint32_t>& to) const {
  const Fallback* fallback = of(job, task);
  if (fallback == nullptr || !booked_[job].is_booked) return;
  const auto parts = static_cast<std::uint32_t>(fallback->parts.size());
  const std::uint32_t first = booked_[job].position + (task - booked_[job].task) * parts;
  for (std::uint32_t position = first; position < first + parts; ++position) {
    const auto place = std::ranges::lower_bound(to, position);
    if (place == to.end() || *place != position) to.insert(place, position);
  }
}

}  // namespace dovetail
