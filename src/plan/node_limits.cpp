#include "plan/node_limits.hpp"

#include <algorithm>
#include <functional>
#include <vector>

namespace dovetail {
namespace {

bool limits_nodes(const Claim& claim) {
  return claim.measure == Claim::Measure::node_parts && claim.binding;
}

}  // namespace

void NodeLimits::Counted::add(NodeIndex node, Interval time, std::int32_t sign) {
  Steps<std::int32_t>& jobs = by_node.try_emplace(node, total[0].start, 0).first->second;
  for (std::size_t step = jobs.at(time.start); step < jobs.size() && jobs[step].start < time.end;
       ++step) {
    if (jobs[step].value != 0 && jobs[step].value + sign != 0) continue;
    total.update({std::max(time.start, jobs[step].start), std::min(time.end, jobs.end_of(step))},
                 [&](std::int64_t& nodes) { nodes += sign; });
  }
  jobs.update(time, [&](std::int32_t& count) { count += sign; });
}

bool NodeLimits::Counted::has(NodeIndex node, Seconds time) const {
  const auto known = by_node.find(node);
  return known != by_node.end() && known->second[known->second.at(time)].value > 0;
}

Seconds NodeLimits::Counted::first_past(std::int64_t most, const Booking& slot) const {
  const auto is_ample = [&](std::int64_t nodes) { return nodes + std::ssize(slot.layout) <= most; };
  const Seconds end = slot.time.end;
  for (Seconds time = total.holds_until(slot.time.start, end, is_ample); time < end;) {
    // The answer stays the same until the total changes, or one of the slot's nodes does.
    const std::size_t step = total.at(time);
    Seconds next = total.end_of(step);
    std::int64_t added = 0;
    for (const Share& share : slot.layout) {
      added += has(share.node, time) ? 0 : 1;
      if (const auto known = by_node.find(share.node); known != by_node.end()) {
        next = std::min(next, known->second.end_of(known->second.at(time)));
      }
    }
    if (added > 0 && total[step].value + added > most) return time;
    time = next < end ? total.holds_until(next, end, is_ample) : end;
  }
  return kNever;
}

NodeLimits::Counted& NodeLimits::entry_of(std::uint32_t pool) {
  const auto known = by_pool_.find(pool);
  if (known != by_pool_.end()) return known->second;
  return by_pool_.emplace(pool, Counted{{}, {snapshot_.now, 0}}).first->second;
}

void NodeLimits::count(const Occupation& job, std::int32_t sign) {
  for (const Claim& claim : job.claims) {
    if (claim.measure != Claim::Measure::node_parts) continue;
    Counted& counted = entry_of(claim.pool);
    for (const Share& share : job.layout) counted.add(share.node, job.time, sign);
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

const NodeLimits::Counted& NodeLimits::counted_in(std::uint32_t pool) {
  catch_up();
  return entry_of(pool);
}

std::optional<NodeLimitExcess> NodeLimits::excess(const Component& job, const Booking& slot) {
  for (const Claim& claim : job.claims) {
    if (!limits_nodes(claim)) continue;
    const Counted& counted = counted_in(claim.pool);
    std::int64_t room = snapshot_.pools[claim.pool].capacity / kNodeParts;
    const Seconds time = counted.first_past(room, slot);
    if (time >= kNever) continue;

    NodeLimitExcess excess{claim.pool, {}, kNever};
    std::vector<bool> allowed(snapshot_.nodes.size());
    for (const auto& [node, counts] : counted.by_node) {
      const std::size_t step = counts.at(time);
      if (counts[step].value == 0) continue;
      allowed[node] = true;
      excess.eases_at =
          counts.holds_until(time, excess.eases_at, [](std::int32_t jobs) { return jobs > 0; });
      --room;
    }
    Layout others = slot.layout;
    std::erase_if(others, [&](const Share& share) { return allowed[share.node]; });
    std::ranges::stable_sort(others, std::greater(), &Share::tasks);
    others.resize(static_cast<std::size_t>(std::max<std::int64_t>(0, room)));
    for (const Share& share : others) allowed[share.node] = true;
    for (NodeIndex node = 0; node < allowed.size(); ++node) {
      if (!allowed[node]) excess.excluded.push_back(node);
    }
    return excess;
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

NodeSet NodeLimits::uncounted_beside(const Component& job, const Layout& layout) {
  NodeSet nodes;
  for (NodeIndex node = 0; node < snapshot_.nodes.size(); ++node) {
    const auto adds = [&](const Claim& claim) {
      return limits_nodes(claim) && !counted_in(claim.pool).has(node, snapshot_.now);
    };
    if (std::ranges::binary_search(layout, node, {}, &Share::node)) continue;
    if (std::ranges::any_of(job.claims, adds)) nodes.push_back(node);
  }
  return nodes;
}

}  // namespace dovetail
