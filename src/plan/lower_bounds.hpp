#pragma once

#include <algorithm>
#include <iterator>
#include <vector>

#include "model/time.hpp"

namespace dovetail {

/// Earliest starts found for one need. Bookings only take room away, so the start found for one
/// duration is a lower bound for every later search with that duration or a longer one.
class LowerBounds {
 public:
  [[nodiscard]] Seconds at_least(Seconds duration, Seconds otherwise) const {
    const auto longer = std::ranges::upper_bound(bounds_, duration, {}, &Bound::duration);
    return longer == bounds_.begin() ? otherwise : std::prev(longer)->start;
  }

  /// The start is no earlier than what at_least() gives.
  void note(Seconds duration, Seconds start) {
    const auto first = std::ranges::lower_bound(bounds_, duration, {}, &Bound::duration);
    if (first != bounds_.begin() && std::prev(first)->start >= start) return;
    const auto later =
        std::find_if(first, bounds_.end(), [&](const Bound& each) { return each.start > start; });
    bounds_.insert(bounds_.erase(first, later), {duration, start});
  }

 private:
  struct Bound {
    Seconds duration;
    Seconds start;
  };

  /// Both ascend.
  std::vector<Bound> bounds_;
};

}  // namespace dovetail
