#include "plan/victims.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "placement/chooser.hpp"
#include "placement/packing.hpp"

namespace dovetail {
namespace {

using Victims = std::vector<std::uint32_t>;

Resources freed_by(const RunningJob& victim, const Share& share) {
  return victim.suspends ? Resources{.cores = share.taken.cores} : share.taken;
}

class VictimChoice {
 public:
  VictimChoice(const Availability& availability, const NodeQuery& query)
      : snapshot_(availability.snapshot()), query_(query), shape_(query.shape->shape) {
    for (const NodeIndex node : *query.shape->block_level.nodes) {
      if (!shape_.filter.admits(snapshot_.nodes[node])) continue;
      const Offer offer = offer_of(availability, query, node, snapshot_.now);
      if (offer.tasks > 0 || offer.required) all_gone_.emplace(node, offer);
    }
  }

  /// The cores that the victim holds on nodes that the preemptor could use.
  [[nodiscard]] std::int64_t useful_cores(std::uint32_t victim) const {
    std::int64_t cores = 0;
    for (const Share& share : snapshot_.running[victim].layout) {
      if (all_gone_.contains(share.node)) cores += share.taken.cores;
    }
    return cores;
  }

  /// Preempts the shortest head of the list that makes room, less those that prove needless.
  [[nodiscard]] std::optional<Preemption> from_the_head(const Victims& order) const {
    auto kept = std::partition_point(order.begin(), order.end(), [&](const auto& first_kept) {
      return !can_pack(shape_, offers_keeping({&first_kept, order.data() + order.size()}));
    });
    std::vector<Offer> offers = offers_keeping({kept, order.end()});
    std::optional<Layout> layout = choose_layout(shape_, snapshot_.nodes, offers, query_.preferences);
    if (!layout) {
      // The head makes room, but on more leaves than --switches allows.
      kept = order.end();
      offers = offers_keeping({});
      layout = choose_layout(shape_, snapshot_.nodes, offers, query_.preferences);
    }
    if (!layout) return std::nullopt;
    Victims victims = needed({order.begin(), kept}, *layout, offers);
    return Preemption{std::move(*layout), std::move(victims)};
  }

 private:
  [[nodiscard]] std::vector<Offer> offers_keeping(std::span<const std::uint32_t> kept) const {
    std::map<NodeIndex, Offer> by_node = all_gone_;
    for (const std::uint32_t position : kept) {
      const RunningJob& job = snapshot_.running[position];
      for (const Share& share : job.layout) {
        const auto offer = by_node.find(share.node);
        if (offer == by_node.end()) continue;
        offer->second.free.take(freed_by(job, share));
        if (!Tenancy::of(job.owner).admits(query_.tenancy)) offer->second.free = {};
      }
    }
    std::vector<Offer> offers;
    for (auto& [node, offer] : by_node) {
      offer.tasks = std::min(offer.tasks, capacity_for(shape_, snapshot_.nodes[node], offer.free));
      if (offer.tasks > 0 || offer.required) offers.push_back(offer);
    }
    return offers;
  }

  /// Spares each victim, the last first, that fits beside the layout.
  [[nodiscard]] Victims needed(std::span<const std::uint32_t> victims, const Layout& layout,
                               std::span<const Offer> offers) const {
    std::map<NodeIndex, Resources> spare;
    for (const Share& share : layout) {
      const auto before = [&](const Offer& offer) { return offer.node < share.node; };
      Resources& left = spare[share.node];
      left = std::partition_point(offers.begin(), offers.end(), before)->free;
      left.take(share.taken);
    }
    Victims result;
    for (auto victim = victims.rbegin(); victim != victims.rend(); ++victim) {
      const RunningJob& job = snapshot_.running[*victim];
      const bool fits = std::all_of(job.layout.begin(), job.layout.end(), [&](const Share& share) {
        const auto left = spare.find(share.node);
        return left == spare.end() || (left->second.covers(freed_by(job, share)) &&
                                       Tenancy::of(job.owner).admits(query_.tenancy));
      });
      if (!fits) {
        result.push_back(*victim);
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
  const Shape& shape_;
  std::map<NodeIndex, Offer> all_gone_;
};

}  // namespace

std::optional<Preemption> choose_victims(const Availability& availability, const NodeQuery& query,
                                         std::span<const std::uint32_t> candidates,
                                         const std::set<std::uint32_t>& preempted) {
  const Snapshot& snapshot = availability.snapshot();
  const VictimChoice choice(availability, query);
  std::map<std::uint32_t, std::int64_t> cores;
  Victims order;
  for (const std::uint32_t victim : candidates) {
    cores[victim] = choice.useful_cores(victim);
    if (cores[victim] > 0) order.push_back(victim);
  }
  const auto first_to_go = [&](std::uint32_t victim) {
    const RunningJob& job = snapshot.running[victim];
    return std::pair(!job.leaving && !preempted.contains(victim), job.standing);
  };
  const auto harm = [&](const Preemption& preemption) {
    std::pair<std::uint32_t, std::size_t> standing_and_count;
    for (const std::uint32_t victim : preemption.victims) {
      const auto [stays_otherwise, standing] = first_to_go(victim);
      if (!stays_otherwise) continue;
      standing_and_count = {std::max(standing_and_count.first, standing),
                            standing_and_count.second + 1};
    }
    return standing_and_count;
  };
  std::stable_sort(order.begin(), order.end(),
                   [&](auto a, auto b) { return first_to_go(a) < first_to_go(b); });
  std::optional<Preemption> in_order = choice.from_the_head(order);

  // The given order may take many small jobs where one large one would do.
  std::stable_sort(order.begin(), order.end(), [&](auto a, auto b) {
    return std::tuple(first_to_go(a), -cores[a]) < std::tuple(first_to_go(b), -cores[b]);
  });
  std::optional<Preemption> largest_first = choice.from_the_head(order);
  const bool gentler = largest_first && (!in_order || harm(*largest_first) < harm(*in_order));
  return gentler ? largest_first : in_order;
}

}  // namespace dovetail
