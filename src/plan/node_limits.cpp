#include "plan/node_limits.hpp"

#include <algorithm>
#include <functional>
#include <vector>

namespace dovetail {
namespace {

bool limits_nodes(const Claim& claim) {
  return claim.measure == Claim::Measure::node_parts && claim.binding;
}

/// The last moment of the interval at which more than so many nodes count.
std::optional<Seconds> last_above(const Steps<std::int64_t>& total, std::int64_t nodes,
                                  Interval time) {
  if (time.length() <= 0) return std::nullopt;
  std::size_t step = total.at(time.end - 1);
  while (total[step].value <= nodes && total[step].start > time.start) --step;
  if (total[step].value <= nodes) return std::nullopt;
  return std::min(time.end, total.end_of(step)) - 1;
}

}  // namespace

void NodeLimits::Use::add(Interval time, std::int32_t sign, Steps<std::int64_t>& total) {
  for (std::size_t step = jobs_.at(time.start); step < jobs_.size() && jobs_[step].start < time.end;
       ++step) {
    if (jobs_[step].value != 0 && jobs_[step].value + sign != 0) continue;
    total.update({std::max(time.start, jobs_[step].start), std::min(time.end, jobs_.end_of(step))},
                 [&](std::int64_t& nodes) { nodes += sign; });
  }
  jobs_.update(time, [&](std::int32_t& count) { count += sign; });
  span_ = {std::min(span_.start, time.start), std::max(span_.end, time.end)};
  last_ = {};
}

void NodeLimits::Use::find_run(Seconds time) {
  if (time < span_.start || time >= span_.end) {
    last_ = {time < span_.start ? Interval{0, span_.start} : Interval{span_.end, kNever}};
    return;
  }
  std::size_t first = jobs_.at(time);
  const bool counts = jobs_[first].value > 0;
  const auto is_alike = [&](std::int32_t jobs) { return (jobs > 0) == counts; };
  while (first > 0 && is_alike(jobs_[first - 1].value)) --first;
  last_ = {{jobs_[first].start, jobs_.holds_until(time, kNever, is_alike)}, counts};
}

NodeLimits::Use& NodeLimits::Counted::use_of(NodeIndex node) {
  const auto [known, is_new] = positions.try_emplace(node, uses.size());
  return is_new ? uses.emplace_back(node, total[0].start) : uses[known->second];
}

NodeLimits::Use::Run NodeLimits::Counted::run_at(NodeIndex node, Seconds time) {
  const auto known = positions.find(node);
  return known != positions.end() ? uses[known->second].run_at(time) : Use::Run{{0, kNever}};
}

std::optional<Seconds> NodeLimits::Counted::tightest_moment(std::int64_t most,
                                                            const Booking& slot) {
  std::optional<Seconds> tightest;
  // Only a moment at which more count can be tighter.
  std::int64_t nodes = most - std::ssize(slot.layout);
  for (Interval rest = slot.time; nodes < most;) {
    const std::optional<Seconds> time = last_above(total, nodes, rest);
    if (!time) break;
    // The same nodes are added since one of them last began or ceased to count.
    Interval alike{rest.start, *time + 1};
    std::int64_t added = 0;
    for (const Share& share : slot.layout) {
      const Use::Run run = run_at(share.node, *time);
      added += run.counts ? 0 : 1;
      alike.start = std::max(alike.start, run.time.start);
    }
    const auto past =
        added > 0 ? last_above(total, std::max(nodes, most - added), alike) : std::nullopt;
    rest.end = past.value_or(alike.start);
    if (!past) continue;
    tightest = past;
    nodes = total[total.at(*past)].value;
  }
  return tightest;
}

NodeLimitExcess NodeLimits::Counted::excess(std::uint32_t pool, std::int64_t most,
                                            const Booking& slot, Seconds time) {
  NodeLimitExcess excess{pool, {}, kNever};
  const std::int64_t counted = total[total.at(time)].value;
  // No branch depends on whether a node counts, as the processor could not foresee it.
  std::vector<std::uint32_t> counting(uses.size());
  std::size_t found = 0;
  for (std::uint32_t use = 0; use < uses.size(); ++use) {
    counting[found] = use;
    found += uses[use].run_at(time).counts ? 1U : 0U;
  }
  excess.allowed.resize(found);
  for (std::size_t i = 0; i < found; ++i) {
    Use& use = uses[counting[i]];
    excess.eases_at = std::min(excess.eases_at, use.run_at(time).time.end);
    excess.allowed[i] = use.node;
  }
  Layout others = slot.layout;
  std::erase_if(others, [&](const Share& share) { return run_at(share.node, time).counts; });
  std::ranges::stable_sort(others, std::greater(), &Share::tasks);
  others.resize(static_cast<std::size_t>(std::max<std::int64_t>(0, most - counted)));
  for (const Share& share : others) excess.allowed.push_back(share.node);
  return excess;
}

NodeLimits::Counted& NodeLimits::entry_of(std::uint32_t pool) {
  const auto known = by_pool_.find(pool);
  if (known != by_pool_.end()) return known->second;
  return by_pool_.emplace(pool, Counted{{}, {}, {snapshot_.now, 0}}).first->second;
}

void NodeLimits::count(const Occupation& job, std::int32_t sign) {
  for (const Claim& claim : job.claims) {
    if (claim.measure != Claim::Measure::node_parts) continue;
    Counted& counted = entry_of(claim.pool);
    for (const Share& share : job.layout)
      counted.use_of(share.node).add(job.time, sign, counted.total);
  }
}

void NodeLimits::catch_up() {
  while (occupations_seen_ < log_.occupations().size())
    count(log_.occupations()[occupations_seen_++], 1);
}

void NodeLimits::charge(const Occupation& job, std::int32_t sign) {
  catch_up();
  count(job, sign);
}

NodeLimits::Counted& NodeLimits::counted_in(std::uint32_t pool) {
  catch_up();
  return entry_of(pool);
}

std::optional<NodeLimitExcess> NodeLimits::excess(const Component& job, const Booking& slot) {
  for (const Claim& claim : job.claims) {
    if (!limits_nodes(claim)) continue;
    Counted& counted = counted_in(claim.pool);
    const std::int64_t room = snapshot_.pools[claim.pool].capacity / kNodeParts;
    if (const auto time = counted.tightest_moment(room, slot))
      return counted.excess(claim.pool, room, slot, *time);
  }
  return std::nullopt;
}

Seconds NodeLimits::room_from(std::uint32_t pool, const Booking& slot) {
  const Steps<std::int64_t>& total = counted_in(pool).total;
  const std::int64_t most = std::max<std::int64_t>(
      0, snapshot_.pools[pool].capacity / kNodeParts - std::ssize(slot.layout));
  return total.first_run(slot.time.start, slot.time.length(),
                         [&](std::int64_t nodes) { return nodes <= most; });
}

NodeSet NodeLimits::counted_beside(const Component& job, const Layout& layout) {
  NodeSet nodes;
  for (NodeIndex node = 0; node < snapshot_.nodes.size(); ++node) {
    const auto adds = [&](const Claim& claim) {
      return limits_nodes(claim) && !counted_in(claim.pool).run_at(node, snapshot_.now).counts;
    };
    if (std::ranges::binary_search(layout, node, {}, &Share::node) ||
        std::ranges::none_of(job.claims, adds))
      nodes.push_back(node);
  }
  return nodes;
}

}  // namespace dovetail
