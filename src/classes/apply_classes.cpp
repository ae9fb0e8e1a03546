#include "classes/apply_classes.hpp"

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <map>
#include <optional>
#include <tuple>
#include <utility>

#include "classes/borrowers.hpp"
#include "classes/class_order.hpp"
#include "classes/confinement.hpp"
#include "classes/holdings.hpp"
#include "classes/ownership_pools.hpp"
#include "classes/sizes.hpp"

namespace dovetail {
namespace {

using Draw = OwnershipPools::Draw;

/// An owner waits this long for a node that is completing, whatever its ReclaimWithin.
constexpr Seconds kLeastPatience = 5;

/// Whom a class's jobs may have requeued. It is settled when the first of them is met.
struct Recall {
  /// In Snapshot::victim_sets, or -1.
  std::int32_t victim_set = -1;
  Seconds patience = 0;
};

/// What a class has to offer its own jobs.
struct OwnShare {
  /// Whether any of it is not in the class's own use.
  bool has_vacancy = false;
  std::optional<Recall> within;
  std::optional<Recall> wide;
};

bool is_of_several_classes(const Alternative& alternative) {
  return std::ranges::any_of(alternative.components, [&](const Component& each) {
    return each.owner.service_class != alternative.lead().owner.service_class;
  });
}

Seconds patience_of(const ServiceClass& settings, const Component& first, Seconds now) {
  const Seconds allowed = settings.reclaim_within;
  const Seconds left = first.eligible_since + allowed - now;
  // A borrower that ends within its grace would leave no sooner for a warning.
  return std::max(
      {kLeastPatience, settings.reclaim_grace, left >= 0 ? std::min(left, allowed) : allowed});
}

class QueueBuilder {
 public:
  QueueBuilder(Snapshot& snapshot, const Holdings& holdings)
      : snapshot_(snapshot), holdings_(holdings), shares_(snapshot.classes.size()) {
    std::vector<std::int64_t> used(shares_.size());
    for (std::size_t position = 0; position < snapshot.running.size(); ++position) {
      const RunningJob& job = snapshot.running[position];
      if (!holdings.within_share[position]) continue;
      for (const Share& share : job.layout) used[index(job.owner)] += share.taken.cores;
    }
    for (std::size_t own = 0; own < shares_.size(); ++own) {
      for (const NodeIndex node : holdings.share_nodes[own])
        used[own] -= snapshot.nodes[node].capacity.cores;
      shares_[own].has_vacancy =
          is_pooled(snapshot.classes[own].settings) ? pools_.vacant(own) > 0 : used[own] < 0;
    }
  }

  /// The first jobs of a class book its share. Later ones may only fill what those leave vacant.
  void add_within_share(const Turn& turn) {
    const Alternative& submitted = snapshot_.alternative_at(turn.entry);
    const Component& lead = submitted.lead();
    if (!has_share(lead.owner) || turn.past_soft_limit || turn.goal_start ||
        lead.rank.in_reservation || is_of_several_classes(submitted)) {
      return;
    }
    const std::size_t own = index(lead.owner);
    OwnShare& share = shares_[own];
    const bool books = !turn.behind_share && !turn.past_queued_limit;
    if (!books && !share.has_vacancy) return;
    if (!share.within) {
      const Seconds patience = patience_of(snapshot_.classes[own].settings, lead, snapshot_.now);
      share.within = Recall{add_victim_set(borrowers_.of(own, patience)), patience};
    }
    add_entries(turn, books ? Use::books_share : Use::fills_share, [&](Component& job) {
      let_reclaim(job, *share.within);
      if (!books) job.protection = Protection::now_only;
      return only_if(confinement_.to_share(job), Draw::own_share);
    });
  }

  void add_in_turn(const Turn& turn) {
    if (turn.goal_start) {
      add_for_goal(turn);
      return;
    }
    const bool under_classes =
        !snapshot_.component_at(turn.entry).rank.in_reservation && !snapshot_.classes.empty();
    if (under_classes) {
      add_on_further_classes(turn);
      add_on_several_shares(turn);
      add_if_wide(turn);
    }
    add_entries(turn, Use::in_turn, [&](Component& job) -> std::optional<Draw> {
      if (!under_classes) return Draw::nothing;
      confinement_.to_usable(job);
      return Draw::beyond_share;
    });
  }

  std::vector<QueueEntry> queue() && { return std::move(queue_); }

