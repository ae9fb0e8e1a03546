#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <limits>
#include <utility>
#include <vector>

#include "model/node.hpp"
#include "model/time.hpp"
#include "plan/lower_bounds.hpp"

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

/// For each of some amounts of cores, memory or devices, the ticks for which it stays free.
inline constexpr std::size_t kAmounts = 32;
/// Where the amounts of memory and of devices begin.
inline constexpr std::size_t kFirstMemory = 15;
inline constexpr std::size_t kFirstDevices = 27;
/// The last says for how long a job that shares no node with others may be welcome.
inline constexpr std::size_t kAlone = kAmounts - 1;
using Lengths = std::array<Ticks, kAmounts>;

/// A moment at which a node gains room, and how long the room lasts.
struct Hole {
  Seconds start = 0;
  /// The node's place among those of its list, the cheapest first.
  std::uint32_t order = 0;
  NodeIndex node = 0;
  /// What is free at the start.
  std::int32_t cores = 0;
  std::int32_t memory_mb = 0;
  Lengths lengths{};

  [[gnu::always_inline]] void prefetch() const {
    __builtin_prefetch(this);
    __builtin_prefetch(&lengths.back());
  }
  bool operator==(const Hole&) const = default;
};

/// What a search asks of a hole. Every hole that has room for the job passes, and a few others.
struct HoleTest {
  /// Positions in Lengths: the largest amounts of cores, memory and devices that the job reaches,
  /// and kAlone. The first amount of cores stands in for those that it does not ask for.
  std::array<std::uint8_t, 4> amounts{};
  std::int32_t cores = 0;
  std::int32_t memory_mb = 0;
  /// The job starts no earlier than this.
  Seconds from = 0;
  Seconds duration = 0;
  /// By node: whether the job may have it. Null if it may have any.
  const std::vector<bool>* only = nullptr;

  [[nodiscard]] Ticks ticks_from(Seconds start) const {
    return ticks_in(duration + std::max<Seconds>(0, from - start));
  }
  [[nodiscard]] bool lasts(const Lengths& lengths, Seconds start) const {
    const Ticks ticks = ticks_from(start);
    return lengths[amounts[0]] >= ticks && lengths[amounts[1]] >= ticks &&
           lengths[amounts[2]] >= ticks && lengths[amounts[3]] >= ticks;
  }
  [[nodiscard]] bool passes(const Hole& hole) const {
    return hole.cores >= cores && hole.memory_mb >= memory_mb && lasts(hole.lengths, hole.start);
  }
};

/// Holes by start and order, in pages and chapters that know their longest, so that a search passes
/// over many small and short holes at a time.
class HoleList {
 public:
  HoleList();
  HoleList(const HoleList&) = delete;
  HoleList& operator=(const HoleList&) = delete;

  /// Valid until the list changes.
  struct Position {
    std::size_t chapter = 0;
    std::size_t page = 0;
    std::size_t hole = 0;
  };

  /// No other may have its start and order. Returns where it lies until it is erased.
  Hole* add(const Hole& hole);
  /// The start and the order stay.
  void change(Hole* place, const Hole& hole);
  void erase(Hole* place);

  /// Before the first hole that starts at this time or later.
  [[nodiscard]] Position seek(Seconds time) const;
  /// Moves forward past the next hole that passes. Null if none starts by `until`.
  const Hole* next(Position& position, const HoleTest& test, Seconds until);
  /// Moves back to before the last hole that passes. Null if none starts at `since` or later.
  const Hole* previous(Position& position, const HoleTest& test, Seconds since);
  /// Before the first hole with the start of the one that follows this position.
  [[nodiscard]] Position first_with_start(Position position) const;
  /// A start before which no hole passes the test. If that is no later than `until`, there is a
  /// hole with it after `position`. The answers are remembered, so this is only for lists whose new
  /// holes all lie within old ones.
  Seconds first_start(Position& position, const HoleTest& test, Seconds until);

 private:
  using Key = std::pair<Seconds, std::uint32_t>;

  /// The holes are seldom in the cache, and this much rules most of them out.
  struct Line {
    Seconds start = 0;
    std::uint32_t order = 0;
    NodeIndex node = 0;
    /// No less than any of its lengths that a test asks for.
    Ticks longest = 0;
    Hole* hole = nullptr;

    bool passes(const HoleTest& test) {
      if (test.only != nullptr && !(*test.only)[node]) return false;
      if (longest < test.ticks_from(start)) return false;
      longest = hole->lengths.front();
      return test.passes(*hole);
    }
  };
  struct Page {
    /// No less than those of its holes. A search that this misleads makes it exact again.
    Lengths longest{};
    std::vector<Line> lines;

    /// Returns whether that changed anything.
    bool summarise();
  };
  /// Each part holds the keys from its own bound up to the next. None is ever removed.
  template <typename Part>
  struct Parts {
    std::vector<Part> parts;
    std::vector<Key> bounds;

    [[nodiscard]] std::size_t holding(Key key) const;
    /// Whether one of its holes may pass.
    [[nodiscard]] bool may_pass(std::size_t part, const HoleTest& test) const {
      return test.lasts(parts[part].longest, bounds[part + 1].first);
    }
    void insert(std::size_t position, Key bound, Part part);
  };
  struct Chapter : Parts<Page> {
    /// As that of a page.
    Lengths longest{};
    bool is_exact = true;

    void summarise();
  };

  [[nodiscard]] Position find(Key key) const;
  Hole* take_place();
  void raise_summaries(Position at, const Hole& hole);
  void split(Position at);
  static const Hole* next_on_page(Chapter& chapter, Position& position, const HoleTest& test);
  static const Hole* previous_on_page(Chapter& chapter, Position& position, const HoleTest& test);

  Parts<Chapter> chapters_;
  std::deque<Hole> places_;
  std::vector<Hole*> free_places_;
  /// By HoleTest::amounts: one more than a position in first_starts_, or zero.
  std::vector<std::uint16_t> tests_;
  std::vector<LowerBounds> first_starts_;
};

}  // namespace dovetail
