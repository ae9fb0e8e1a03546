#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <tuple>
#include <vector>

#include "model/node.hpp"
#include "model/time.hpp"

namespace dovetail {

/// A time during which a node may have room for some need.
struct Hole {
  Interval time;
  /// Breaks ties between equal starts, cheapest node first.
  std::uint32_t order = 0;
  NodeIndex node = 0;

  bool operator<(const Hole& other) const {
    return std::tie(time.start, order, node) < std::tie(other.time.start, other.order, other.node);
  }
};

/// The holes of many nodes by start, in pages that know their longest hole, so that a search
/// passes over short and past holes a page at a time.
///
/// Bookings do not touch the index. They only shrink holes, so every true hole stays inside a
/// listed one, and the search that meets an outdated hole replaces it with what is left of it.
class HoleIndex {
 public:
  struct Cursor {
    std::size_t page = 0;
    std::size_t position = 0;
  };

  explicit HoleIndex(std::vector<Hole> holes);

  /// Moves the cursor to the first hole, here or later, that has `duration` left after `from`.
  /// Null at the end.
  const Hole* find(Cursor& cursor, Seconds from, Seconds duration) const;
  /// Replaces the hole at the cursor with pieces of it, which all come to lie at or after the
  /// cursor.
  void replace(Cursor& cursor, std::span<const Interval> pieces);

  [[nodiscard]] std::size_t size() const { return size_; }

 private:
  struct Summary {
    Seconds longest = 0;
    Seconds last_end = 0;
  };

  void insert(const Hole& hole, Cursor& cursor);
  void summarise(std::size_t page);

  std::vector<std::vector<Hole>> pages_;
  std::vector<Summary> summaries_;
  std::size_t size_ = 0;
};

}  // namespace dovetail