 private:
  /// The alternatives that classes and soft limits derive from each that a job was submitted with.
  enum class Use : std::uint8_t {
    books_share,
    fills_share,
    goal,
    further_class,
    several_shares,
    wide,
    in_turn
  };
  /// Positions in a job's alternatives, from the first up to the second.
  using Range = std::pair<std::size_t, std::size_t>;

  static std::size_t index(const Owner& owner) {
    return static_cast<std::size_t>(owner.service_class);
  }
  static std::optional<Draw> only_if(bool has_nodes, Draw draw) {
    return has_nodes ? std::optional(draw) : std::nullopt;
  }
  static void let_reclaim(Component& job, const Recall& recall) {
    job.reclaims = true;
    job.victim_set = recall.victim_set;
    job.patience = std::max(job.patience, recall.patience);
  }
  [[nodiscard]] bool has_share(const Owner& owner) const {
    return owner.service_class != kNoClass && !holdings_.share_nodes[index(owner)].empty();
  }

  std::int32_t add_victim_set(Borrowers::List victims) {
    if (victims.empty()) return -1;
    snapshot_.victim_sets.push_back(std::move(victims));
    return static_cast<std::int32_t>(snapshot_.victim_sets.size() - 1);
  }

  void add_for_goal(const Turn& turn) {
    const auto derive = [&](Component& job) {
      job.serves_goal = true;
      job.not_before = std::max(job.not_before, *turn.goal_start);
      job.victim_set = -1;
      return only_if(confinement_.to_unborrowed(job), Draw::unowned);
    };
    add_entries(turn, Use::goal, derive, *turn.goal_start);
  }

  void add_on_further_classes(const Turn& turn) {
    if (snapshot_.alternative_at(turn.entry).components.size() > 1) return;
    // A copy, as the job's alternatives move when it gets more.
    for (const std::int32_t further :
         std::vector(snapshot_.component_at(turn.entry).further_classes)) {
      const auto derive = [&](Component& job) {
        job.owner.service_class = further;
        job.owner.excludes_other_classes =
            is_dealt_nodes(snapshot_.classes[index(job.owner)].settings);
        return only_if(confinement_.to_share(job), Draw::own_share);
      };
      add_entries(turn, Use::further_class, derive, further);
    }
  }

  /// Components of several classes have no one share, so each draws on that of its own class.
  void add_on_several_shares(const Turn& turn) {
    if (pools_.empty() || turn.past_soft_limit ||
        !is_of_several_classes(snapshot_.alternative_at(turn.entry))) {
      return;
    }
    add_entries(turn, Use::several_shares, [&](Component& job) {
      return has_share(job.owner) && is_pooled(snapshot_.classes[index(job.owner)].settings)
                 ? only_if(confinement_.to_share(job), Draw::own_share)
                 : only_if(confinement_.to_usable(job), Draw::beyond_share);
    });
  }

  /// A job that is wider than its class's share reclaims the share, and takes the rest in its turn.
  void add_if_wide(const Turn& turn) {
    const std::vector<Component>& components = snapshot_.alternative_at(turn.entry).components;
    const Component& lead = components.front();
    if (std::ranges::none_of(components, [&](const Component& job) { return is_wide(job); }))
      return;
    const bool reclaims = components.size() == 1 && !turn.past_soft_limit &&
                          lead.not_before <= snapshot_.now && wide_recall(lead).victim_set >= 0;
    if (!reclaims && pools_.empty()) return;
    add_entries(turn, Use::wide, [&](Component& job) {
      const Draw draw = is_wide(job) ? Draw::share_and_beyond : Draw::beyond_share;
      if (reclaims) let_reclaim(job, wide_recall(job));
      return only_if(confinement_.to_usable(job), draw);
    });
  }

  const Recall& wide_recall(const Component& first) {
    const std::size_t own = index(first.owner);
    std::optional<Recall>& recall = shares_[own].wide;
    if (!recall) {
      const Seconds patience = patience_of(snapshot_.classes[own].settings, first, snapshot_.now);
      recall = Recall{add_victim_set(borrowers_.for_wide_job(
                          own, patience, snapshot_.requests[first.request], pools_.vacant(own))),
                      patience};
    }
    return *recall;
  }

