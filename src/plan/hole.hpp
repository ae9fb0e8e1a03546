#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "model/node.hpp"
#include "model/time.hpp"

namespace dovetail {

/// A length of time in 16 bits, so that vector instructions work on many at once. Short ones are
/// exact: gaps of a few minutes abound, and a short job would meet all that are nearly long enough.
/// From there on a tick is 64 seconds, and the largest value, about 21 days, stands for all longer
/// times too.
using Ticks = std::int16_t;
inline constexpr Ticks kMostTicks = std::numeric_limits<Ticks>::max();
inline constexpr unsigned kTickBits = 6;
inline constexpr Ticks kExactTicks = 4096;
/// What is added to the long ticks that an interval touches.
inline constexpr Ticks kLongTicks = kExactTicks - (kExactTicks >> kTickBits);

/// Any interval that is this long has at least so many ticks.
constexpr Ticks ticks_in(Seconds length) {
  if (length < kExactTicks) return static_cast<Ticks>(length);
  return static_cast<Ticks>(std::min<Seconds>(kLongTicks + (length >> kTickBits) + 1, kMostTicks));
}

/// The room in a hole.
using Lengths = std::array<Ticks, 32>;
/// First, for each of some amounts of cores, memory or devices: the ticks for which it stays free.
inline constexpr std::size_t kFirstMemory = 14;
inline constexpr std::size_t kFirstDevices = 25;
/// Then for how long a job that shares no node with others may be welcome.
inline constexpr std::size_t kAlone = 29;
/// Last, what is free at the start, in the units of HoleScale.
inline constexpr std::size_t kFreeCores = 30;
inline constexpr std::size_t kFreeMemory = 31;

/// A moment at which a node gains room, and how long the room lasts.
struct Hole {
  Seconds start = 0;
  /// The node's place among those of its list, the cheapest first.
  std::uint32_t order = 0;
  NodeIndex node = 0;
  /// No less than its first length, kFreeCores and kFreeMemory. This much rules most holes out.
  Ticks longest = 0;
  std::int16_t cores = 0;
  std::int16_t memory = 0;
  Lengths* lengths = nullptr;

  void refresh() {
    longest = lengths->front();
    cores = (*lengths)[kFreeCores];
    memory = (*lengths)[kFreeMemory];
  }
};

/// What a search asks of a hole. Every hole that has room for the job passes, and a few others.
struct HoleTest {
  /// Positions in Lengths: the largest amounts of cores, memory and devices that the job reaches,
  /// and kAlone. The first amount of cores stands in for those that it does not ask for.
  std::array<std::uint8_t, 4> amounts{};
  std::int16_t cores = 0;
  std::int16_t memory = 0;
  /// The job starts no earlier than this.
  Seconds from = 0;
  Seconds duration = 0;
  /// By node: whether the job may have it. Null if it may have any.
  const std::vector<bool>* only = nullptr;

  [[nodiscard]] Ticks ticks_from(Seconds start) const {
    return ticks_in(duration + std::max<Seconds>(0, from - start));
  }
  [[nodiscard]] bool passes(const Lengths& lengths, Seconds start) const {
    const Ticks ticks = ticks_from(start);
    return lengths[amounts[0]] >= ticks && lengths[amounts[1]] >= ticks &&
           lengths[amounts[2]] >= ticks && lengths[amounts[3]] >= ticks &&
           lengths[kFreeCores] >= cores && lengths[kFreeMemory] >= memory;
  }
  /// Does not read its lengths.
  [[nodiscard]] bool may_pass(const Hole& hole) const {
    return hole.cores >= cores && hole.memory >= memory && hole.longest >= ticks_from(hole.start) &&
           (only == nullptr || (*only)[hole.node]);
  }
};

}  // namespace dovetail
