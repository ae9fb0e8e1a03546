#include "plan/clearing.hpp"

#include <algorithm>
#include <utility>

#include "placement/chooser.hpp"
#include "plan/hole_scan.hpp"
#include "plan/node_search.hpp"

namespace dovetail {

namespace {

/// Beside the nodes of its blocks, a job chooses among this many for its remainder, unless it
/// matters how its nodes lie.
std::int32_t enough_holders(const NodeQuery& query) {
  const Shape& shape = query.shape->shape;
  if (shape.remainder_tasks == 0) return 0;
  const bool any_will_do =
      shape.takes_any_nodes() && query.required->empty() && query.preferences.max_switches == 0;
  return any_will_do ? std::min(shape.blocks, shape.max_nodes) + std::int32_t{kTiesCompared}
                     : kUnlimited;
}

}  // namespace

Clearing::Clearing(const Views& views, const NodeQuery& query, const Running& running,
                   Tables& tables)
    : cleared_(views.cleared),
      snapshot_(cleared_.snapshot()),
      query_(query),
      shape_(query.shape->shape),
      running_(running),
      gone_(running.leaves.size()),
      spots_(tables.spots_),
      seen_(tables.seen_),
      touched_(tables.touched_),
      room_(tables.room_),
      enough_holders_(enough_holders(query)) {
  for (const NodeIndex node : touched_) seen_[node] = {};
  seen_.resize(snapshot_.nodes.size());
  touched_.clear();
  spots_.clear();
  room_.begin(shape_, snapshot_.nodes, query.preferences);
  const Seconds now = snapshot_.now;
  NodeQuery at_once = query;
  at_once.until = now;
  const Level any{query.shape->block_level.nodes, shape_.filter, {.cores = 1}};
  HoleScan holes;
  for (holes.begin(views.as_it_is, at_once, any, now, HoleScan::Range::ahead); !holes.done();
       holes.pop()) {
    see(holes.node());
  }
  for (const NodeIndex node : running.vacated) see(node);
}

Clearing::Seen& Clearing::touch(NodeIndex node) {
  if (!std::exchange(seen_[node].is_touched, true)) touched_.push_back(node);
  return seen_[node];
}

void Clearing::see(NodeIndex node) {
  std::uint32_t& position = touch(node).spot;
  if (position != kUnseen) return;
  const std::optional<Spot> spot = look_at(node);
  position = spot ? static_cast<std::uint32_t>(spots_.size()) : kUseless;
  if (spot) count(spots_.emplace_back(*spot).now.offer, 0);
}

std::optional<Clearing::Spot> Clearing::look_at(NodeIndex node) const {
  if (!query_.shape->block_level.has(node, snapshot_.nodes)) return std::nullopt;
  const Seconds now = snapshot_.now;
  const Offer offer = offer_of(cleared_, query_, node, now);
  if (offer.tasks == 0) return std::nullopt;
  Spot spot{offer.free, offer.tasks, {offer}, {offer}};
  std::optional<Timeline> with_exempt;
  for (const Candidates::Part& part : running_.candidates.on(node)) {
    if (part.exempt) {
      const RunningJob& job = snapshot_.running[part.job];
      // The view has the job leave when its exemption ends, but nobody would preempt it then.
      if (!with_exempt) with_exempt = cleared_.timeline(node);
      with_exempt->take({job.preemptable_from, job.end}, part.freed);
    } else if (!running_.leaves[part.job]) {
      const std::int32_t unwilling = part.tenancy.admits(query_.tenancy) ? 0 : 1;
      spot.at_first.add(part.freed, unwilling);
      if (!gone_[part.job]) spot.now.add(part.freed, unwilling);
    }
  }
  if (with_exempt) spot.all_gone = with_exempt->room({now, now + query_.duration}).free;
  refresh(spot, spot.at_first);
  refresh(spot, spot.now);
  return spot;
}

std::int32_t Clearing::least_cores_of_use() const {
  const IndexedShape& shape = *query_.shape;
  return (holders_ < enough_holders_ ? shape.remainder_level : shape.block_level).need.cores;
}

void Clearing::remove(std::uint32_t job) {
  gone_[job] = true;
  for (const auto& [node, cores, tenancy] : running_.cores.of(job)) {
    Seen& seen = touch(node);
    seen.cores_gone += cores;
    if (seen.spot != kUnseen) {
      change(job, node, -1);
    } else if (seen.cores_gone >= least_cores_of_use() || !tenancy.admits(query_.tenancy)) {
      see(node);
    }
  }
}

void Clearing::put_back(std::uint32_t job) {
  gone_[job] = false;
  for (const HeldCores::Held& held : running_.cores.of(job)) {
    seen_[held.node].cores_gone -= held.cores;
    change(job, held.node, 1);
  }
}

void Clearing::change(std::uint32_t job, NodeIndex node, std::int32_t sign) {
  if (seen_[node].spot >= kUseless) return;
  Spot& spot = spots_[seen_[node].spot];
  const Candidates::Part& part =
      *std::ranges::find(running_.candidates.on(node), job, &Candidates::Part::job);
  State& state = spot.now;
  const std::int32_t tasks_before = state.offer.tasks;
  if (sign > 0) state.held += part.freed;
  if (sign < 0) state.held.take(part.freed);
  state.unwilling += part.tenancy.admits(query_.tenancy) ? 0 : sign;
  refresh(spot, state);
  count(state.offer, tasks_before);
}

void Clearing::count(const Offer& offer, std::int32_t tasks_before) {
  room_.add(offer.node, offer.tasks - tasks_before);
  if (offer.tasks >= shape_.remainder_tasks) ++holders_;
  if (tasks_before >= shape_.remainder_tasks) --holders_;
}

void Clearing::put_all_back() {
  gone_.assign(gone_.size(), false);
  for (const NodeIndex node : touched_) seen_[node].cores_gone = 0;
  room_.begin(shape_, snapshot_.nodes, query_.preferences);
  holders_ = 0;
  for (Spot& spot : spots_) count((spot.now = spot.at_first).offer, 0);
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
  return may_have_room() && collect_offers() && has_layout(shape_, snapshot_.nodes, offers_);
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
