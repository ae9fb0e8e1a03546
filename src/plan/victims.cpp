#include "plan/victims.hpp"

#include <algorithm>
#include <compare>
#include <cstddef>
#include <functional>
#include <map>
#include <utility>

#include "model/weights.hpp"
#include "placement/block_counts.hpp"
#include "placement/chooser.hpp"
#include "plan/hole_scan.hpp"

namespace dovetail {
namespace {

Resources freed_by(const RunningJob& victim, const Share& share) {
  return victim.suspends ? Resources{.cores = share.taken.cores} : share.taken;
}

const std::vector<std::uint32_t>& victims_of(const Snapshot& snapshot, const Component& job) {
  return snapshot.victim_sets[static_cast<std::size_t>(job.victim_set)];
}

/// A running job on a node that the preemptor could use. The lowest is the first to go.
struct Candidate {
  /// False if it leaves anyway.
  bool stays = true;
  std::uint32_t standing = 0;
  /// Below zero once an earlier attempt has moved it to the front.
  std::int32_t moved = 0;
  /// Less the cores that it holds on such nodes, where large ones go first.
  std::int32_t smallness = 0;
  /// In the list of candidates.
  std::uint32_t place = 0;
  /// What it costs to preempt it.
  std::int64_t weight = 1;

  auto operator<=>(const Candidate&) const = default;
};

/// The nodes that could hold some of the preemptor's tasks, as candidates leave or stay.
class Clearing {
 public:
  /// At first, it is as if all had left.
  Clearing(Availability& availability, const NodeQuery& query)
      : availability_(availability),
        nodes_(availability.snapshot().nodes),
        query_(query),
        shape_(query.shape->shape),
        spot_of_(nodes_.size(), kNoSpot) {
    const Seconds now = availability.snapshot().now;
    NodeQuery at_once = query;
    at_once.until = now;
    const Level any{query.shape->block_level.nodes, shape_.filter, {.cores = 1}};
    HoleScan holes;
    for (holes.begin(availability, at_once, any, now, HoleScan::Range::ahead); !holes.done();
         holes.pop()) {
      const Offer offer = offer_of(availability, query, holes.node(), now);
      if (offer.tasks == 0) continue;
      spot_of_[offer.node] = spots_.size();
      spots_.push_back({offer, offer.free, offer.tasks});
    }
  }

  /// The view has the job leave when its exemption ends, but nobody would preempt it then.
  void keep_exempt(const RunningJob& job) {
    const Seconds now = availability_.snapshot().now;
    for (const Share& share : job.layout) {
      Spot* spot = spot_on(share.node);
      if (spot == nullptr) continue;
      Timeline& timeline =
          with_exempt_.try_emplace(share.node, availability_.timeline(share.node)).first->second;
      timeline.take({job.preemptable_from, job.end}, freed_by(job, share));
      spot->all_gone = timeline.room({now, now + query_.duration}).free;
    }
  }

  /// Counts the job as staying, until count() is called. Returns its cores on these nodes.
  std::int32_t keep(const RunningJob& job) { return change(job, 1, false); }
  void count() {
    for (Spot& spot : spots_) {
      refresh(spot);
      blocks_.add(shape_.blocks_in(spot.offer.tasks));
    }
  }
  void remove(const RunningJob& job) { change(job, -1, true); }
  void put_back(const RunningJob& job) { change(job, 1, true); }

  [[nodiscard]] bool has_room() {
    return blocks_.held_by_largest(shape_.max_nodes) >= shape_.blocks && collect_offers() &&
           has_layout(shape_, nodes_, offers_);
  }
  [[nodiscard]] std::optional<Layout> best_layout() {
    if (!collect_offers()) return std::nullopt;
    return choose_layout(shape_, nodes_, offers_, query_.preferences);
  }
  [[nodiscard]] const Resources& free_on(NodeIndex node) const {
    return spots_[spot_of_[node]].offer.free;
  }

 private:
  static constexpr std::size_t kNoSpot = ~std::size_t{0};

  struct Spot {
    Offer offer;
    Resources all_gone;
    std::int32_t most_tasks = 0;
    /// Of the candidates that stay: what they hold, and how many would not share the node.
    Resources held = {};
    std::int32_t unwilling = 0;
  };

