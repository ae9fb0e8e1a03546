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
    const Component& job = snapshot_.queue[turn.entry];
    if (job.owner.service_class == kNoClass || turn.past_soft_limit || job.rank.in_reservation)
      return;
    OwnShare& share = shares_[index(job.owner)];
    const bool books = turn.cores_ahead < share.cores;
    if (share.nodes.empty() || (!books && !share.has_vacancy)) return;
    if (!share.borrowers) list_borrowers(job, share);

    Component entry = job;
    entry.copies = turn.copies;
    entry.reclaims = true;
    entry.victim_set = *share.borrowers;
    entry.patience = std::max(job.patience, share.patience);
    if (!books) entry.protection = Protection::now_only;
    confine(entry, {job.owner.service_class, kWithinShare});
    add_with_claims(std::move(entry), true);
  }

  void add_in_turn(const Turn& turn) {
    Component entry = snapshot_.queue[turn.entry];
    entry.copies = turn.copies;
    entry.past_soft_limit = turn.past_soft_limit;
    if (turn.past_soft_limit) entry.victim_set = -1;
    if (entry.rank.in_reservation || snapshot_.classes.empty()) {
      queue_.push_back(std::move(entry));
      return;
    }
    const bool borrows = entry.owner.service_class == kNoClass || settings_of(entry.owner).borrows;
    // Jobs whose limits lie between the same two values of ReclaimWithin may use the same nodes.
    const auto wait = waits_.lower_bound(entry.time_limit);
    const Seconds gives_back_in = !borrows               ? kNever
                                  : entry.requeueable    ? 0
                                  : wait == waits_.end() ? kNever
                                                         : *wait;
    if (gives_back_in > 0 || !all_lend_) confine(entry, {entry.owner.service_class, gives_back_in});
    add_with_claims(std::move(entry), false);
  }

  std::vector<Component> queue() && { return std::move(queue_); }

 private:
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

  /// Those that may be requeued and would not end in time, the youngest first.
  void list_borrowers(const Component& first, OwnShare& share) {
    const Seconds allowed = settings_of(first.owner).reclaim_within;
    const Seconds left = first.eligible_since + allowed - snapshot_.now;
    share.patience = std::max(kLeastPatience, left >= 0 ? std::min(left, allowed) : allowed);
    const bool counts_cores = settings_of(first.owner).unit == ServiceClass::Unit::core;
    std::vector<std::uint32_t> borrowers;
    for (std::uint32_t position = 0; position < snapshot_.running.size(); ++position) {
      const RunningJob& job = snapshot_.running[position];
      if (!job.requeueable || job.reservation != kNoReservation ||
          job.end <= snapshot_.now + share.patience)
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

  void add_with_claims(Component entry, bool within_share) {
    if (within_share && nodes_of(entry).empty() && entry.group == 0) return;
    if (!cores_.empty()) {
      const std::int64_t cores = estimated_cores(snapshot_.requests[entry.request], snapshot_);
      const std::vector<Claim> claims = cores_.claims(entry, cores, within_share, nodes_of(entry));
      // Where nobody owns cores, the job need not wait for these pools.
      if (!claims.empty() && !within_share && entry.group == 0) {
        Component elsewhere = entry;
        confine(elsewhere, kFreeOfOwners);
        if (!nodes_of(elsewhere).empty()) queue_.push_back(std::move(elsewhere));
      }
      entry.claims.insert(entry.claims.end(), claims.begin(), claims.end());
    }
    queue_.push_back(std::move(entry));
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
  std::vector<Component> queue_;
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
