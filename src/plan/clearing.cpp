#include "plan/clearing.hpp"

#include <algorithm>
#include <utility>

#include "placement/chooser.hpp"
#include "plan/hole_scan.hpp"
#include "plan/node_search.hpp"

namespace dovetail {

Resources freed_by(const RunningJob& victim, const Share& share) {
  return victim.suspends ? Resources{.cores = share.taken.cores} : share.taken;
}

Candidates::Candidates(const Snapshot& snapshot, const RunningJobs& victim_set) {
  std::vector<std::int64_t> cores(snapshot.running.size());
  for (const std::uint32_t position : victim_set) {
    const RunningJob& job = snapshot.running[position];
    const bool exempt = job.preemptable_from > snapshot.now;
    for (const Share& share : job.layout) {
      parts.push_back({share.node, position, freed_by(job, share), exempt});
      cores[position] += share.taken.cores;
    }
    if (!exempt) as_listed.push_back(position);
  }
  std::ranges::stable_sort(parts, {}, &Part::node);
  if (snapshot.strict_victim_order) return;
  const auto standing = [&](std::uint32_t job) { return snapshot.running[job].standing; };
  std::ranges::stable_sort(as_listed, {}, standing);
  largest_first = as_listed;
  std::ranges::stable_sort(
      largest_first, {}, [&](std::uint32_t job) { return std::pair(standing(job), -cores[job]); });
}

std::span<const Candidates::Part> Candidates::on(NodeIndex node) const {
  const auto first = std::ranges::lower_bound(parts, node, {}, &Part::node);
  return {first, std::find_if(first, parts.end(), [&](auto& part) { return part.node != node; })};
}

Clearing::Clearing(const Views& views, const NodeQuery& query, const Candidates& candidates,
                   const std::vector<bool>& leaves)
    : cleared_(views.cleared),
      snapshot_(cleared_.snapshot()),
      query_(query),
      shape_(query.shape->shape),
      candidates_(candidates),
      leaves_(leaves),
      spot_of_(snapshot_.nodes.size(), kUnseen) {
  const Seconds now = snapshot_.now;
  NodeQuery at_once = query;
  at_once.until = now;
  const Level any{query.shape->block_level.nodes, shape_.filter, {.cores = 1}};
  HoleScan holes;
  for (holes.begin(views.as_it_is, at_once, any, now, HoleScan::Range::ahead); !holes.done();
       holes.pop()) {
    spot_on(holes.node());
  }
  // What those that go anyway leave behind is mostly booked by whoever preempted them.
  for (auto part = candidates.parts.begin(); part != candidates.parts.end();) {
    const NodeIndex node = part->node;
    bool any_leaves = false;
    std::int32_t staying_cores = 0;
    for (; part != candidates.parts.end() && part->node == node; ++part) {
      any_leaves |= leaves[part->job];
      staying_cores += leaves[part->job] || part->exempt ? 0 : part->freed.cores;
    }
    if (any_leaves && cleared_.timeline(node).steps()[0].value.free.cores > staying_cores)
      spot_on(node);
  }
}

Clearing::Spot* Clearing::spot_on(NodeIndex node) {
  std::uint32_t& position = spot_of_[node];
  if (position == kUnseen) {
    const std::optional<Spot> spot = look_at(node);
    position = spot ? static_cast<std::uint32_t>(spots_.size()) : kUseless;
    if (spot) blocks_.add(shape_.blocks_in(spots_.emplace_back(*spot).now.offer.tasks));
  }
  return position != kUseless ? &spots_[position] : nullptr;
}

std::optional<Clearing::Spot> Clearing::look_at(NodeIndex node) const {
  if (!contains(*query_.shape->block_level.nodes, node) ||
      !shape_.filter.admits(snapshot_.nodes[node])) {
    return std::nullopt;
  }
  const Seconds now = snapshot_.now;
  const Offer offer = offer_of(cleared_, query_, node, now);
  if (offer.tasks == 0) return std::nullopt;
  Spot spot{offer.free, offer.tasks, {offer}};
  std::optional<Timeline> with_exempt;
  for (const Candidates::Part& part : candidates_.on(node)) {
    const RunningJob& job = snapshot_.running[part.job];
    if (part.exempt) {
      // The view has the job leave when its exemption ends, but nobody would preempt it then.
      if (!with_exempt) with_exempt = cleared_.timeline(node);
      with_exempt->take({job.preemptable_from, job.end}, part.freed);
    } else if (!leaves_[part.job]) {
      spot.at_first.held += part.freed;
      spot.at_first.unwilling += Tenancy::of(job.owner).admits(query_.tenancy) ? 0 : 1;
    }
  }
  if (with_exempt) spot.all_gone = with_exempt->room({now, now + query_.duration}).free;
  refresh(spot, spot.at_first);
  spot.now = spot.at_first;
  return spot;
}

void Clearing::change(const RunningJob& job, std::int32_t sign) {
  const bool willing = Tenancy::of(job.owner).admits(query_.tenancy);
  for (const Share& share : job.layout) {
    Spot* spot = spot_on(share.node);
    if (spot == nullptr) continue;
    State& state = spot->now;
    if (sign > 0) state.held += freed_by(job, share);
    if (sign < 0) state.held.take(freed_by(job, share));
    state.unwilling += willing ? 0 : sign;
    blocks_.remove(shape_.blocks_in(state.offer.tasks));
    refresh(*spot, state);
    blocks_.add(shape_.blocks_in(state.offer.tasks));
  }
}

void Clearing::put_all_back() {
  blocks_.clear();
  for (Spot& spot : spots_) {
    spot.now = spot.at_first;
    blocks_.add(shape_.blocks_in(spot.now.offer.tasks));
  }
}

void Clearing::refresh(const Spot& spot, State& state) const {
  Offer& offer = state.offer;
  offer.free = state.unwilling > 0 ? Resources{} : spot.all_gone;
  offer.free.take(state.held);
  offer.tasks = offer.free.cores == 0
                    ? 0
                    : std::min(spot.most_tasks,
                               capacity_for(shape_, snapshot_.nodes[offer.node], offer.free));
}

bool Clearing::has_room() {
  return has_the_blocks() && collect_offers() && has_layout(shape_, snapshot_.nodes, offers_);
}

std::optional<Layout> Clearing::best_layout() {
  if (!collect_offers()) return std::nullopt;
  return choose_layout(shape_, snapshot_.nodes, offers_, query_.preferences);
}

/// Returns whether the nodes that the job names are among them.
bool Clearing::collect_offers() {
  offers_.clear();
  for (const Spot& spot : spots_) {
    if (spot.now.offer.tasks > 0) offers_.push_back(spot.now.offer);
  }
  return std::ranges::count(offers_, true, &Offer::required) == std::ssize(*query_.required);
}

}  // namespace dovetail