  Spot* spot_on(NodeIndex node) {
    return spot_of_[node] != kNoSpot ? &spots_[spot_of_[node]] : nullptr;
  }

  std::int32_t change(const RunningJob& job, std::int32_t sign, bool recount) {
    const bool willing = Tenancy::of(job.owner).admits(query_.tenancy);
    std::int32_t cores = 0;
    for (const Share& share : job.layout) {
      Spot* spot = spot_on(share.node);
      if (spot == nullptr) continue;
      cores += share.taken.cores;
      if (sign > 0) spot->held += freed_by(job, share);
      if (sign < 0) spot->held.take(freed_by(job, share));
      spot->unwilling += willing ? 0 : sign;
      if (!recount) continue;
      blocks_.remove(shape_.blocks_in(spot->offer.tasks));
      refresh(*spot);
      blocks_.add(shape_.blocks_in(spot->offer.tasks));
    }
    return cores;
  }

  void refresh(Spot& spot) const {
    Offer& offer = spot.offer;
    offer.free = spot.unwilling > 0 ? Resources{} : spot.all_gone;
    offer.free.take(spot.held);
    offer.tasks =
        offer.free.cores == 0
            ? 0
            : std::min(spot.most_tasks, capacity_for(shape_, nodes_[offer.node], offer.free));
  }

  /// Returns whether the nodes that the job names are among them.
  bool collect_offers() {
    offers_.clear();
    for (const Spot& spot : spots_) {
      if (spot.offer.tasks > 0) offers_.push_back(spot.offer);
    }
    return std::ranges::count(offers_, true, &Offer::required) == std::ssize(*query_.required);
  }

  const Availability& availability_;
  const std::vector<Node>& nodes_;
  const NodeQuery& query_;
  const Shape& shape_;
  std::vector<Spot> spots_;
  /// By node.
  std::vector<std::size_t> spot_of_;
  std::map<NodeIndex, Timeline> with_exempt_;
  BlockCounts blocks_;
  std::vector<Offer> offers_;
};

/// Takes the candidates off their nodes in order. Few are needed, so it sorts no more than those.
class Eviction {
 public:
  struct Result {
    Preemption preemption;
    /// Of the victims that would have stayed: the highest standing, and their weight.
    std::pair<std::uint32_t, std::int64_t> harm;
    /// The place of the victim that came last in the order.
    std::uint32_t last_place = 0;
  };

  Eviction(const Snapshot& snapshot, const NodeQuery& query, std::span<const std::uint32_t> list,
           std::vector<Candidate> candidates, Clearing& clearing)
      : snapshot_(snapshot),
        query_(query),
        list_(list),
        clearing_(clearing),
        order_(std::move(candidates)) {
    // The list as it is given is in order but for those that leave anyway.
    std::ranges::stable_partition(order_, std::logical_not(), &Candidate::stays);
    if (std::ranges::is_sorted(order_)) sorted_ = order_.size();
  }

