#include "classes/class_order.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <tuple>

#include "placement/footprint.hpp"

namespace dovetail {
namespace {

using Scope = SoftLimit::Scope;

/// An array takes its turns one task at a time, and later in batches of this part of those before.
constexpr std::uint32_t kBatchesPerDoubling = 32;

/// Counts jobs and cores against the soft limits.
class SoftLimits {
 public:
  explicit SoftLimits(const Snapshot& snapshot) : snapshot_(snapshot) {
    for (const SoftLimit& limit : snapshot.soft_limits) limits_[{limit.scope, limit.name}] = &limit;
  }

  /// How many jobs of this size are still within all of the owner's limits.
  std::int64_t room(const Owner& owner, std::int64_t cores) {
    std::int64_t jobs = kUnlimited;
    for (const Tally* tally : tallies(owner)) {
      if (tally == nullptr) continue;
      if (tally->limit->max_jobs > 0) jobs = std::min(jobs, tally->limit->max_jobs - tally->jobs);
      if (tally->limit->max_cores > 0)
        jobs = std::min(jobs, (tally->limit->max_cores - tally->cores) / cores);
    }
    return std::max<std::int64_t>(0, jobs);
  }

  void count(const Owner& owner, std::int64_t jobs, std::int64_t cores) {
    for (Tally* tally : tallies(owner)) {
      if (tally == nullptr) continue;
      tally->jobs += jobs;
      tally->cores += cores;
    }
  }

 private:
  struct Tally {
    const SoftLimit* limit = nullptr;
    std::int64_t jobs = 0;
    std::int64_t cores = 0;
  };

  std::array<Tally*, 3> tallies(const Owner& owner) {
    if (limits_.empty()) return {};
    const bool has_class = owner.service_class != kNoClass;
    const bool has_account =
        owner.account < snapshot_.accounts.size() && !snapshot_.accounts[owner.account].empty();
    return {tally(Scope::user, owner.user),
            has_account ? tally(Scope::account, owner.account) : nullptr,
            has_class ? tally(Scope::service_class, static_cast<std::uint32_t>(owner.service_class))
                      : nullptr};
  }

  Tally* tally(Scope scope, std::uint32_t subject) {
    const auto [known, added] = tallies_.try_emplace({scope, subject});
    if (added) {
      const std::string name = scope == Scope::user      ? std::to_string(subject)
                               : scope == Scope::account ? snapshot_.accounts[subject]
                                                         : snapshot_.classes[subject].settings.name;
      auto limit = limits_.find({scope, name});
      if (limit == limits_.end()) limit = limits_.find({scope, ""});
      if (limit != limits_.end()) known->second.limit = limit->second;
    }
    return known->second.limit != nullptr ? &known->second : nullptr;
  }

  const Snapshot& snapshot_;
  std::map<std::pair<Scope, std::string>, const SoftLimit*> limits_;
  std::map<std::pair<Scope, std::uint32_t>, Tally> tallies_;
};

/// Jobs of no class count as one more class, with one share.
struct ClassLoad {
  std::int64_t beyond_own = 0;
  std::int64_t waiting = 0;
  std::int32_t shares = 1;
};

std::size_t slot_of(const Owner& owner) {
  return owner.service_class == kNoClass ? 0 : static_cast<std::size_t>(owner.service_class) + 1;
}

std::vector<ClassLoad> running_loads(const Snapshot& snapshot, const Holdings& holdings,
                                     SoftLimits& limits) {
  std::vector<ClassLoad> loads(snapshot.classes.size() + 1);
  const std::vector<std::int64_t> owned = owned_cores(snapshot, holdings);
  for (std::size_t position = 0; position < owned.size(); ++position) {
    loads[position + 1] = {-owned[position], 0,
                           std::max(1, snapshot.classes[position].settings.shares)};
  }
  std::vector<bool> counted_whole(snapshot.nodes.size());
  for (const RunningJob& job : snapshot.running) {
    std::int64_t cores = 0;
    for (const Share& share : job.layout) {
      cores += share.taken.cores;
      std::int64_t& load = loads[slot_of(job.owner)].beyond_own;
      if (!job.owner.excludes_other_classes) {
        load += share.taken.cores;
      } else if (!counted_whole[share.node]) {
        counted_whole[share.node] = true;
        load += snapshot.nodes[share.node].capacity.cores;
      }
    }
    if (!job.layout.empty()) limits.count(job.owner, 1, cores);
  }
  return loads;
}

/// Goes through the queue in Slurm's order, counting each job as if those before it had started.
class ClassOrder {
 public:
  ClassOrder(const Snapshot& snapshot, const Holdings& holdings)
      : snapshot_(snapshot),
        limits_(snapshot),
        loads_(running_loads(snapshot, holdings, limits_)),
        first_turns_(snapshot.waiting.size()) {}

