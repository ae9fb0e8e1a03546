#include "plan/calendar.hpp"

#include <algorithm>
#include <utility>

namespace dovetail {

void Calendar::promise(const Occupation& occupation) {
  ++promises_;
  for (const Share& share : occupation.layout) {
    first_promised_[share.node] = std::min(first_promised_[share.node], occupation.time.start);
  }
}

Availability& Calendar::availability(const View& view) {
  default_.update();
  if (view == View{} && !disregards_) return default_;
  Availability& other = disregards_
                            ? without_.try_emplace(view, default_, view, disregarded_).first->second
                            : others_.try_emplace(view, default_, view).first->second;
  other.update();
  return other;
}

Calendar::Without::Without(Calendar& calendar, Disregarded bookings) : calendar_(calendar) {
  calendar.disregards_ = !bookings.on_nodes.empty();
  if (!calendar.disregards_ || bookings == calendar.disregarded_) return;
  calendar.without_.clear();
  calendar.disregarded_ = std::move(bookings);
}

}  // namespace dovetail
