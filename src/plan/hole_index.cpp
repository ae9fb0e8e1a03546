#include "plan/hole_index.hpp"

#include <algorithm>

namespace dovetail {
namespace {

constexpr std::size_t kPageHoles = 32;

template <typename Item>
auto nth(std::vector<Item>& items, std::size_t position) {
  return items.begin() + static_cast<std::ptrdiff_t>(position);
}

}  // namespace

HoleIndex::HoleIndex(std::vector<Hole> holes) : size_(holes.size()) {
  std::sort(holes.begin(), holes.end());
  for (std::size_t first = 0; first < holes.size(); first += kPageHoles) {
    pages_.emplace_back(nth(holes, first), nth(holes, std::min(first + kPageHoles, holes.size())));
    summaries_.emplace_back();
    summarise(pages_.size() - 1);
  }
}

const Hole* HoleIndex::find(Cursor& cursor, Seconds from, Seconds duration) const {
  for (; cursor.page < pages_.size(); cursor = {cursor.page + 1, 0}) {
    const Summary& summary = summaries_[cursor.page];
    if (summary.longest < duration || summary.last_end < from + duration) continue;
    const std::vector<Hole>& page = pages_[cursor.page];
    for (; cursor.position < page.size(); ++cursor.position) {
      const Interval& time = page[cursor.position].time;
      if (time.end - std::max(time.start, from) >= duration) return &page[cursor.position];
    }
  }
  return nullptr;
}

void HoleIndex::replace(Cursor& cursor, std::span<const Interval> pieces) {
  std::vector<Hole>& page = pages_[cursor.page];
  Hole hole = page[cursor.position];
  if (!pieces.empty() && pieces.front().start == hole.time.start) {
    page[cursor.position].time = pieces.front();
    pieces = pieces.subspan(1);
  } else {
    page.erase(nth(page, cursor.position));
    --size_;
  }
  if (page.empty()) {
    pages_.erase(nth(pages_, cursor.page));
    summaries_.erase(nth(summaries_, cursor.page));
  } else {
    summarise(cursor.page);
  }
  for (const Interval& piece : pieces) {
    hole.time = piece;
    insert(hole, cursor);
  }
}

void HoleIndex::insert(const Hole& hole, Cursor& cursor) {
  ++size_;
  if (cursor.page == pages_.size()) {
    pages_.emplace_back();
    summaries_.emplace_back();
  }
  // The last page that starts at or before the hole, but none before the cursor's.
  const auto later = std::partition_point(nth(pages_, cursor.page + 1), pages_.end(),
                                          [&](const auto& page) { return page.front() < hole; });
  const auto number = static_cast<std::size_t>(later - pages_.begin()) - 1;
  std::vector<Hole>& page = pages_[number];
  page.insert(std::upper_bound(page.begin(), page.end(), hole), hole);
  Summary& summary = summaries_[number];
  summary.longest = std::max(summary.longest, hole.time.length());
  summary.last_end = std::max(summary.last_end, hole.time.end);
  if (page.size() < 2 * kPageHoles) return;

  std::vector<Hole> second_half(nth(page, kPageHoles), page.end());
  page.resize(kPageHoles);
  pages_.insert(nth(pages_, number + 1), std::move(second_half));
  summaries_.emplace(nth(summaries_, number + 1));
  summarise(number);
  summarise(number + 1);
  if (cursor.page == number && cursor.position >= kPageHoles) {
    cursor = {number + 1, cursor.position - kPageHoles};
  }
}

void HoleIndex::summarise(std::size_t page) {
  Summary summary;
  for (const Hole& hole : pages_[page]) {
    summary.longest = std::max(summary.longest, hole.time.length());
    summary.last_end = std::max(summary.last_end, hole.time.end);
  }
  summaries_[page] = summary;
}

}  // namespace dovetail