  /// Preempts the shortest head of the order that makes room, less those that prove needless.
  /// It leaves the clearing as it was.
  std::optional<Result> run() {
    const std::size_t all = order_.size();
    std::size_t least = 0;
    std::size_t most = 0;
    for (; most < all && !has_room_without(most); most = std::min(all, most + most / 2 + 1)) {
      least = most + 1;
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
    std::optional<Result> result;
    if (layout) result = with_needed_victims(std::move(*layout));
    evict(0);
    return result;
  }

 private:
  [[nodiscard]] const RunningJob& job_of(const Candidate& candidate) const {
    return snapshot_.running[list_[candidate.place]];
  }

  void evict(std::size_t count) {
    if (count > sorted_) {
      const auto nth = [&](std::size_t position) {
        return order_.begin() + static_cast<std::ptrdiff_t>(position);
      };
      constexpr std::size_t kFewest = 256;
      const auto first = nth(sorted_);
      sorted_ = std::min(order_.size(), std::max(kFewest, 2 * count));
      std::nth_element(first, nth(sorted_), order_.end());
      std::sort(first, nth(sorted_));
    }
    while (evicted_ < count) clearing_.remove(job_of(order_[evicted_++]));
    while (evicted_ > count) clearing_.put_back(job_of(order_[--evicted_]));
  }

  bool has_room_without(std::size_t count) {
    evict(count);
    return clearing_.has_room();
  }

  /// Spares each evicted job, the last first, that fits beside the layout.
  [[nodiscard]] Result with_needed_victims(Layout layout) const {
    std::map<NodeIndex, Resources> spare;
    for (const Share& share : layout) {
      spare.emplace(share.node, clearing_.free_on(share.node)).first->second.take(share.taken);
    }
    Result result{{std::move(layout), {}}, {}};
    for (std::size_t position = evicted_; position-- > 0;) {
      const Candidate& candidate = order_[position];
      const RunningJob& job = job_of(candidate);
      const bool fits = std::ranges::all_of(job.layout, [&](const Share& share) {
        const auto left = spare.find(share.node);
        return left == spare.end() || (left->second.covers(freed_by(job, share)) &&
                                       Tenancy::of(job.owner).admits(query_.tenancy));
      });
      if (!fits) {
        if (result.preemption.victims.empty()) result.last_place = candidate.place;
        result.preemption.victims.push_back(list_[candidate.place]);
        auto& [standing, weight] = result.harm;
        if (candidate.stays)
          result.harm = {std::max(standing, job.standing), weight + candidate.weight};
        continue;
      }
      for (const Share& share : job.layout) {
        if (const auto left = spare.find(share.node); left != spare.end()) {
          left->second.take(freed_by(job, share));
        }
      }
    }
    return result;
  }

  const Snapshot& snapshot_;
  const NodeQuery& query_;
  std::span<const std::uint32_t> list_;
  Clearing& clearing_;
  /// The first sorted_ of them are in their places.
  std::vector<Candidate> order_;
  std::size_t sorted_ = 0;
  std::size_t evicted_ = 0;
};

}  // namespace

std::optional<Preemption> choose_victims(Availability& availability, const NodeQuery& query,
                                         std::span<const std::uint32_t> candidates,
                                         const std::set<std::uint32_t>& preempted,
                                         bool spares_work) {
  const Snapshot& snapshot = availability.snapshot();
  // A long list of candidates is quicker looked up in a table than in the set.
  std::vector<bool> table;
  if (candidates.size() > preempted.size() / 2) {
    table.resize(snapshot.running.size());
    for (const std::uint32_t victim : preempted) table[victim] = true;
  }
  const auto is_preempted = [&](std::uint32_t victim) -> bool {
    return table.empty() ? preempted.contains(victim) : table[victim];
  };
  Clearing clearing(availability, query);
  std::vector<Candidate> by_size;
  by_size.reserve(candidates.size());
  for (std::uint32_t place = 0; place < candidates.size(); ++place) {
    const RunningJob& job = snapshot.running[candidates[place]];
    if (job.preemptable_from > snapshot.now) {
      clearing.keep_exempt(job);
    } else if (const std::int32_t cores = clearing.keep(job); cores > 0) {
      by_size.push_back({!job.leaving && !is_preempted(candidates[place]),
                         snapshot.strict_victim_order ? 0 : job.standing, 0, -cores, place,
                         spares_work ? work_done(job, snapshot.nodes, snapshot.now) : 1});
    }
  }
  clearing.count();

  std::vector<Candidate> as_listed = by_size;
  for (Candidate& candidate : as_listed) candidate.smallness = 0;
  auto best = Eviction(snapshot, query, candidates, as_listed, clearing).run();
  // The victim that completed the room may make most of the earlier ones needless.
  std::optional<Eviction::Result> latest = best;
  for (std::int32_t order = 1; order < snapshot.victim_reorders; ++order) {
    if (!latest || latest->preemption.victims.size() < 2) break;
    std::ranges::find(as_listed, latest->last_place, &Candidate::place)->moved = -order;
    latest = Eviction(snapshot, query, candidates, as_listed, clearing).run();
    if (latest && latest->harm < best->harm) best = latest;
  }
  // The given order may take many small jobs where one large one would do.
  if (!snapshot.strict_victim_order && (!best || best->harm.second > 0)) {
    auto other = Eviction(snapshot, query, candidates, std::move(by_size), clearing).run();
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

bool add_licence_holders(Availability& availability, const Component& job,
                         const std::set<std::uint32_t>& preempted, Booking& booking) {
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
  std::ranges::stable_partition(holders, [&](std::uint32_t victim) {
    return snapshot.running[victim].leaving || preempted.contains(victim);
  });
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

}  // namespace dovetail
