#include "plan/hole_list.hpp"

#include <algorithm>
#include <numeric>

namespace dovetail {
namespace {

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

void HoleList::Page::insert(std::size_t rank, const Hole& hole) {
  (*this)[size] = hole;
  std::rotate(nth(order, rank), nth(order, size), nth(order, size + 1));
  ++size;
}

void HoleList::Page::erase(std::size_t rank) {
  (*this)[rank].start = kNever;
  std::rotate(nth(order, rank), nth(order, rank + 1), nth(order, size));
  --size;
}

bool HoleList::Page::summarise() {
  Lengths lengths{};
  for (std::size_t rank = 0; rank < size; ++rank)
    lengths = longer_of(lengths, (*this)[rank].lengths);
  last_start = (*this)[size - 1].start;
  return std::exchange(longest, lengths) != lengths;
}

HoleList::Page HoleList::new_page() {
  Page page{.places = places_.emplace_back().data()};
  std::iota(page.order.begin(), page.order.end(), 0);
  return page;
}

HoleList::Position HoleList::find(std::pair<Seconds, std::uint32_t> key) const {
  if (pages_.empty()) return {};
  const auto later = std::upper_bound(first_keys_.begin() + 1, first_keys_.end(), key);
  const auto page = static_cast<std::size_t>(later - first_keys_.begin()) - 1;
  // A page is seldom in the cache, and unlike a bisection this reads all of it at once.
  const Page& holes = pages_[page];
  std::size_t hole = 0;
  for (std::size_t rank = 0; rank < holes.size; ++rank)
    hole += holes[rank].start < key.first ? 1U : 0U;
  while (hole < holes.size && holes[hole].key() < key) ++hole;
  return {page, hole};
}

HoleList::Position HoleList::seek(Seconds time) const { return find({time, 0}); }

Hole* HoleList::put(const Hole& hole, Hole* last_place) {
  if (last_place != nullptr && last_place->key() == hole.key() &&
      longer_of(last_place->lengths, hole.lengths) == last_place->lengths) {
    return &(*last_place = hole);
  }
  if (pages_.empty()) {
    pages_.push_back(new_page());
    first_keys_.emplace_back();
    chapters_.resize(1);
  }
  const Position at = find(hole.key());
  Page& page = pages_[at.page];
  if (at.hole < page.size && page[at.hole].key() == hole.key()) {
    page[at.hole] = hole;
  } else {
    page.insert(at.hole, hole);
  }
  if (at.hole == 0) first_keys_[at.page] = hole.key();
  page.last_start = std::max(page.last_start, hole.start);
  page.longest = longer_of(page.longest, hole.lengths);
  Lengths& longest = chapters_[at.page / kChapterPages].longest;
  longest = longer_of(longest, hole.lengths);
  Hole* place = &page[at.hole];
  if (page.size == kPageHoles) split(at.page);
  return place;
}

void HoleList::split(std::size_t page) {
  Page& first = pages_[page];
  Page second = new_page();
  for (std::size_t rank = kPageHoles / 2; rank < kPageHoles; ++rank) {
    second[second.size++] = first[rank];
    first[rank].start = kNever;
  }
  first.size -= second.size;
  first.summarise();
  second.summarise();
  first_keys_.insert(nth(first_keys_, page + 1), second[0].key());
  pages_.insert(nth(pages_, page + 1), second);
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
  page.erase(at.hole);
  if (page.size == 0) {
    pages_.erase(nth(pages_, at.page));
    first_keys_.erase(nth(first_keys_, at.page));
    note_moved_pages(at.page);
  } else if (at.hole == 0) {
    first_keys_[at.page] = page[0].key();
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
      if (!test.lasts(pages_[at.page].longest, pages_[at.page].last_start)) continue;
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
  for (std::size_t rank = position.hole; rank < page.size; ++rank) {
    if (!test.passes(page[rank])) continue;
    position.hole = rank + 1;
    return &page[rank];
  }
  if (position.hole == 0 && page.summarise())
    chapters_[position.page / kChapterPages].is_exact = false;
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
    for (std::size_t hole = number == position.page ? position.hole : page.size; hole-- > 0;) {
      if (test.passes(page[hole])) return page[hole].start;
    }
  }
  return kNever;
}

Seconds HoleList::first_start(Position& position, const HoleTest& test, Seconds until) {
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
  if (known > until || known >= kNever) return known;
  position = seek(known);
  const Hole* hole = next(position, {.amounts = test.amounts, .duration = test.duration}, kNever);
  const Seconds start = hole != nullptr ? hole->start : kNever;
  if (hole != nullptr) --position.hole;
  if (start > known) bounds.note(ticks_in(test.duration), start);
  return start;
}

}  // namespace dovetail
