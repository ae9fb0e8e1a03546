#pragma once

#include <cstdint>
#include <functional>
#include <random>
#include <string>

#include "unit/property.hpp"

namespace dovetail::test {

/// Turns RapidCheck's one number into many choices. Cases are small, and a failure prints its own.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : random_(seed) {}

  int roll(int least, int most) { return least + static_cast<int>(random_() % (most - least + 1)); }
  bool one_in(int many) { return roll(1, many) == 1; }
  /// The option with a number behind it, one time in `many`.
  std::string maybe(int many, const std::string& option, int least, int most, int unit = 1) {
    return one_in(many) ? option + std::to_string(roll(least, most) * unit) : "";
  }
  std::string maybe(int many, const std::string& option) { return one_in(many) ? option : ""; }

 private:
  std::mt19937_64 random_;
};

/// `trial` returns what went wrong, or nothing.
inline void check_trials(int cases, const std::function<std::string(Dice&)>& trial) {
  check_property(
      [&] {
        Dice dice(*rc::gen::noShrink(rc::gen::resize(100, rc::gen::arbitrary<std::uint64_t>())));
        const std::string fault = trial(dice);
        if (!fault.empty()) RC_FAIL(fault);
      },
      cases);
}

}  // namespace dovetail::test
