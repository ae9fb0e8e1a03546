#include "plan/recent_plans.hpp"

#include <unordered_set>
#include <utility>

namespace dovetail {
namespace {

/// The entries of the result are of several snapshots, and mean nothing.
Plan laid_over(const Plan& newer, const Plan* older) {
  Plan merged{.now = newer.now, .bookings = newer.bookings};
  if (older == nullptr) return merged;
  std::unordered_set<JobId> jobs;
  for (const Booking& booking : newer.bookings) jobs.insert(booking.job);
  for (const Booking& booking : older->bookings) {
    if (!jobs.contains(booking.job)) merged.bookings.push_back(booking);
  }
  return merged;
}

}  // namespace

Previous RecentPlans::Latest::as_previous() const {
  if (slots) return {slots.get()};
  return whole ? Previous{&whole->plan, &whole->snapshot} : Previous{};
}

void RecentPlans::note_head(const Plan& head, bool is_later) {
  latest_.slots = std::make_shared<Plan>(laid_over(head, latest_.as_previous().plan));
  if (is_later) later_ = laid_over(head, &later_);
}

void RecentPlans::note_whole(std::shared_ptr<const WholePlan> whole) {
  const Plan later = std::exchange(later_, {});
  latest_ = {std::move(whole)};
  if (!later.bookings.empty())
    latest_.slots = std::make_shared<Plan>(laid_over(later, &latest_.whole->plan));
}

}  // namespace dovetail