  void add(std::uint32_t entry) {
    const QueueEntry& place = snapshot_.queue[entry];
    auto& [first, count] = first_turns_[place.job];
    if (count > 0) {
      // Another alternative goes with the job's first.
      for (std::size_t i = 0; i < count; ++i)
        turns_.emplace_back(Turn(turns_[first + i])).entry = entry;
      return;
    }
    first = turns_.size();
    for (std::uint32_t done = 0; done < place.copies; ++count) done = add_batch(entry, done);
  }

  std::vector<Turn> turns() && { return std::move(turns_); }

 private:
  /// A heterogeneous job stands where its least favoured component would.
  std::uint32_t add_batch(std::uint32_t entry, std::uint32_t done) {
    std::int64_t batch = snapshot_.queue[entry].copies - done;
    if (!snapshot_.classes.empty())
      batch = std::min<std::int64_t>(batch, 1 + done / kBatchesPerDoubling);
    Turn& turn = turns_.emplace_back(Turn{.entry = entry});
    for (const Component& job : snapshot_.alternative_at(entry).components) {
      const std::int64_t cores = estimated_cores(snapshot_.requests[job.request], snapshot_);
      const std::int64_t room = limits_.room(job.owner, cores);
      if (room > 0) batch = std::min(batch, room);
      ClassLoad& load = loads_[slot_of(job.owner)];
      const auto beyond = static_cast<double>(load.beyond_own + load.waiting);
      turn.past_soft_limit |= room == 0;
      turn.cores_ahead = std::max(turn.cores_ahead, load.waiting);
      if (!snapshot_.classes.empty()) turn.load = std::max(turn.load, beyond / load.shares);
      // What cannot start yet takes nothing from the jobs behind it.
      if (room == 0 || job.not_before > snapshot_.now) continue;
      limits_.count(job.owner, batch, batch * cores);
      load.waiting += batch * cores;
    }
    return turn.copies = done + static_cast<std::uint32_t>(batch);
  }

  const Snapshot& snapshot_;
  SoftLimits limits_;
  std::vector<ClassLoad> loads_;
  std::vector<Turn> turns_;
  /// Where each job's turns begin, and how many there are.
  std::vector<std::pair<std::size_t, std::size_t>> first_turns_;
};

}  // namespace

std::int64_t estimated_cores(const Request& request, const Snapshot& snapshot) {
  const NodeSet& nodes = snapshot.node_sets[request.node_set];
  if (nodes.empty()) return 1;
  const Node& node = snapshot.nodes[nodes.front()];
  const std::int32_t tasks = request.tasks > 0
                                 ? divide_up(request.tasks, std::max(1, request.min_nodes))
                                 : std::max(1, request.tasks_per_node);
  const std::int32_t each = cores_for(request.footprint, node, cpus_for(request.footprint, tasks));
  return std::max<std::int64_t>(1, std::int64_t{each} * request.min_nodes);
}

std::vector<std::int64_t> owned_cores(const Snapshot& snapshot, const Holdings& holdings) {
  std::vector<std::int64_t> cores;
  for (const ClassNodes& each : snapshot.classes) {
    cores.push_back(each.settings.unit == ServiceClass::Unit::core ? each.settings.own : 0);
  }
  for (NodeIndex node = 0; node < holdings.node_owner.size(); ++node) {
    const std::int32_t owner = holdings.node_owner[node];
    if (owner != kNoClass)
      cores[static_cast<std::size_t>(owner)] += snapshot.nodes[node].capacity.cores;
  }
  return cores;
}

std::vector<Turn> order_by_class(const Snapshot& snapshot, const Holdings& holdings) {
  ClassOrder order(snapshot, holdings);
  for (std::uint32_t entry = 0; entry < snapshot.queue.size(); ++entry) order.add(entry);
  std::vector<Turn> turns = std::move(order).turns();
  std::stable_sort(turns.begin(), turns.end(), [&](const Turn& a, const Turn& b) {
    const Rank& first = snapshot.component_at(a.entry).rank;
    const Rank& second = snapshot.component_at(b.entry).rank;
    return std::tie(second.in_reservation, a.past_soft_limit, first.preempted_by, second.tier,
                    a.load) < std::tie(first.in_reservation, b.past_soft_limit, second.preempted_by,
                                       first.tier, b.load);
  });
  return turns;
}

}  // namespace dovetail
