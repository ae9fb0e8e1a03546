#include "plan/hole_index.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

namespace dovetail {
namespace {

constexpr std::size_t kListedToLoad = 32;

/// The lengths at the start of a step, from those at its end. `is_free` has all bits set or none.
Lengths extended(Lengths later, Lengths is_free, Interval step) {
  const auto seconds = static_cast<Ticks>(std::min<Seconds>(step.length(), kExactTicks));
  const auto ticks = static_cast<Ticks>(
      std::min<Seconds>((step.end >> kTickBits) - (step.start >> kTickBits), kMostTicks));
  const auto most = static_cast<Ticks>(kMostTicks - ticks);
  const auto into_tick = static_cast<Ticks>(step.end & ((1 << kTickBits) - 1));
  for (std::size_t i = 0; i < later.size(); ++i) {
    const Ticks exact = std::min(later[i], kExactTicks);
    const auto touched =
        static_cast<Ticks>(kLongTicks + 1 + (static_cast<Ticks>(exact + into_tick) >> kTickBits));
    const auto as_long =
        static_cast<Ticks>(std::min(later[i] < kExactTicks ? touched : later[i], most) + ticks);
    const auto as_short = static_cast<Ticks>(exact + seconds);
    later[i] = static_cast<Ticks>((as_short < kExactTicks ? as_short : as_long) & is_free[i]);
  }
  return later;
}

/// Puts the new items in place of some old ones, and moves those behind them only once.
void splice(auto& items, auto first, auto last, const auto& fresh) {
  const auto in_place = fresh.begin() + std::min(last - first, std::ssize(fresh));
  items.insert(items.erase(std::copy(fresh.begin(), in_place, first), last), in_place, fresh.end());
}

}  // namespace

HoleIndex::HoleIndex(const std::vector<Member>& members, HoleScale scale, Seconds shortest)
    : scale_(std::move(scale)), shortest_(ticks_in(shortest)) {
  entries_.reserve(members.size());
  for (const Member& member : members) {
    changed_.push_back(static_cast<std::uint32_t>(entries_.size()));
    entries_.push_back({member, {member.timeline->steps()[0].start, kNever}, {}});
  }
}

void HoleIndex::note_change(std::uint32_t member, Interval time) {
  Interval& changed = entries_[member].changed;
  if (time.length() <= 0) return;
  if (changed.length() == 0) {
    // The next search will look through them, and most changes are late.
    const std::vector<Listed>& listed = entries_[member].listed;
    for (std::size_t back = 1; back <= std::min(listed.size(), kListedToLoad); back += 2)
      __builtin_prefetch(&listed[listed.size() - back]);
    changed_.push_back(member);
    changed = time;
  }
  changed = {std::min(changed.start, time.start), std::max(changed.end, time.end)};
}

void HoleIndex::update() {
  for (const std::uint32_t member : changed_) relist(member);
  changed_.clear();
}

HoleList* HoleIndex::holes_kept_for(const Tenancy& guest) {
  const auto found = kept_.find(scale_.tenant_of(guest).id);
  return found != kept_.end() ? &found->second : nullptr;
}

HoleList& HoleIndex::list_of(std::uint32_t keeper) {
  return keeper == Tenant::kNobody ? open_ : kept_[keeper];
}

void HoleIndex::step_back(Outlook& outlook, const Room& room, Interval time) const {
  if (scale_.cores_in(room) == 0) {
    outlook = {};
    return;
  }
  const Lengths is_free = scale_.free_in(room);
  const Tenant tenant = scale_.tenant_of(room.tenancy);
  if (tenant.exclusive != 0) {
    const Lengths& later = outlook.keeper == tenant.id ? outlook.kept : outlook.open;
    outlook = {{}, extended(later, is_free, time), tenant.id};
    return;
  }
  outlook.open = extended(outlook.open, is_free, time);
  if (outlook.keeper == Tenant::kNobody) return;
  outlook.kept = extended(outlook.kept, is_free, time);
  if (outlook.kept == outlook.open) outlook.keeper = Tenant::kNobody;
}

/// A hole depends only on what follows it. So this goes back in time from the first hole after the
/// change, until it comes to one before the change that is as it was.
void HoleIndex::relist(std::uint32_t member) {
  Entry& entry = entries_[member];
  const Timeline& timeline = *entry.member.timeline;
  const Steps<Room>& steps = timeline.steps();
  std::vector<Listed>& listed = entry.listed;
  const auto last = std::ranges::upper_bound(listed, entry.changed.end, {}, &Listed::start);
  Outlook outlook;
  for (auto each = last; each != listed.end() && each->start == last->start; ++each) {
    (each->keeper == Tenant::kNobody ? outlook.open : outlook.kept) = *each->lengths;
    outlook.keeper = each->keeper;
  }

  const auto is_same = [](const Listed& old, const Found& found) {
    return old.start == found.start && old.keeper == found.keeper && *old.lengths == found.lengths;
  };
  found_.clear();
  auto first = last;
  for (std::size_t step = last == listed.end() ? steps.size() : steps.at(last->start);
       step-- > 0;) {
    const auto& [start, room] = steps[step];
    const std::int32_t cores = scale_.cores_in(room);
    if (cores == 0 && start < entry.changed.start) break;
    step_back(outlook, room, {start, steps.end_of(step)});
    while (first != listed.begin() && std::prev(first)->start >= start)
      __builtin_prefetch((--first)->lengths);
    if (cores == 0 || outlook.longest() < shortest_ || !timeline.gains_at(step)) continue;
    const auto before = std::ssize(found_);
    if (outlook.keeper != Tenant::kNobody)
      found_.push_back({scale_.starting_with(room, outlook.kept), start, outlook.keeper});
    if (outlook.open[0] > 0) found_.push_back({scale_.starting_with(room, outlook.open), start});
    if (start >= entry.changed.start) continue;
    const auto past = std::find_if(first, last, [&](auto& each) { return each.start > start; });
    if (std::equal(first, past, found_.rbegin(), found_.rend() - before, is_same)) break;
  }
  while (first != listed.begin() && std::prev(first)->start >= entry.changed.start) --first;
  replace(member, {first, last});
  splice(listed, first, last, fresh_);
  entry.changed = {};
}

/// Lists those that were found, the last first, in their place, and notes them in fresh_.
void HoleIndex::replace(std::uint32_t member, std::span<const Listed> old) {
  const auto key = [](Seconds start, std::uint32_t keeper) { return std::pair(start, ~keeper); };
  fresh_.clear();
  auto next = old.begin();
  for (auto found = found_.rbegin(); found != found_.rend(); ++found) {
    const auto& [lengths, start, keeper] = *found;
    const auto own = key(start, keeper);
    for (; next != old.end() && key(next->start, next->keeper) < own; ++next)
      list_of(next->keeper).erase({next->start, member});
    if (next != old.end() && key(next->start, next->keeper) == own) {
      list_of(keeper).change({start, member}, next->lengths, lengths);
      fresh_.push_back(*next++);
    } else {
      fresh_.push_back(
          {start, keeper,
           list_of(keeper).add({start, member}, entries_[member].member.node, lengths)});
    }
  }
  for (; next != old.end(); ++next) list_of(next->keeper).erase({next->start, member});
}

}  // namespace dovetail
