#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

#include "model/time.hpp"

namespace dovetail {

/// A value that changes in steps, from an origin on and for ever.
template <typename Value>
class Steps {
 public:
  struct Step {
    Seconds start;
    Value value;
  };

  Steps(Seconds origin, const Value& value) : steps_{{origin, value}} {}

  [[nodiscard]] std::size_t size() const { return steps_.size(); }
  const Step& operator[](std::size_t position) const { return steps_[position]; }
  [[nodiscard]] Seconds end_of(std::size_t position) const {
    return position + 1 < steps_.size() ? steps_[position + 1].start : kNever;
  }

  /// The position of the step that holds this time. It is most often near the one that was last
  /// asked for, and the others are not in the cache.
  [[nodiscard]] std::size_t at(Seconds time) const {
    std::size_t first = std::min(last_found_, steps_.size() - 1);
    std::size_t end = first + 1;
    for (std::size_t reach = 1; first > 0 && steps_[first].start > time; reach *= 4)
      end = std::exchange(first, first - std::min(first, reach));
    for (std::size_t reach = 1; end < steps_.size() && steps_[end].start <= time; reach *= 4)
      first = std::exchange(end, std::min(steps_.size(), end + reach));
    const Step* after = std::partition_point(steps_.data() + first + 1, steps_.data() + end,
                                             [&](const Step& step) { return step.start <= time; });
    return last_found_ = static_cast<std::size_t>(after - steps_.data()) - 1;
  }

  /// Begins to load the steps that at() will look at first. GCC drops a call that does no more.
  [[gnu::always_inline]] void prefetch() const {
    const std::size_t end = std::min(last_found_ + 3, steps_.size());
    for (std::size_t step = end - std::min<std::size_t>(end, 4); step < end; ++step)
      __builtin_prefetch(&steps_[step]);
  }

  /// Calls change(value) for all of the interval that lies after the origin.
  template <typename Change>
  void update(Interval time, Change change) {
    time.start = std::max(time.start, steps_.front().start);
    if (time.start >= time.end) return;
    const std::size_t first = split_at(time.start);
    const std::size_t last = time.end >= kNever ? steps_.size() : split_at(time.end);
    for (std::size_t position = first; position < last; ++position) change(steps_[position].value);
    // Equal neighbours merge, so the steps do not depend on the order of the changes.
    const auto end = nth(std::min(last + 1, steps_.size()));
    const auto same = [](const Step& a, const Step& b) { return a.value == b.value; };
    steps_.erase(std::unique(nth(first > 0 ? first - 1 : 0), end, same), end);
  }

  /// The first time from `from` on at which holds(value) is false, but no later than `until`.
  template <typename Predicate>
  [[nodiscard]] Seconds holds_until(Seconds from, Seconds until, Predicate holds) const {
    for (std::size_t position = at(from); position < size() && steps_[position].start < until;
         ++position) {
      if (!holds(steps_[position].value)) return std::max(from, steps_[position].start);
    }
    return until;
  }

  /// The first time from `from` on at which holds(value) stays true for the duration, or kNever.
  template <typename Predicate>
  [[nodiscard]] Seconds first_run(Seconds from, Seconds duration, Predicate holds) const {
    for (std::size_t position = at(from); position < size(); ++position) {
      if (steps_[position].start >= from + duration) break;
      if (!holds(steps_[position].value)) from = end_of(position);
    }
    return from;
  }

 private:
  auto nth(std::size_t position) { return steps_.begin() + static_cast<std::ptrdiff_t>(position); }

  std::size_t split_at(Seconds time) {
    const std::size_t position = at(time);
    if (steps_[position].start == time) return position;
    steps_.insert(nth(position + 1), {time, steps_[position].value});
    return position + 1;
  }

  std::vector<Step> steps_;
  mutable std::size_t last_found_ = 0;
};

}  // namespace dovetail
