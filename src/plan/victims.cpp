#include "plan/victims.hpp"

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <utility>

#include "model/weights.hpp"

namespace dovetail {
namespace {

const RunningJobs& victims_of(const Snapshot& snapshot, const Component& job) {
  return snapshot.victim_sets[static_cast<std::size_t>(job.victim_set)];
}

/// Takes candidates off their nodes in some order, to see what that order costs.
class Eviction {
 public:
  struct Result {
    Preemption preemption;
    /// Of the victims that would have stayed: the highest standing, and their weight.
    std::pair<std::uint32_t, std::int64_t> harm;
  };

  Eviction(const Component& job, const Clearing::Views& views, const NodeQuery& query,
           const Clearing::Running& running, Clearing::Tables& tables)
      : snapshot_(views.cleared.snapshot()),
        job_(job),
        candidates_(running.candidates),
        cores_(running.cores),
        leaves_(running.leaves),
        clearing_(views, query, running, tables) {}

  /// Preempts the shortest head of the order that makes room, less those that prove needless.
  /// The victim that came last is the first of the result.
  std::optional<Result> run(std::span<const std::uint32_t> order) {
    if (evicted_ > 0) clearing_.put_all_back();
    order_ = order;
    evicted_ = 0;
    const std::size_t all = order.size();
    while (evicted_ < all && !clearing_.may_have_room()) evict(evicted_ + 1);
    std::size_t least = evicted_;
    std::size_t most = evicted_;
    for (std::size_t step = 1; most < all && !has_room_without(most); step *= 2) {
      least = most + 1;
      most = std::min(all, most + step);
    }
    while (least < most) {
      const std::size_t middle = (least + most) / 2;
      if (has_room_without(middle)) {
        most = middle;
      } else {
        least = middle + 1;
      }
    }
    evict(most);
    std::optional<Layout> layout = clearing_.best_layout();
    if (!layout) {
      // The head makes room, but on more leaves than --switches allows.
      evict(all);
      layout = clearing_.best_layout();
    }
    if (!layout) return std::nullopt;
    return with_needed_victims(std::move(*layout));
  }

 private:
  void evict(std::size_t count) {
    for (; evicted_ < count; ++evicted_) {
      cores_.prefetch(order_.subspan(evicted_));
      if (const std::uint32_t job = order_[evicted_]; !leaves_[job]) clearing_.remove(job);
    }
    for (; evicted_ > count; --evicted_) {
      if (const std::uint32_t job = order_[evicted_ - 1]; !leaves_[job]) clearing_.put_back(job);
    }
  }

  bool has_room_without(std::size_t count) {
    evict(count);
    return clearing_.has_room();
  }

  /// Those on the layout's nodes that have gone, the last first.
  [[nodiscard]] RunningJobs gone_from(const Layout& layout) const {
    RunningJobs present;
    for (const Share& share : layout) {
      for (const Candidates::Part& part : candidates_.on(share.node)) {
        if (!part.exempt) present.push_back(part.job);
      }
    }
    std::ranges::sort(present);
    present.erase(std::unique(present.begin(), present.end()), present.end());
    RunningJobs gone;
    for (std::size_t position = evicted_; position-- > 0;) {
      const std::uint32_t job = order_[position];
      if (!leaves_[job] && std::ranges::binary_search(present, job)) gone.push_back(job);
    }
    std::ranges::copy_if(present, std::back_inserter(gone), [&](auto job) { return leaves_[job]; });
    return gone;
  }

  /// Spares each evicted job, the last first, that fits beside the layout.
  [[nodiscard]] Result with_needed_victims(Layout layout) const {
    std::map<NodeIndex, Resources> spare;
    for (const Share& share : layout) {
      spare.emplace(share.node, clearing_.free_on(share.node)).first->second.take(share.taken);
    }
    Result result;
    for (const std::uint32_t position : gone_from(layout)) {
      const RunningJob& job = snapshot_.running[position];
      const bool fits = Tenancy::of(job.owner).admits(Tenancy::of(job_.owner)) &&
                        std::ranges::all_of(job.layout, [&](const Share& share) {
                          const auto left = spare.find(share.node);
                          return left == spare.end() || left->second.covers(freed_by(job, share));
                        });
      if (!fits) {
        add_victim(position, result);
        continue;
      }
      for (const Share& share : job.layout) {
        if (const auto left = spare.find(share.node); left != spare.end()) {
          left->second.take(freed_by(job, share));
        }
      }
    }
    result.preemption.layout = std::move(layout);
    return result;
  }

