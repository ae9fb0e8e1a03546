#include "explain/obstacles.hpp"

#include <algorithm>
#include <set>
#include <tuple>

namespace dovetail::explain {
namespace {

class Survey {
 public:
  Survey(const PlannedCluster& cluster, Planner& planner, const Component& job, const Booking* slot)
      : cluster_(cluster),
        snapshot_(cluster.snapshot()),
        planner_(planner),
        job_(job),
        slot_(slot),
        shapes_(planner.finder().shapes(job).shapes),
        availability_(planner.finder().calendar().availability(plain_view(job))),
        run_{snapshot_.now, snapshot_.now + (job.min_time > 0 ? job.min_time : job.time_limit)},
        contested_(snapshot_.nodes.size()),
        planned_(snapshot_.nodes.size()) {}

  Obstacles take() {
    result_.lacks_nodes = lacks_nodes();
    const NodeSet nodes = nodes_for(snapshot_, job_);
    for (const NodeIndex node : nodes) visit(node);
    if (result_.lacks_nodes) describe_lack(nodes);
    find_shortages();
    find_blockers();
    result_.reservations.assign(reservations_.begin(), reservations_.end());
    return std::move(result_);
  }

 private:
  [[nodiscard]] bool lacks_nodes() const {
    Component unbound = job_;
    unbound.claims.clear();
    unbound.not_before = 0;
    unbound.deadline = kNever;
    return !planner_.finder().find(unbound, {.until = snapshot_.now});
  }

  void describe_lack(const NodeSet& nodes) {
    result_.scarcity = scarcity_of(cluster_, job_, shapes_, slot_);
    if (!shapes_.empty() && shapes_.front().shape.max_nodes > 1) {
      const Shape& shape = shapes_.front().shape;
      if (shape.block_tasks > 1 && shape.tasks() > shape.block_tasks)
        result_.block_cpus = shape.block_tasks * shape.footprint.cpus_per_task;
    }
    const auto goes_before = [&](const Booking& other) {
      return (slot_ == nullptr || other.time.start < slot_->time.start) &&
             std::ranges::any_of(other.layout,
                                 [&](const Share& share) { return contains(nodes, share.node); });
    };
    result_.jobs_ahead =
        static_cast<std::size_t>(std::ranges::count_if(planner_.plan().bookings, goes_before));
  }

  /// The most of the job's tasks that the node could take, in whole blocks.
  [[nodiscard]] std::int32_t tasks_in(const Node& node, const Resources& free) const {
    std::int32_t most = 0;
    for (const IndexedShape& indexed : shapes_) {
      const Shape& shape = indexed.shape;
      if (!shape.filter.admits(node)) continue;
      const std::int32_t least =
          shape.blocks > 0 ? shape.min_blocks_per_node * shape.block_tasks : shape.remainder_tasks;
      const std::int32_t tasks = capacity_for(shape, node, free);
      if (tasks >= least) most = std::max(most, tasks);
    }
    return most;
  }

  [[nodiscard]] bool is_in_the_way(std::uint32_t position) const {
    const auto overlaps = [&](const Interval& window) { return window.overlaps(run_); };
    return static_cast<std::int32_t>(position) != job_.reservation &&
           std::ranges::any_of(snapshot_.reservations[position].windows, overlaps);
  }

  bool note_reservations(NodeIndex node) {
    bool found = false;
    for (std::uint32_t position = 0; position < snapshot_.reservations.size(); ++position) {
      if (!contains(snapshot_.reservations[position].nodes, node)) continue;
      if (!is_in_the_way(position)) continue;
      if (result_.lacks_nodes) reservations_.insert(position);
      found = true;
    }
    return found;
  }

  [[nodiscard]] Misfit shortage_on(const Node& node, const Room& now) const {
    Resources free = node.capacity;
    free.cores = now.free.cores;
    if (tasks_in(node, free) == 0) return Misfit::cores_in_use;
    free.memory_mb = now.free.memory_mb;
    if (tasks_in(node, free) == 0) return Misfit::memory_in_use;
    if (tasks_in(node, now.free) == 0) return Misfit::devices_in_use;
    return now.tenancy.admits(Tenancy::of(job_.owner)) ? Misfit::promised : Misfit::not_shared;
  }

