#include "plan/calendar.hpp"

#include <algorithm>

namespace dovetail {

void Calendar::promise(const Occupation& occupation) {
  for (const Share& share : occupation.layout) {
    first_promised_[share.node] = std::min(first_promised_[share.node], occupation.time.start);
  }
}

Availability& Calendar::availability(const View& view) {
  auto found = by_view_.find(view);
  if (found == by_view_.end()) found = by_view_.emplace(view, Follower{{snapshot_, view}}).first;
  Follower& follower = found->second;
  for (; follower.entries_seen < entries_.size(); ++follower.entries_seen) {
    follower.availability.occupy(entries_[follower.entries_seen]);
  }
  return follower.availability;
}

}  // namespace dovetail
