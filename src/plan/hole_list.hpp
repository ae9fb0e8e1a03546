#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <utility>
#include <vector>

#include "model/time.hpp"
#include "plan/hole.hpp"

namespace dovetail {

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

  /// A hole's start and order.
  using Key = std::pair<Seconds, std::uint32_t>;

  /// No other may have its key. Returns where its lengths lie until it is erased.
  Lengths* add(Key key, NodeIndex node, const Lengths& lengths);
  void change(Key key, Lengths* place, const Lengths& lengths);
  void erase(Key key);

  /// Before the first hole that starts at this time or later.
  [[nodiscard]] Position seek(Seconds time) const;
  /// Moves forward past the next hole that passes. Null if none starts by `until`.
  const Hole* next(Position& position, const HoleTest& test, Seconds until);
  /// Moves back to before the last hole that passes. Null if none starts at `since` or later.
  const Hole* previous(Position& position, const HoleTest& test, Seconds since);
  /// Before the first hole with the start of the one that follows this position.
  [[nodiscard]] Position first_with_start(Position position) const;
  /// A start before which no hole passes the test. If that is no later than `until`, all that pass
  /// lie after `position`. The answers are remembered, so this is only for lists whose new
  /// holes all lie within old ones.
  Seconds first_start(Position& position, const HoleTest& test, Seconds until);

 private:
  /// Rounded down to the first three bits of its minutes, so that many jobs share it.
  struct RoundedDuration {
    static constexpr std::size_t kCount = 56;

    explicit RoundedDuration(Seconds duration);

    Seconds seconds;
    /// Below kCount, and ascending with the seconds.
    std::size_t number;
  };
  /// A large index is seldom in the cache, and this takes one line of it.
  struct alignas(sizeof(Lengths)) Place {
    Lengths lengths;
  };
  struct Page {
    /// No less than those of its holes. A search that this misleads makes it exact again.
    Lengths longest{};
    std::vector<Hole> holes;

    /// Returns whether that changed anything.
    bool summarise();
  };
  /// Each part holds the keys from its own bound up to the next.
  template <typename Part>
  struct Parts {
    std::vector<Part> parts;
    std::vector<Key> bounds;

    [[nodiscard]] std::size_t holding(Key key) const;
    /// Whether one of its holes may pass.
    [[nodiscard]] bool may_pass(std::size_t part, const HoleTest& test) const {
      return test.passes(parts[part].longest, bounds[part + 1].first);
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
  Lengths* take_place();
  void raise_summaries(Position at);
  void split(Position at);
  static void merge_with_next(Chapter& chapter, std::size_t page);
  static const Hole* next_on_page(Chapter& chapter, Position& position, const HoleTest& test);
  static const Hole* previous_on_page(Chapter& chapter, Position& position, const HoleTest& test);

  Parts<Chapter> chapters_;
  std::deque<Place> places_;
  std::vector<Lengths*> free_places_;
  /// By HoleTest::amounts: one more than a position in first_starts_, or zero.
  std::vector<std::uint16_t> tests_;
  /// For each, by rounded duration.
  std::vector<std::array<Seconds, RoundedDuration::kCount>> first_starts_;
};

}  // namespace dovetail
