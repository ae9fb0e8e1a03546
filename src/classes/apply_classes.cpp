#include "classes/apply_classes.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <set>
#include <tuple>

#include "classes/class_order.hpp"
#include "classes/core_pools.hpp"
#include "classes/holdings.hpp"
#include "model/interner.hpp"

namespace dovetail {
namespace {

/// An owner waits this long for a node that is completing, whatever its ReclaimWithin.
constexpr Seconds kLeastPatience = 5;

/// What a class has to offer its own jobs.
struct OwnShare {
  NodeSet nodes;
  std::int64_t cores = 0;
  /// Whether any of it is not in the class's own use.
  bool has_vacancy = false;
  /// Set when its first job is met.
  std::optional<std::int32_t> borrowers;
  Seconds patience = 0;
};

bool is_of_several_classes(const Alternative& alternative) {
  return std::ranges::any_of(alternative.components, [&](const Component& each) {
    return each.owner.service_class != alternative.lead().owner.service_class;
  });
}

class QueueBuilder {
 public:
  QueueBuilder(Snapshot& snapshot, const Holdings& holdings)
      : snapshot_(snapshot),
        holdings_(holdings),
        cores_(snapshot, holdings),
        shares_(snapshot.classes.size()) {
    const std::vector<std::int64_t> owned = owned_cores(snapshot, holdings);
    std::vector<std::int64_t> used(owned.size());
    for (std::size_t position = 0; position < snapshot.running.size(); ++position) {
      const RunningJob& job = snapshot.running[position];
      if (!holdings.within_share[position]) continue;
      for (const Share& share : job.layout) used[index(job.owner)] += share.taken.cores;
    }
    for (NodeIndex node = 0; node < holdings.node_owner.size(); ++node) {
      const std::int32_t owner = holdings.node_owner[node];
      if (owner != kNoClass) shares_[static_cast<std::size_t>(owner)].nodes.push_back(node);
    }
    for (std::size_t position = 0; position < shares_.size(); ++position) {
      OwnShare& share = shares_[position];
      if (share.nodes.empty()) share.nodes = cores_.ground_of(static_cast<std::int32_t>(position));
      share.cores = owned[position];
      share.has_vacancy = used[position] < owned[position];
      const ServiceClass& settings = snapshot.classes[position].settings;
      if (settings.own > 0) waits_.insert(settings.reclaim_within);
      all_lend_ &= settings.own == 0 || settings.lends;
    }
  }

  /// The first jobs of a class book its share. Later ones may only fill what those leave vacant.
  void add_within_share(const Turn& turn) {
    const Alternative& submitted = snapshot_.alternative_at(turn.entry);
    const Component& lead = submitted.lead();
    if (lead.owner.service_class == kNoClass || turn.past_soft_limit || lead.rank.in_reservation ||
        is_of_several_classes(submitted)) {
      return;
    }
    OwnShare& share = shares_[index(lead.owner)];
    const bool books = turn.cores_ahead < share.cores;
    if (share.nodes.empty() || (!books && !share.has_vacancy)) return;
    if (!share.borrowers) list_borrowers(lead, share);
    add_entry(turn, books ? Use::books_share : Use::fills_share, [&](Component& job) {
      job.reclaims = true;
      job.victim_set = *share.borrowers;
      job.patience = std::max(job.patience, share.patience);
      if (!books) job.protection = Protection::now_only;
      confine(job, {job.owner.service_class, kWithinShare});
      add_claims(job, true);
      return !nodes_of(job).empty();
    });
  }