  Misfit misfit_of(NodeIndex index) {
    const Node& node = snapshot_.nodes[index];
    if (!node.usable) return Misfit::down;
    const std::int32_t when_empty = tasks_in(node, node.capacity);
    if (when_empty == 0) return Misfit::too_small;
    const Timeline& timeline = availability_.timeline(index);
    const Room room = timeline.room(run_);
    const std::int32_t tasks =
        room.tenancy.admits(Tenancy::of(job_.owner)) ? tasks_in(node, room.free) : 0;
    contested_[index] = tasks < when_empty;
    const bool reserved = contested_[index] && note_reservations(index);
    if (tasks > 0) return Misfit::none;
    if (node.ready_at > snapshot_.now) return Misfit::not_ready;
    if (reserved) return Misfit::reserved;
    return shortage_on(node, timeline.room({run_.start, run_.start + 1}));
  }

  void visit(NodeIndex node) { ++result_.nodes[misfit_of(node)]; }

  [[nodiscard]] bool is_by_time(std::uint32_t pool) const {
    return snapshot_.pools[pool].kind == Pool::Kind::time_to_run;
  }

  [[nodiscard]] std::int64_t used_of(std::uint32_t pool) const {
    std::int64_t used = 0;
    for (const RunningJob& other : snapshot_.running) {
      for (const Claim& claim : other.claims) {
        if (claim.pool != pool) continue;
        used += amount_of(claim, other.layout, snapshot_.nodes) *
                (is_by_time(pool) ? other.end - snapshot_.now : 1);
      }
    }
    return used;
  }

  void find_shortages() {
    const Layout nowhere;
    for (const Claim& claim : job_.claims) {
      if (!claim.binding) continue;
      const std::int64_t need =
          amount_of(claim, slot_ != nullptr ? slot_->layout : nowhere, snapshot_.nodes);
      const Seconds enough_at =
          availability_.pool(claim.pool).earliest(run_.start, run_.length(), need);
      if (enough_at == run_.start) continue;
      result_.pools.push_back({claim.pool, need * (is_by_time(claim.pool) ? run_.length() : 1),
                               used_of(claim.pool), enough_at});
      for (std::uint32_t position = 0; position < snapshot_.reservations.size(); ++position) {
        const auto& licences = snapshot_.reservations[position].licences;
        if (is_in_the_way(position) && draws_on(licences, claim.pool)) {
          reservations_.insert(position);
        }
      }
    }
  }

  static bool draws_on(std::span<const Claim> claims, std::uint32_t pool) {
    return std::ranges::any_of(claims, [&](const Claim& claim) { return claim.pool == pool; });
  }

  void consider(Blocker other, const Layout& layout, std::span<const Claim> claims) {
    const bool just_before = slot_ != nullptr && other.time.end == slot_->time.start;
    if (other.job == job_.id || !(just_before || other.time.overlaps(run_))) return;
    const bool in_pool = std::ranges::any_of(
        result_.pools, [&](const PoolShortage& each) { return draws_on(claims, each.pool); });
    const auto lies_on = [&](const std::vector<bool>& nodes) {
      return result_.lacks_nodes &&
             std::ranges::any_of(layout, [&](const Share& share) { return nodes[share.node]; });
    };
    other.decides = just_before && (in_pool || lies_on(planned_));
    if (!other.decides && !(other.time.overlaps(run_) && (in_pool || lies_on(contested_)))) return;
    other.direct =
        slot_ != nullptr && other.time.end <= slot_->time.start && (in_pool || lies_on(planned_));
    if (listed_.insert(other.job).second) result_.blockers.push_back(other);
  }

  void find_blockers() {
    if (slot_ != nullptr) {
      for (const Share& share : slot_->layout) planned_[share.node] = true;
    }
    for (const RunningJob& other : snapshot_.running) {
      consider({other.id, {other.start, other.end}, true}, other.layout, other.claims);
    }
    for (const Booking& other : planner_.plan().bookings) {
      consider({other.job, other.time}, other.layout, snapshot_.component_of(other).claims);
    }
    std::ranges::sort(result_.blockers, {}, [](const Blocker& each) {
      return std::tuple(!each.direct, each.time.end, each.job);
    });
  }

  const PlannedCluster& cluster_;
  const Snapshot& snapshot_;
  Planner& planner_;
  const Component& job_;
  const Booking* slot_;
  const std::vector<IndexedShape>& shapes_;
  Availability& availability_;
  /// When the job would run if it started now.
  Interval run_;
  /// By node: it would take more of the job if it were empty; it is in the job's slot.
  std::vector<bool> contested_;
  std::vector<bool> planned_;
  std::set<std::uint32_t> reservations_;
  std::set<JobId> listed_;
  Obstacles result_;
};

}  // namespace

Obstacles obstacles_of(const PlannedCluster& cluster, Planner& planner, const Component& job,
                       const Booking* slot) {
  return Survey(cluster, planner, job, slot).take();
}

}  // namespace dovetail::explain
