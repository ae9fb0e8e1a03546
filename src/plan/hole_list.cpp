#include "plan/hole_list.hpp"

#include <algorithm>
#include <bit>
#include <iterator>
#include <span>

namespace dovetail {
namespace {

/// One that reaches its size is split in two.
constexpr std::size_t kPageHoles = 32;
constexpr std::size_t kChapterPages = 32;

auto nth(auto& items, std::size_t position) {
  return items.begin() + static_cast<std::ptrdiff_t>(position);
}

/// Takes and gives values, which cannot overlap, so that the loop becomes vector instructions.
Lengths longer_of(Lengths a, Lengths b) {
  for (std::size_t i = 0; i < a.size(); ++i) a[i] = std::max(a[i], b[i]);
  return a;
}

/// Moves the second half of the items to others.
template <typename Item>
void move_half(std::vector<Item>& items, std::vector<Item>& others) {
  const auto middle = nth(items, items.size() / 2);
  others.reserve(items.size());
  others.assign(std::make_move_iterator(middle), std::make_move_iterator(items.end()));
  items.erase(middle, items.end());
}

/// Counts through all values of HoleTest::amounts, the rare ones last.
std::size_t number_of(const HoleTest& test) {
  const auto [cores, memory, devices, alone] = test.amounts;
  std::size_t number = devices == 0 ? 0 : devices - kFirstDevices + 1;
  if (alone != 0) number += kAlone - kFirstDevices + 1;
  number *= kFirstDevices - kFirstMemory + 1;
  if (memory != 0) number += memory - kFirstMemory + 1;
  return number * kFirstMemory + cores;
}

bool passes(Hole& hole, const HoleTest& test) {
  if (!test.may_pass(hole)) return false;
  hole.refresh();
  return test.passes(*hole.lengths, hole.start);
}

}  // namespace

HoleList::RoundedDuration::RoundedDuration(Seconds duration) {
  constexpr Seconds kMostMinutes = (Seconds{1} << (kCount / 4 + 1)) - 1;
  const auto minutes = static_cast<std::size_t>(std::min(duration / kMinute, kMostMinutes));
  const std::size_t dropped = std::bit_width(minutes >> 3U);
  seconds = static_cast<Seconds>(minutes >> dropped << dropped) * kMinute;
  number = 4 * dropped + (minutes >> dropped);
}

bool HoleList::Page::summarise() {
  Lengths lengths{};
  for (Hole& hole : holes) {
    lengths = longer_of(lengths, *hole.lengths);
    hole.refresh();
  }
  return std::exchange(longest, lengths) != lengths;
}

void HoleList::Chapter::summarise() {
  Lengths lengths{};
  for (const Page& page : parts) lengths = longer_of(lengths, page.longest);
  longest = lengths;
  is_exact = true;
}

template <typename Part>
std::size_t HoleList::Parts<Part>::holding(Key key) const {
  const auto first = bounds.begin() + 1;
  return static_cast<std::size_t>(std::upper_bound(first, bounds.end() - 1, key) - first);
}

template <typename Part>
void HoleList::Parts<Part>::insert(std::size_t position, Key bound, Part part) {
  bounds.insert(nth(bounds, position), bound);
  parts.insert(nth(parts, position), std::move(part));
}

HoleList::HoleList() {
  chapters_.bounds = {{0, 0}, {kNever, 0}};
  Chapter& chapter = chapters_.parts.emplace_back();
  chapter.bounds = chapters_.bounds;
  chapter.parts.emplace_back();
}

HoleList::Position HoleList::find(Key key) const {
  Position at{chapters_.holding(key)};
  const Chapter& chapter = chapters_.parts[at.chapter];
  at.page = chapter.holding(key);
  // A page is seldom in the cache, and unlike a bisection this reads all of it at once.
  const std::vector<Hole>& holes = chapter.parts[at.page].holes;
  for (const Hole& hole : holes) at.hole += hole.start < key.first ? 1U : 0U;
  while (at.hole < holes.size() && Key(holes[at.hole].start, holes[at.hole].order) < key) ++at.hole;
  return at;
}

HoleList::Position HoleList::seek(Seconds time) const { return find({time, 0}); }

Lengths* HoleList::take_place() {
  if (free_places_.empty()) return &places_.emplace_back().lengths;
  Lengths* place = free_places_.back();
  free_places_.pop_back();
  return place;
}

Lengths* HoleList::add(Key key, NodeIndex node, const Lengths& lengths) {
  Lengths* place = take_place();
  *place = lengths;
  const Position at = find(key);
  std::vector<Hole>& holes = chapters_.parts[at.chapter].parts[at.page].holes;
  holes.insert(nth(holes, at.hole),
               {.start = key.first, .order = key.second, .node = node, .lengths = place});
  raise_summaries(at);
  if (holes.size() == kPageHoles) split(at);
  return place;
}

void HoleList::change(Key key, Lengths* place, const Lengths& lengths) {
  const bool grows = longer_of(*place, lengths) != *place;
  *place = lengths;
  if (grows) raise_summaries(find(key));
}

void HoleList::erase(Key key) {
  const Position at = find(key);
  Chapter& chapter = chapters_.parts[at.chapter];
  std::vector<Hole>& holes = chapter.parts[at.page].holes;
  free_places_.push_back(holes[at.hole].lengths);
  holes.erase(nth(holes, at.hole));
  if (holes.size() >= kPageHoles / 3) return;
  const auto fits = [&](std::size_t other) {
    return holes.size() + chapter.parts[other].holes.size() <= kPageHoles * 2 / 3;
  };
  if (at.page > 0 && fits(at.page - 1)) {
    merge_with_next(chapter, at.page - 1);
  } else if (at.page + 1 < chapter.parts.size() && fits(at.page + 1)) {
    merge_with_next(chapter, at.page);
  }
}

/// Backfill uses up most holes, and would leave many pages almost empty.
void HoleList::merge_with_next(Chapter& chapter, std::size_t page) {
  Page& first = chapter.parts[page];
  const Page& second = chapter.parts[page + 1];
  first.longest = longer_of(first.longest, second.longest);
  first.holes.insert(first.holes.end(), second.holes.begin(), second.holes.end());
  chapter.parts.erase(nth(chapter.parts, page + 1));
  chapter.bounds.erase(nth(chapter.bounds, page + 1));
}

void HoleList::raise_summaries(Position at) {
  Chapter& chapter = chapters_.parts[at.chapter];
  Page& page = chapter.parts[at.page];
  Hole& hole = page.holes[at.hole];
  hole.refresh();
  page.longest = longer_of(page.longest, *hole.lengths);
  chapter.longest = longer_of(chapter.longest, *hole.lengths);
}

/// Both halves of a page keep its summary until a search finds it too long.
void HoleList::split(Position at) {
  Chapter& chapter = chapters_.parts[at.chapter];
  Page page{chapter.parts[at.page].longest, {}};
  move_half(chapter.parts[at.page].holes, page.holes);
  const Key middle(page.holes.front().start, page.holes.front().order);
  chapter.insert(at.page + 1, middle, std::move(page));
  if (chapter.parts.size() < kChapterPages) return;

  Chapter second;
  move_half(chapter.parts, second.parts);
  move_half(chapter.bounds, second.bounds);
  chapter.bounds.push_back(second.bounds.front());
  chapter.summarise();
  second.summarise();
  chapters_.insert(at.chapter + 1, chapter.bounds.back(), std::move(second));
}

const Hole* HoleList::next(Position& position, const HoleTest& test, Seconds until) {
  for (Position at = position; at.chapter < chapters_.parts.size(); at = {at.chapter + 1}) {
    if (chapters_.bounds[at.chapter].first > until) return nullptr;
    if (!chapters_.may_pass(at.chapter, test)) continue;
    Chapter& chapter = chapters_.parts[at.chapter];
    const bool is_whole = at.page == 0;
    for (; at.page < chapter.parts.size(); at = {at.chapter, at.page + 1}) {
      if (chapter.bounds[at.page].first > until) return nullptr;
      if (!chapter.may_pass(at.page, test)) continue;
      if (const Hole* hole = next_on_page(chapter, at, test)) {
        position = at;
        return hole->start <= until ? hole : nullptr;
      }
    }
    if (is_whole && !chapter.is_exact) chapter.summarise();
  }
  return nullptr;
}

const Hole* HoleList::next_on_page(Chapter& chapter, Position& position, const HoleTest& test) {
  Page& page = chapter.parts[position.page];
  const bool reads_all = position.hole == 0 && test.only == nullptr;
  if (reads_all) {
    for (const Hole& hole : page.holes) __builtin_prefetch(hole.lengths);
  }
  for (std::size_t rank = position.hole; rank < page.holes.size(); ++rank) {
    Hole& hole = page.holes[rank];
    if (!passes(hole, test)) continue;
    position.hole = rank + 1;
    return &hole;
  }
  if (reads_all && page.summarise()) chapter.is_exact = false;
  return nullptr;
}

const Hole* HoleList::previous(Position& position, const HoleTest& test, Seconds since) {
  for (std::size_t number = position.chapter + 1; number-- > 0;) {
    if (chapters_.bounds[number + 1].first < since) return nullptr;
    if (!chapters_.may_pass(number, test)) continue;
    Chapter& chapter = chapters_.parts[number];
    const bool is_own = number == position.chapter;
    for (std::size_t page = is_own ? position.page + 1 : chapter.parts.size(); page-- > 0;) {
      if (chapter.bounds[page + 1].first < since) return nullptr;
      if (!chapter.may_pass(page, test)) continue;
      Position at{number, page, chapter.parts[page].holes.size()};
      if (is_own && page == position.page) at.hole = position.hole;
      if (const Hole* hole = previous_on_page(chapter, at, test)) {
        position = at;
        return hole->start >= since ? hole : nullptr;
      }
    }
    if (!is_own && !chapter.is_exact) chapter.summarise();
  }
  return nullptr;
}

const Hole* HoleList::previous_on_page(Chapter& chapter, Position& position, const HoleTest& test) {
  Page& page = chapter.parts[position.page];
  const bool reads_all = position.hole == page.holes.size() && test.only == nullptr;
  while (position.hole > 0) {
    Hole& hole = page.holes[--position.hole];
    if (passes(hole, test)) return &hole;
  }
  if (reads_all && page.summarise()) chapter.is_exact = false;
  return nullptr;
}

HoleList::Position HoleList::first_with_start(Position position) const {
  const std::vector<Hole>& holes = chapters_.parts[position.chapter].parts[position.page].holes;
  const Seconds start = holes[position.hole].start;
  return position.hole > 0 && holes[position.hole - 1].start < start ? position : seek(start);
}

Seconds HoleList::first_start(Position& position, const HoleTest& test, Seconds until) {
  const std::size_t number = number_of(test);
  if (number >= tests_.size()) tests_.resize(number + 1);
  if (tests_[number] == 0) {
    first_starts_.emplace_back();
    tests_[number] = static_cast<std::uint16_t>(first_starts_.size());
  }
  const RoundedDuration duration(test.duration);
  const auto this_and_longer =
      std::span(first_starts_[tests_[number] - 1U]).subspan(duration.number);
  const Seconds known = this_and_longer.front();
  if (known > until || known >= kNever) return known;
  position = seek(known);
  const Hole* hole =
      next(position, {.amounts = test.amounts, .duration = duration.seconds}, kNever);
  const Seconds start = hole != nullptr ? hole->start : kNever;
  if (hole != nullptr) --position.hole;
  for (Seconds& each : this_and_longer) {
    if (each >= start) break;
    each = start;
  }
  return start;
}

}  // namespace dovetail
