#pragma once

#include <iterator>
#include <map>

#include "model/time.hpp"

namespace dovetail {

/// Earliest starts found for one need. Bookings only take room away, so the start found for one
/// duration is a lower bound for every later search with that duration or a longer one.
class LowerBounds {
 public:
  [[nodiscard]] Seconds at_least(Seconds duration, Seconds otherwise) const {
    const auto longer = starts_.upper_bound(duration);
    return longer == starts_.begin() ? otherwise : std::prev(longer)->second;
  }

  void note(Seconds duration, Seconds start) {
    auto next = std::next(starts_.insert_or_assign(duration, start).first);
    while (next != starts_.end() && next->second <= start) next = starts_.erase(next);
  }

 private:
  /// Both ascend.
  std::map<Seconds, Seconds> starts_;
};

}  // namespace dovetail
