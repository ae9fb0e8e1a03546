#include "plan/booking_log.hpp"

#include <algorithm>

namespace dovetail {

BookingLog::BookingLog(const Snapshot& snapshot) : last_stays_(snapshot.nodes.size(), -1) {
  occupations_.reserve(snapshot.running.size() + snapshot.queue.size());
  for (const RunningJob& job : snapshot.running) {
    add({{std::max(job.start, snapshot.now), std::max(job.end, snapshot.now + 1)},
         job.layout,
         job.claims,
         Tenancy::of(job.owner),
         job.reservation});
  }
  std::int32_t number = 0;
  for (const Reservation& reservation : snapshot.reservations) {
    for (std::uint32_t position = 0; position < reservation.nodes.size(); ++position) {
      reserved_.push_back({reservation.nodes[position], number, position});
    }
    ++number;
  }
  std::ranges::stable_sort(reserved_, {}, &Reserved::node);
}

void BookingLog::add(const Occupation& occupation) {
  if (const Tenant user = occupation.tenancy.user; user.exclusive != 0)
    exclusive_users_.insert(user.id);
  for (const Share& share : occupation.layout) {
    std::int32_t& last = last_stays_[share.node];
    stays_.push_back({&share, static_cast<std::uint32_t>(occupations_.size()), last});
    last = static_cast<std::int32_t>(stays_.size()) - 1;
  }
  occupations_.push_back(occupation);
}

std::span<const BookingLog::Reserved> BookingLog::reservations_on(NodeIndex node) const {
  const auto found = std::ranges::equal_range(reserved_, node, {}, &Reserved::node);
  return {found.begin(), found.end()};
}

}  // namespace dovetail
