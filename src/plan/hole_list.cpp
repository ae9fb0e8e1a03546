#include "plan/hole_list.hpp"

#include <algorithm>

namespace dovetail {
namespace {

constexpr std::size_t kPageHoles = 32;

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
  const std::vector<Hole>& holes = pages_[page].holes;
  const auto hole = std::ranges::lower_bound(holes, key, {}, &Hole::key);
  return {page, static_cast<std::size_t>(hole - holes.begin())};
}

HoleList::Position HoleList::seek(Seconds time) const { return find({time, 0}); }

void HoleList::put(const Hole& hole) {
  if (pages_.empty()) {
    pages_.emplace_back();
    first_keys_.emplace_back();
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
}

void HoleList::erase(const Hole& hole) {
  const Position at = find(hole.key());
  Page& page = pages_[at.page];
  page.holes.erase(nth(page.holes, at.hole));
  page.is_exact = false;
  if (page.holes.empty()) {
    pages_.erase(nth(pages_, at.page));
    first_keys_.erase(nth(first_keys_, at.page));
  } else if (at.hole == 0) {
    first_keys_[at.page] = page.holes.front().key();
  }
}

const Hole* HoleList::next(Position& position, const HoleTest& test, Seconds until) {
  for (auto [number, first] = position; number < pages_.size(); ++number, first = 0) {
    if (first_keys_[number].first > until) break;
    Page& page = pages_[number];
    if (!test.lasts(page.longest, page.last_start)) continue;
    const auto hole = std::find_if(nth(page.holes, first), page.holes.end(),
                                   [&](const Hole& each) { return test.passes(each); });
    if (hole != page.holes.end()) {
      position = {number, static_cast<std::size_t>(hole - page.holes.begin()) + 1};
      return hole->start <= until ? &*hole : nullptr;
    }
    if (first == 0 && !page.is_exact) page.summarise();
  }
  return nullptr;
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
  LowerBounds& bounds = first_starts_[(cores * kAmounts + memory) * kAmounts + gpus];
  const Seconds known = bounds.at_least(ticks_in(test.duration), 0);
  Position position = seek(known);
  const Hole* hole = next(position, {.amounts = test.amounts, .duration = test.duration}, kNever);
  const Seconds start = hole != nullptr ? hole->start : kNever;
  if (start > known) bounds.note(ticks_in(test.duration), start);
  return start;
}

}  // namespace dovetail