  void add_in_turn(const Turn& turn) {
    const bool past = turn.past_soft_limit;
    const Component& lead = snapshot_.component_at(turn.entry);
    const bool under_classes = !lead.rank.in_reservation && !snapshot_.classes.empty();
    const auto take_turn = [&](Component& job) {
      job.past_soft_limit = past;
      if (past) job.victim_set = -1;
      if (under_classes) confine_to_usable(job);
    };
    // Where nobody owns cores, the job need not wait for the pools of cores.
    if (under_classes && !cores_.empty()) {
      add_entry(turn, past ? Use::elsewhere_past_limit : Use::elsewhere, [&](Component& job) {
        take_turn(job);
        const std::uint32_t anywhere = job.request;
        confine(job, kFreeOfOwners);
        return job.request != anywhere && !nodes_of(job).empty();
      });
    }
    // Components of several classes have no one share, so each draws on that of its own class.
    if (under_classes && !cores_.empty() && !past &&
        is_of_several_classes(snapshot_.alternative_at(turn.entry))) {
      add_entry(turn, Use::several_shares, [&](Component& job) {
        const bool owns_cores = job.owner.service_class != kNoClass &&
                                !cores_.ground_of(job.owner.service_class).empty();
        if (owns_cores) confine(job, {job.owner.service_class, kWithinShare});
        if (!owns_cores) confine_to_usable(job);
        add_claims(job, owns_cores);
        return true;
      });
    }
    add_entry(turn, past ? Use::past_limit : Use::in_turn, [&](Component& job) {
      take_turn(job);
      if (under_classes) add_claims(job, false);
      return true;
    });
  }

  std::vector<QueueEntry> queue() && { return std::move(queue_); }

 private:
  /// The alternatives that classes and soft limits derive from each that a job was submitted with.
  enum class Use : std::uint8_t {
    books_share,
    fills_share,
    several_shares,
    in_turn,
    past_limit,
    elsewhere,
    elsewhere_past_limit,
    count
  };
  static constexpr std::int32_t kNotDerived = -1;
  static constexpr std::int32_t kUseless = -2;
  static constexpr auto kUses = static_cast<std::size_t>(Use::count);

  /// Which nodes a job may use: its class, and how soon it could give a node back.
  using Access = std::pair<std::int32_t, Seconds>;
  static constexpr Seconds kWithinShare = -1;
  static constexpr Access kFreeOfOwners{kNoClass, kWithinShare};

  static std::size_t index(const Owner& owner) {
    return static_cast<std::size_t>(owner.service_class);
  }
  [[nodiscard]] const ServiceClass& settings_of(const Owner& owner) const {
    return snapshot_.classes[index(owner)].settings;
  }

  /// derive(component) makes the alternative, once for all tasks of an array. False drops it.
  void add_entry(const Turn& turn, Use use, const auto& derive) {
    const std::uint32_t job = snapshot_.queue[turn.entry].job;
    std::int32_t& derived = derived_[turn.entry * kUses + static_cast<std::size_t>(use)];
    if (derived == kNotDerived) {
      Alternative alternative = snapshot_.alternative_at(turn.entry);
      std::vector<Alternative>& alternatives = snapshot_.waiting[job].alternatives;
      const bool useful = std::ranges::all_of(alternative.components, derive);
      derived = useful ? static_cast<std::int32_t>(alternatives.size()) : kUseless;
      if (useful) alternatives.push_back(std::move(alternative));
    }
    if (derived >= 0) queue_.push_back({job, static_cast<std::uint32_t>(derived), turn.copies});
  }

  /// To the nodes that are its class's, or nobody's, or that it could give back in time.
  void confine_to_usable(Component& job) {
    const bool borrows = job.owner.service_class == kNoClass || settings_of(job.owner).borrows;
    // Jobs whose limits lie between the same two values of ReclaimWithin may use the same nodes.
    const auto wait = waits_.lower_bound(job.time_limit);
    const Seconds gives_back_in = !borrows               ? kNever
                                  : job.requeueable      ? 0
                                  : wait == waits_.end() ? kNever
                                                         : *wait;
    if (gives_back_in > 0 || !all_lend_) confine(job, {job.owner.service_class, gives_back_in});
  }

  /// Users may put a running job into a reservation, so only one on its nodes counts as in it.
  [[nodiscard]] bool runs_in_reservation(const RunningJob& job) const {
    if (job.reservation == kNoReservation) return false;
    const Reservation& own = snapshot_.reservations[static_cast<std::size_t>(job.reservation)];
    return own.windows.front().start <= snapshot_.now && cores_on(job.layout, own.nodes) > 0;
  }