  void add_victim(std::uint32_t position, Result& result) const {
    result.preemption.victims.push_back(position);
    if (leaves_[position]) return;
    const RunningJob& job = snapshot_.running[position];
    auto& [standing, weight] = result.harm;
    standing = std::max(standing, job.standing);
    weight += job_.reclaims ? work_done(job, snapshot_.nodes, snapshot_.now) : 1;
  }

  const Snapshot& snapshot_;
  const Component& job_;
  const Candidates& candidates_;
  const HeldCores& cores_;
  const std::vector<bool>& leaves_;
  Clearing clearing_;
  std::span<const std::uint32_t> order_;
  std::size_t evicted_ = 0;
};

/// To the front of those of its standing, or of all if the order is strict.
void move_forward(const Snapshot& snapshot, std::uint32_t job, RunningJobs& order) {
  const auto own = std::ranges::find(order, job);
  const auto first = std::find_if(order.begin(), own, [&](std::uint32_t other) {
    return snapshot.strict_victim_order ||
           snapshot.running[other].standing == snapshot.running[job].standing;
  });
  std::rotate(first, own, own + 1);
}

}  // namespace

Victims::Victims(const Snapshot& snapshot) : snapshot_(snapshot) {
  leaves_.reserve(snapshot.running.size());
  for (const RunningJob& job : snapshot.running) {
    if (job.leaving) leavers_.push_back(static_cast<std::uint32_t>(leaves_.size()));
    leaves_.push_back(job.leaving);
  }
}

void Victims::note(std::span<const std::uint32_t> preempted) {
  for (const std::uint32_t job : preempted) {
    if (!leaves_[job]) leavers_.push_back(job);
    leaves_[job] = true;
  }
}

/// What those that go anyway leave behind is mostly booked by whoever preempted them, and stays so.
void Victims::update(Vacated& vacated, const Availability& cleared,
                     const Candidates& candidates) const {
  const auto is_spent = [&](NodeIndex node) {
    bool any_leaves = false;
    std::int32_t staying_cores = 0;
    for (const Candidates::Part& part : candidates.on(node)) {
      any_leaves |= leaves_[part.job];
      staying_cores += leaves_[part.job] || part.exempt ? 0 : part.freed.cores;
    }
    return !any_leaves || cleared.timeline(node).steps()[0].value.free.cores <= staying_cores;
  };
  std::erase_if(vacated.nodes, is_spent);
  for (; vacated.leavers_seen < leavers_.size(); ++vacated.leavers_seen) {
    for (const Share& share : snapshot_.running[leavers_[vacated.leavers_seen]].layout) {
      if (!is_spent(share.node)) vacated.nodes.insert(share.node);
    }
  }
}

std::optional<Preemption> Victims::choose(const Component& job, const Clearing::Views& views,
                                          const NodeQuery& query) {
  Candidates& candidates =
      candidates_.try_emplace(job.victim_set, snapshot_, victims_of(snapshot_, job)).first->second;
  candidates.drop(leaves_, leavers_.size());
  if (!cores_) cores_.emplace(snapshot_);
  Vacated for_once;
  Vacated& vacated =
      views.cleared.disregards_bookings() ? for_once : vacated_[views.cleared.view()];
  update(vacated, views.cleared, candidates);
  Eviction eviction(job, views, query, {candidates, *cores_, leaves_, vacated.nodes}, tables_);
  std::optional<Eviction::Result> best = eviction.run(candidates.as_listed());
  if (best && snapshot_.victim_reorders > 1) {
    // The victim that completed the room may make most of the earlier ones needless.
    RunningJobs order = candidates.as_listed();
    std::optional<Eviction::Result> latest = best;
    for (std::int32_t tried = 1; tried < snapshot_.victim_reorders; ++tried) {
      if (!latest || latest->preemption.victims.size() < 2 ||
          leaves_[latest->preemption.victims.front()])
        break;
      move_forward(snapshot_, latest->preemption.victims.front(), order);
      latest = eviction.run(order);
      if (latest && latest->harm < best->harm) best = latest;
    }
  }
  // The given order may take many small jobs where one large one would do.
  const std::int64_t least_weight = job.reclaims ? 0 : 1;
  if (!snapshot_.strict_victim_order && (!best || best->harm.second > least_weight)) {
    std::optional<Eviction::Result> other = eviction.run(candidates.largest_first());
    if (other && (!best || other->harm < best->harm)) best = std::move(other);
  }
  if (!best) return std::nullopt;
  return std::move(best->preemption);
}

std::vector<Occupation> reclaimable_licences(const Snapshot& snapshot, const Component& job) {
  std::vector<Occupation> held;
  for (const Claim& wanted : job.claims) {
    if (!snapshot.pools[wanted.pool].reclaimable || job.reclaims) continue;
    for (const std::uint32_t victim : victims_of(snapshot, job)) {
      const RunningJob& holder = snapshot.running[victim];
      const Interval time{std::max(snapshot.now, holder.preemptable_from), holder.end};
      for (const Claim& claim : holder.claims) {
        if (claim.pool != wanted.pool || holder.suspends) continue;
        held.push_back({time, {}, std::span(&claim, 1), {}, holder.reservation});
      }
    }
  }
  return held;
}

bool Victims::add_licence_holders(Availability& availability, const Component& job,
                                  Booking& booking) const {
  const Snapshot& snapshot = availability.snapshot();
  const auto reclaimable = [&](const Claim& claim) {
    return snapshot.pools[claim.pool].reclaimable;
  };
  if (job.reclaims || std::ranges::none_of(job.claims, reclaimable)) return true;
  // With all of them gone there is room. Each holder is put back, the last in order first, and
  // stays if there still is.
  std::vector<std::uint32_t> holders = victims_of(snapshot, job);
  std::erase_if(holders, [&](std::uint32_t victim) {
    const RunningJob& holder = snapshot.running[victim];
    return holder.suspends || std::ranges::none_of(holder.claims, reclaimable) ||
           std::ranges::count(booking.victims, victim) > 0;
  });
  std::ranges::stable_partition(holders, [&](std::uint32_t victim) { return leaves_[victim]; });
  std::ranges::stable_partition(holders, [&](std::uint32_t victim) {
    return snapshot.running[victim].preemptable_from <= snapshot.now;
  });
  const auto put_back = [&](const RunningJob& holder, std::int64_t sign) {
    const Interval time{std::max(snapshot.now, holder.preemptable_from), holder.end};
    for (const Claim& claim : holder.claims) {
      if (!reclaimable(claim) || std::ranges::count(job.claims, claim.pool, &Claim::pool) == 0)
        continue;
      availability.pool(claim.pool).take(time, sign * claim.value);
    }
  };
  const auto has_room = [&] {
    return std::ranges::all_of(job.claims, [&](const Claim& claim) {
      return !reclaimable(claim) ||
             availability.pool(claim.pool).holds_until(booking.time, claim.value) ==
                 booking.time.end;
    });
  };
  std::vector<std::uint32_t> spared;
  bool possible = true;
  for (auto victim = holders.rbegin(); victim != holders.rend(); ++victim) {
    const RunningJob& holder = snapshot.running[*victim];
    put_back(holder, 1);
    if (has_room()) {
      spared.push_back(*victim);
      continue;
    }
    put_back(holder, -1);
    possible &= holder.preemptable_from <= snapshot.now;
    booking.victims.push_back(*victim);
  }
  for (const std::uint32_t victim : spared) put_back(snapshot.running[victim], -1);
  return possible;
}

Seconds Victims::free_beside_spared(Availability& cleared, const Component& job,
                                    const Booking& booking, Seconds until) const {
  RunningJobs gone = booking.victims;
  std::ranges::sort(gone);
  const auto stay_of = [&](std::uint32_t candidate) {
    const RunningJob& spared = snapshot_.running[candidate];
    return std::ranges::binary_search(gone, candidate)
               ? Interval{}
               : Interval{std::max(snapshot_.now, spared.preemptable_from), spared.end};
  };
  Interval time{booking.time.start, until};
  for (const Share& share : booking.layout) {
    Timeline left = cleared.timeline(share.node);
    for (const Candidates::Part& part : candidates_.at(job.victim_set).on(share.node)) {
      // One in its grace time is there until that is over.
      if (!leaves_[part.job] || snapshot_.running[part.job].leaving)
        left.take(stay_of(part.job), part.freed);
    }
    time.end = left.holds_until(time, share.taken, Tenancy::of(job.owner));
  }
  for (const Claim& wanted : job.claims) {
    if (!snapshot_.pools[wanted.pool].reclaimable || job.reclaims) continue;
    PoolTimeline left = cleared.pool(wanted.pool);
    for (const std::uint32_t candidate : victims_of(snapshot_, job)) {
      const RunningJob& holder = snapshot_.running[candidate];
      for (const Claim& claim : holder.claims) {
        if (claim.pool == wanted.pool && !holder.suspends)
          left.take(stay_of(candidate), claim.value);
      }
    }
    time.end = left.holds_until(time, wanted.value);
  }
  return std::max(time.end, std::min(until, booking.time.end));
}

}  // namespace dovetail
