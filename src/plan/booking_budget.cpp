#include "plan/booking_budget.hpp"

#include <algorithm>

namespace dovetail {

BookingBudget::BookingBudget(const Snapshot& snapshot)
    : snapshot_(snapshot), later_nodes_(snapshot.waiting.size()) {
  std::vector<std::size_t> arrays;
  for (std::uint32_t job = 0; job < snapshot.waiting.size(); ++job) {
    by_user_.try_emplace(user_of(job));
    if (const std::size_t copies = snapshot.waiting[job].copies; copies > 1)
      arrays.push_back(copies - 1);
  }
  // Small arrays are planned whole, and the large ones share what is left equally.
  std::ranges::sort(arrays);
  std::size_t left = kMaxLaterTasks;
  for (std::size_t position = 0; position < arrays.size(); ++position) {
    const std::size_t part = left / (arrays.size() - position);
    if (arrays[position] > part) {
      for_each_array_.bookings = std::min(for_each_array_.bookings, part + 1);
      break;
    }
    left -= arrays[position];
  }
  for_each_array_.nodes /= std::max<std::size_t>(1, arrays.size());
}

std::uint32_t BookingBudget::user_of(std::uint32_t job) const {
  return snapshot_.waiting[job].alternatives.front().lead().owner.user;
}

bool BookingBudget::allows(std::uint32_t job, std::uint32_t planned) const {
  if (planned > 0 && snapshot_.waiting[job].copies > 1) {
    return planned < for_each_array_.bookings && later_nodes_[job] < for_each_array_.nodes;
  }
  // One half is open to all. Of the other, each user has an equal part.
  constexpr Use kHalf{(kMaxBookings - kMaxLaterTasks) / 2, kMaxBookedShares / 4};
  if (of_all_.bookings < kHalf.bookings && of_all_.nodes < kHalf.nodes) return true;
  const Use& own = by_user_.at(user_of(job));
  return own.bookings * by_user_.size() < kHalf.bookings &&
         own.nodes * by_user_.size() < kHalf.nodes;
}

void BookingBudget::count(std::uint32_t job, std::uint32_t planned, std::size_t nodes) {
  if (planned > 0 && snapshot_.waiting[job].copies > 1) {
    later_nodes_[job] += nodes;
    return;
  }
  for (Use* use : {&of_all_, &by_user_[user_of(job)]}) {
    ++use->bookings;
    use->nodes += nodes;
  }
}

}  // namespace dovetail
