#include "plan/hole_list.hpp"

#include <algorithm>

namespace dovetail {
namespace {

constexpr std::size_t kPageHoles = 32;
constexpr std::size_t kChapterPages = 16;

auto nth(auto& items, std::size_t position) {
  return items.begin() + static_cast<std::ptrdiff_t>(position);
}

/// Takes and gives values, which cannot overlap, so that the loop becomes vector instructions.
Lengths longer_of(Lengths a, Lengths b) {
  for (std::size_t i = 0; i < kAmounts; ++i) a[i] = std::max(a[i], b[i]);
  return a;
}

}  // namespace

void HoleList::Page::summarise() {
  Lengths lengths{};
  for (const Hole& hole : holes) lengths = longer_of(lengths, hole.lengths);
  longest = lengths;
  last_start = holes.back().start;
  is_exact = true;
}

HoleList::Position HoleList::find(std::pair<Seconds, std::uint32_t> key) const {
  if (pages_.empty()) return {};
  const auto later = std::upper_bound(first_keys_.begin() + 1, first_keys_.end(), key);
  const auto page = static_cast<std::size_t>(later - first_keys_.begin()) - 1;
  // A page is seldom in the cache, and unlike a bisection this reads all of it at once.
  const std::vector<Hole>& holes = pages_[page].holes;
  std::size_t hole = 0;
  for (const Hole& each : holes) hole += each.start < key.first ? 1U : 0U;
  while (hole < holes.size() && holes[hole].key() < key) ++hole;
  return {page, hole};
}

HoleList::Position HoleList::seek(Seconds time) const { return find({time, 0}); }

void HoleList::put(const Hole& hole) {
  if (pages_.empty()) {
    pages_.emplace_back();
    first_keys_.emplace_back();
    chapters_.resize(1);
  }
  const Position at = find(hole.key());
  Page& page = pages_[at.page];
  if (at.hole < page.holes.size() && page.holes[at.hole].key() == hole.key()) {
    page.holes[at.hole] = hole;
    page.is_exact = false;
  } else {
    page.holes.insert(nth(page.holes, at.hole), hole);
  }
  if (at.hole == 0) first_keys_[at.page] = hole.key();
  page.last_start = std::max(page.last_start, hole.start);
  page.longest = longer_of(page.longest, hole.lengths);
  Lengths& longest = chapters_[at.page / kChapterPages].longest;
  longest = longer_of(longest, hole.lengths);
  if (page.holes.size() == kPageHoles) split(at.page, kPageHoles / 2);
}

void HoleList::split(std::size_t page, std::size_t hole) {
  std::vector<Hole>& holes = pages_[page].holes;
  Page second;
  second.holes.reserve(kPageHoles);
  second.holes.assign(nth(holes, hole), holes.end());
  second.summarise();
  holes.resize(hole);
  pages_[page].summarise();
  first_keys_.insert(nth(first_keys_, page + 1), second.holes.front().key());
  pages_.insert(nth(pages_, page + 1), std::move(second));
  note_moved_pages(page);
}

/// Each page from this one on has moved by one place, so each chapter has one new page at most.
void HoleList::note_moved_pages(std::size_t from) {
  chapters_.resize((pages_.size() + kChapterPages - 1) / kChapterPages);
  for (std::size_t number = from / kChapterPages; number < chapters_.size(); ++number) {
    const std::size_t first = number * kChapterPages;
    const std::size_t last = std::min(pages_.size(), first + kChapterPages) - 1;
    Chapter& chapter = chapters_[number];
    chapter = {longer_of(chapter.longest, longer_of(pages_[first].longest, pages_[last].longest)),
               false};
  }
}

void HoleList::erase(const Hole& hole) {
  const Position at = find(hole.key());
  Page& page = pages_[at.page];
  page.holes.erase(nth(page.holes, at.hole));
  page.is_exact = false;
  if (page.holes.empty()) {
    pages_.erase(nth(pages_, at.page));
    first_keys_.erase(nth(first_keys_, at.page));
    note_moved_pages(at.page);
  } else if (at.hole == 0) {
    first_keys_[at.page] = page.holes.front().key();
  }
}

const Hole* HoleList::next(Position& position, const HoleTest& test, Seconds until) {
  Position at = position;
  while (at.page < pages_.size() && first_keys_[at.page].first <= until) {
    const std::size_t chapter = at.page / kChapterPages;
    const std::size_t end = std::min(pages_.size(), (chapter + 1) * kChapterPages);
    if (rules_out(chapter, test)) {
      at = {end, 0};
      continue;
    }
    const bool is_whole = at.page % kChapterPages == 0;
    for (; at.page < end; at = {at.page + 1, 0}) {
      if (first_keys_[at.page].first > until) return nullptr;
      if (const Hole* hole = next_on_page(at, test)) {
        position = at;
        return hole->start <= until ? hole : nullptr;
      }
    }
    if (is_whole && !chapters_[chapter].is_exact) summarise(chapter);
  }
  return nullptr;
}

const Hole* HoleList::next_on_page(Position& position, const HoleTest& test) {
  Page& page = pages_[position.page];
  if (!test.lasts(page.longest, page.last_start)) return nullptr;
  const auto hole = std::find_if(nth(page.holes, position.hole), page.holes.end(),
                                 [&](const Hole& each) { return test.passes(each); });
  if (hole != page.holes.end()) {
    position.hole = static_cast<std::size_t>(hole - page.holes.begin()) + 1;
    return &*hole;
  }
  if (position.hole == 0 && !page.is_exact) {
    page.summarise();
    chapters_[position.page / kChapterPages].is_exact = false;
  }
  return nullptr;
}

bool HoleList::rules_out(std::size_t chapter, const HoleTest& test) const {
  const std::size_t next = (chapter + 1) * kChapterPages;
  return !test.lasts(chapters_[chapter].longest,
                     next < pages_.size() ? first_keys_[next].first : kNever);
}

void HoleList::summarise(std::size_t chapter) {
  Lengths lengths{};
  const std::size_t end = std::min(pages_.size(), (chapter + 1) * kChapterPages);
  for (std::size_t page = chapter * kChapterPages; page < end; ++page)
    lengths = longer_of(lengths, pages_[page].longest);
  chapters_[chapter] = {lengths};
}

Seconds HoleList::previous_start(Position position, const HoleTest& test, Seconds since) const {
  for (std::size_t number = std::min(position.page + 1, pages_.size()); number-- > 0;) {
    const Page& page = pages_[number];
    if (page.last_start < since) break;
    if (!test.lasts(page.longest, page.last_start)) continue;
    for (std::size_t hole = number == position.page ? position.hole : page.holes.size();
         hole-- > 0;) {
      if (test.passes(page.holes[hole])) return page.holes[hole].start;
    }
  }
  return kNever;
}

Seconds HoleList::first_start(const HoleTest& test) {
  const auto [cores, memory, gpus] = test.amounts;
  // A test without GPUs names the first amount of cores in their place.
  constexpr std::size_t kMemories = kFirstGpus - kFirstMemory;
  const std::size_t gpu_level = gpus == 0 ? 0 : gpus - kFirstGpus + 1;
  const std::size_t number = (gpu_level * kMemories + memory - kFirstMemory) * kFirstMemory + cores;
  if (number >= tests_.size()) tests_.resize(number + 1);
  if (tests_[number] == 0) {
    first_starts_.emplace_back();
    tests_[number] = static_cast<std::uint16_t>(first_starts_.size());
  }
  LowerBounds& bounds = first_starts_[tests_[number] - 1U];
  const Seconds known = bounds.at_least(ticks_in(test.duration), 0);
  Position position = seek(known);
  const Hole* hole = next(position, {.amounts = test.amounts, .duration = test.duration}, kNever);
  const Seconds start = hole != nullptr ? hole->start : kNever;
  if (start > known) bounds.note(ticks_in(test.duration), start);
  return start;
}

}  // namespace dovetail
