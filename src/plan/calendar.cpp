#include "plan/calendar.hpp"

#include <algorithm>

namespace dovetail {

void Calendar::promise(const Occupation& occupation) {
  for (const Share& share : occupation.layout) {
    first_promised_[share.node] = std::min(first_promised_[share.node], occupation.time.start);
  }
}

Availability& Calendar::availability(const View& view) {
  default_.update();
  if (view == View{}) return default_;
  Availability& other = others_.try_emplace(view, default_, view).first->second;
  other.update();
  return other;
}

}  // namespace dovetail
