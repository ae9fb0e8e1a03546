// A HoleList against a plain map of the same holes.
#include "plan/hole_list.hpp"

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "unit/dice.hpp"

using namespace dovetail;
using namespace dovetail::test;

namespace {

using Keys = std::vector<HoleList::Key>;

constexpr int kLastStart = 600;

/// From a second to beyond the longest that ticks tell apart.
Seconds random_length(Dice& dice) { return dice.roll(1, 1 << dice.roll(1, 22)); }

Lengths random_lengths(Dice& dice) {
  Lengths lengths{};
  Seconds length = random_length(dice);
  for (Ticks& ticks : lengths) {
    ticks = ticks_in(length);
    if (dice.one_in(8)) length /= 2;
  }
  lengths[kFreeCores] = static_cast<Ticks>(dice.roll(1, 8));
  lengths[kFreeMemory] = static_cast<Ticks>(dice.roll(0, 8));
  return lengths;
}

HoleTest random_test(Dice& dice) {
  const auto one_of = [&](int first, int end) {
    return static_cast<std::uint8_t>(dice.one_in(2) ? 0 : dice.roll(first, end - 1));
  };
  return {.amounts = {one_of(0, 2), one_of(kFirstMemory, kFirstMemory + 2),
                      one_of(kFirstDevices, kFirstDevices + 1), one_of(kAlone, kAlone + 1)},
          .cores = static_cast<std::int16_t>(dice.roll(0, 8)),
          .memory = static_cast<std::int16_t>(dice.roll(0, 8)),
          .from = dice.roll(0, kLastStart),
          .duration = random_length(dice)};
}

class BothLists {
 public:
  explicit BothLists(Dice& dice) : dice_(dice) {
    for (int tries = 0; tries < 3000; ++tries) {
      const HoleList::Key key(dice.roll(1, kLastStart), dice.roll(0, 50));
      const Lengths lengths = random_lengths(dice);
      if (!plain_.contains(key)) plain_[key] = {lengths, list_.add(key, key.second, lengths)};
    }
  }

  [[nodiscard]] bool empty() const { return plain_.empty(); }

  /// As a booking does.
  void shrink_or_erase_one() {
    auto chosen = plain_.lower_bound({dice_.roll(0, kLastStart), 0});
    if (chosen == plain_.end()) --chosen;
    const HoleList::Key key = chosen->first;
    if (dice_.one_in(3)) {
      for (Ticks& ticks : chosen->second.lengths) ticks /= 2;
      list_.change(key, chosen->second.place, chosen->second.lengths);
    } else {
      list_.erase(key);
      plain_.erase(chosen);
    }
  }

  std::string fault_in_a_search() {
    const HoleTest test = random_test(dice_);
    Keys expected;
    for (const auto& [key, hole] : plain_) {
      if (test.passes(hole.lengths, key.first)) expected.push_back(key);
    }
    if (forward(test) != expected) return "going forward";
    return backward(test) != expected ? "going back" : "";
  }

 private:
  struct Plain {
    Lengths lengths;
    Lengths* place;
  };

  Keys forward(const HoleTest& test) {
    Keys found;
    HoleList::Position position;
    if (list_.first_start(position, test, kLastStart) > kLastStart) return found;
    while (const Hole* hole = list_.next(position, test, kNever))
      found.emplace_back(hole->start, hole->node);
    return found;
  }

  Keys backward(const HoleTest& test) {
    Keys found;
    HoleList::Position position = list_.seek(kLastStart + 1);
    while (const Hole* hole = list_.previous(position, test, 0))
      found.emplace_back(hole->start, hole->node);
    std::ranges::reverse(found);
    return found;
  }

  Dice& dice_;
  HoleList list_;
  std::map<HoleList::Key, Plain> plain_;
};

}  // namespace

TEST(a_list_gives_the_holes_that_pass_while_bookings_use_it_up) {
  check_trials(10, [](Dice& dice) {
    std::string fault;
    for (BothLists lists(dice); !lists.empty() && fault.empty(); lists.shrink_or_erase_one()) {
      if (dice.one_in(10)) fault = lists.fault_in_a_search();
    }
    return fault;
  });
}
