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

/// A length of time in units of 64 seconds, so that vector instructions work on many at once.
/// The largest value, about 24 days, stands for all longer times too.
using Ticks = std::int16_t;
inline constexpr Ticks kMostTicks = std::numeric_limits<Ticks>::max();
inline constexpr unsigned kTickBits = 6;

/// Any interval that is this long touches at least so many ticks.
constexpr Ticks ticks_in(Seconds length) {
  return static_cast<Ticks>(std::min<Seconds>((length >> kTickBits) + 1, kMostTicks));
}

/// For each of some amounts of cores, memory or GPUs, the ticks for which it stays free.
inline constexpr std::size_t kAmounts = 32;
/// Where the amounts of memory and of GPUs begin.
inline constexpr std::size_t kFirstMemory = 16;
inline constexpr std::size_t kFirstGpus = 28;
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

  [[nodiscard]] std::pair<Seconds, std::uint32_t> key() const { return {start, order}; }
  bool operator==(const Hole&) const = default;
};

/// What a search asks of a hole. Every hole that has room for the job passes, and a few others.
struct HoleTest {
  /// Positions in Lengths: the largest amounts of cores, memory and GPUs that the job reaches.
  std::array<std::uint8_t, 3> amounts{};
  std::int32_t cores = 0;
  std::int32_t memory_mb = 0;
  /// The job starts no earlier than this.
  Seconds from = 0;
  Seconds duration = 0;

  [[nodiscard]] bool lasts(const Lengths& lengths, Seconds start) const {
    const Ticks ticks = ticks_in(duration + std::max<Seconds>(0, from - start));
    return lengths[amounts[0]] >= ticks && lengths[amounts[1]] >= ticks &&
           lengths[amounts[2]] >= ticks;
  }
  [[nodiscard]] bool passes(const Hole& hole) const {
    return hole.cores >= cores && hole.memory_mb >= memory_mb && lasts(hole.lengths, hole.start);
  }
};

/// Holes by start and order, in pages and chapters that know their longest, so that a search passes
/// over many small and short holes at a time.
class HoleList {
 public:
  HoleList() = default;
  HoleList(const HoleList&) = delete;
  HoleList& operator=(const HoleList&) = delete;

  /// Valid until the list changes.
  struct Position {
    std::size_t page = 0;
    std::size_t hole = 0;
  };

  /// Adds the hole, or replaces the one with its key. Returns where it lies for the time being,
  /// which spares the next call for that key a search through memory that is seldom in the cache.
  Hole* put(const Hole& hole, Hole* last_place = nullptr);
  /// The hole must be in the list.
  void erase(const Hole& hole);

  /// Before the first hole that starts at this time or later.
  [[nodiscard]] Position seek(Seconds time) const;
  /// Moves forward past the next hole that passes. Null if none starts by `until`.
  const Hole* next(Position& position, const HoleTest& test, Seconds until);
  /// The start of the last hole before the position that passes, if it is `since` or later.
  /// Otherwise kNever.
  [[nodiscard]] Seconds previous_start(Position position, const HoleTest& test,
                                       Seconds since) const;
  /// A start before which no hole passes the test. If that is no later than `until`, there is a
  /// hole with it after `position`. The answers are remembered, so this is only for lists whose new
  /// holes all lie within old ones.
  Seconds first_start(Position& position, const HoleTest& test, Seconds until);

 private:
  static constexpr std::size_t kPageHoles = 32;

  struct Page {
    /// No less than those of its holes. A search that this misleads makes it exact again.
    Lengths longest{};
    Seconds last_start = 0;
    /// A hole keeps its place until the page is split. A free place starts never.
    Hole* places = nullptr;
    /// Positions in `places`, by key. Those past `size` are free.
    std::array<std::uint8_t, kPageHoles> order{};
    std::uint32_t size = 0;

    Hole& operator[](std::size_t rank) const { return places[order[rank]]; }
    void insert(std::size_t rank, const Hole& hole);
    void erase(std::size_t rank);
    /// Returns whether that changed anything.
    bool summarise();
  };

  /// A fixed number of pages, with the same kind of summary.
  struct Chapter {
    Lengths longest{};
    bool is_exact = true;
  };

  const Hole* next_on_page(Position& position, const HoleTest& test);
  [[nodiscard]] bool rules_out(std::size_t chapter, const HoleTest& test) const;
  void summarise(std::size_t chapter);
  void note_moved_pages(std::size_t from);
  [[nodiscard]] Position find(std::pair<Seconds, std::uint32_t> key) const;
  Page new_page();
  void split(std::size_t page);

  std::vector<Page> pages_;
  /// Those of every page that there has been.
  std::deque<std::array<Hole, kPageHoles>> places_;
  /// Beside pages_: the key of each one's first hole.
  std::vector<std::pair<Seconds, std::uint32_t>> first_keys_;
  std::vector<Chapter> chapters_;
  /// By HoleTest::amounts: one more than a position in first_starts_, or zero.
  std::vector<std::uint16_t> tests_;
  std::vector<LowerBounds> first_starts_;
};

}  // namespace dovetail