  /// It could use some of its class's share, but needs more than that.
  bool is_wide(const Component& job) {
    if (!has_share(job.owner)) return false;
    const ClassNodes& each = snapshot_.classes[index(job.owner)];
    const Request& request = snapshot_.requests[job.request];
    const auto [known, added] = usable_shares_.try_emplace({request.node_set, index(job.owner)});
    NodeSet& nodes = known->second;
    if (added) {
      std::ranges::copy_if(holdings_.share_nodes[index(job.owner)], std::back_inserter(nodes),
                           [&](NodeIndex node) {
                             return snapshot_.nodes[node].usable &&
                                    contains(snapshot_.node_sets[request.node_set], node);
                           });
    }
    if (nodes.empty()) return false;
    if (!is_pooled(each.settings)) return !is_within(request, snapshot_, nodes, nodes.size());
    return amount_for(each, estimated_size(request, snapshot_.nodes[nodes.front()])) >
           owned_amount(each.settings);
  }

  /// derive(component) makes the alternative, and says what it draws on. Nothing drops it. That is
  /// done once for all tasks of an array that have the same use and `variant`.
  void add_entries(const Turn& turn, Use use, const auto& derive, std::int64_t variant = 0) {
    const std::uint32_t job = snapshot_.queue[turn.entry].job;
    Range range;
    if (snapshot_.waiting[job].copies == 1) {
      range = add_alternatives(turn, derive);
    } else {
      const auto [known, added] = derived_.try_emplace(
          {turn.entry, use, variant, turn.past_soft_limit, turn.past_queued_limit});
      if (added) known->second = add_alternatives(turn, derive);
      range = known->second;
    }
    for (std::size_t each = range.first; each < range.second; ++each)
      queue_.push_back({job, static_cast<std::uint32_t>(each), turn.copies});
  }

  Range add_alternatives(const Turn& turn, const auto& derive) {
    Alternative whole = snapshot_.alternative_at(turn.entry);
    draws_.clear();
    for (Component& job : whole.components) {
      job.past_soft_limit = turn.past_soft_limit;
      job.past_queued_limit = turn.past_queued_limit;
      if (turn.past_soft_limit) job.victim_set = -1;
      if (turn.past_queued_limit) job.protection = std::max(job.protection, Protection::estimated);
      const std::optional<Draw> draw = derive(job);
      if (!draw) return {};
      draws_.push_back(*draw);
    }
    std::vector<Alternative>& alternatives =
        snapshot_.waiting[snapshot_.queue[turn.entry].job].alternatives;
    const std::size_t first = alternatives.size();
    if (add_claims(whole)) add_by_region(whole, alternatives);
    alternatives.push_back(std::move(whole));
    return {first, alternatives.size()};
  }

  /// Returns whether they hold for only some of its nodes.
  bool add_claims(Alternative& alternative) {
    bool partly = false;
    for (std::size_t i = 0; i < draws_.size() && !pools_.empty(); ++i)
      partly |= pools_.add_claims(alternative.components[i], draws_[i]);
    return partly;
  }

  void add_by_region(const Alternative& whole, std::vector<Alternative>& alternatives) {
    const auto is_ours = [&](const Claim& claim) {
      return snapshot_.pools[claim.pool].is_of_classes();
    };
    const std::uint32_t nodes = snapshot_.requests[whole.lead().request].node_set;
    for (const std::int32_t region : pools_.best_regions(nodes)) {
      Alternative part = whole;
      const auto narrow = [&](Component& job) {
        std::erase_if(job.claims, is_ours);
        return confinement_.to_region(job, region);
      };
      if (!std::ranges::all_of(part.components, narrow)) continue;
      add_claims(part);
      alternatives.push_back(std::move(part));
    }
  }

  Snapshot& snapshot_;
  const Holdings& holdings_;
  OwnershipPools pools_{snapshot_, holdings_};
  Confinement confinement_{snapshot_, holdings_, pools_};
  Borrowers borrowers_{snapshot_, holdings_};
  std::vector<OwnShare> shares_;
  /// By node set and class.
  std::map<std::pair<std::uint32_t, std::size_t>, NodeSet> usable_shares_;
  std::map<std::tuple<std::uint32_t, Use, std::int64_t, bool, bool>, Range> derived_;
  /// Beside the components of the alternative that is being made.
  std::vector<Draw> draws_;
  std::vector<QueueEntry> queue_;
};

}  // namespace

void apply_classes(Snapshot& snapshot) {
  if (snapshot.queue.empty() || (snapshot.classes.empty() && snapshot.soft_limits.empty())) return;
  const Holdings holdings = derive_holdings(snapshot);
  const std::vector<Turn> turns = order_by_class(snapshot, holdings);
  QueueBuilder builder(snapshot, holdings);
  for (const Turn& turn : turns) builder.add_within_share(turn);
  for (const Turn& turn : turns) builder.add_in_turn(turn);
  snapshot.queue = std::move(builder).queue();
}

}  // namespace dovetail