  /// Those that may be requeued and would not end in time, the youngest first.
  void list_borrowers(const Component& first, OwnShare& share) {
    const Seconds allowed = settings_of(first.owner).reclaim_within;
    const Seconds left = first.eligible_since + allowed - snapshot_.now;
    share.patience = std::max(kLeastPatience, left >= 0 ? std::min(left, allowed) : allowed);
    const bool counts_cores = settings_of(first.owner).unit == ServiceClass::Unit::core;
    std::vector<std::uint32_t> borrowers;
    for (std::uint32_t position = 0; position < snapshot_.running.size(); ++position) {
      const RunningJob& job = snapshot_.running[position];
      if (!job.requeueable || runs_in_reservation(job) || job.end <= snapshot_.now + share.patience)
        continue;
      if (job.owner.service_class == first.owner.service_class) continue;
      if (counts_cores && holdings_.within_share[position]) continue;
      if (cores_on(job.layout, share.nodes) > 0) borrowers.push_back(position);
    }
    std::sort(borrowers.begin(), borrowers.end(), [&](std::uint32_t a, std::uint32_t b) {
      const RunningJob& one = snapshot_.running[a];
      const RunningJob& other = snapshot_.running[b];
      return std::tie(one.start, one.id) > std::tie(other.start, other.id);
    });
    share.borrowers =
        borrowers.empty() ? -1 : static_cast<std::int32_t>(snapshot_.victim_sets.size());
    if (!borrowers.empty()) snapshot_.victim_sets.push_back(std::move(borrowers));
  }

  [[nodiscard]] NodeSet narrowed(const NodeSet& nodes, Access access) const {
    if (access == kFreeOfOwners) return cores_.free_of_owners(nodes);
    const auto [own, gives_back_in] = access;
    NodeSet result;
    if (gives_back_in == kWithinShare) {
      const NodeSet& share = shares_[static_cast<std::size_t>(own)].nodes;
      std::set_intersection(nodes.begin(), nodes.end(), share.begin(), share.end(),
                            std::back_inserter(result));
      return result;
    }
    for (const NodeIndex node : nodes) {
      const std::int32_t owner = holdings_.node_owner[node];
      if (owner == kNoClass || owner == access.first ||
          can_give_back(false, access.second,
                        snapshot_.classes[static_cast<std::size_t>(owner)].settings)) {
        result.push_back(node);
      }
    }
    return result;
  }

  void confine(Component& entry, Access access) {
    const auto [request, new_request] =
        requests_.try_emplace({entry.request, access}, entry.request);
    if (new_request) {
      Request narrow = snapshot_.requests[entry.request];
      const auto [set, new_set] =
          node_sets_.try_emplace({narrow.node_set, access}, narrow.node_set);
      if (new_set) {
        NodeSet nodes = narrowed(snapshot_.node_sets[narrow.node_set], access);
        if (nodes != snapshot_.node_sets[narrow.node_set]) set->second = intern_nodes_(nodes);
      }
      if (set->second != narrow.node_set) {
        narrow.node_set = set->second;
        narrow.confined = true;
        request->second = static_cast<std::uint32_t>(snapshot_.requests.size());
        snapshot_.requests.push_back(std::move(narrow));
      }
    }
    entry.request = request->second;
  }

  [[nodiscard]] const NodeSet& nodes_of(const Component& entry) const {
    return snapshot_.node_sets[snapshot_.requests[entry.request].node_set];
  }

  void add_claims(Component& job, bool within_share) const {
    if (cores_.empty()) return;
    const std::int64_t cores = estimated_cores(snapshot_.requests[job.request], snapshot_);
    const std::vector<Claim> claims = cores_.claims(job, cores, within_share, nodes_of(job));
    job.claims.insert(job.claims.end(), claims.begin(), claims.end());
  }

  Snapshot& snapshot_;
  const Holdings& holdings_;
  CorePools cores_;
  std::vector<OwnShare> shares_;
  std::set<Seconds> waits_;
  bool all_lend_ = true;
  Interner<NodeSet> intern_nodes_{snapshot_.node_sets};
  std::map<std::pair<std::uint32_t, Access>, std::uint32_t> requests_;
  std::map<std::pair<std::uint32_t, Access>, std::uint32_t> node_sets_;
  /// By entry and use: a position in the job's alternatives.
  std::vector<std::int32_t> derived_ = std::vector(snapshot_.queue.size() * kUses, kNotDerived);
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
