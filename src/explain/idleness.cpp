#include "explain/idleness.hpp"

#include <algorithm>
#include <set>
#include <tuple>
#include <utility>
#include <vector>

#include "explain/changes.hpp"
#include "explain/scarcity.hpp"
#include "placement/footprint.hpp"

namespace dovetail::explain {
namespace {

/// Of the jobs that wait for nodes and could use this one if it were empty.
struct Demand {
  bool any = false;
  /// What is free now has the cores for one task of some job; and its memory too; and its devices.
  bool cores_suffice = false;
  bool memory_suffices = false;
  bool all_suffices = false;
  /// The shortest limit among the jobs for which all suffices.
  Seconds shortest = kNever;
};

/// A job's start or end on a node.
struct Turn {
  Seconds time = 0;
  std::int64_t cores = 0;
  std::int64_t gpus = 0;
  JobId job = 0;
};

/// Hands out what is idle to one cause after another, until nothing is left.
class IdleCount {
 public:
  explicit IdleCount(PlannedCluster& cluster)
      : cluster_(cluster),
        snapshot_(cluster.snapshot()),
        plan_(cluster.plan()),
        free_(free_now(snapshot_)),
        for_cores_(free_.size()),
        for_gpus_(free_.size()),
        turns_(free_.size()) {
    for (const Resources& each : free_) left_.push_back({each.cores, each.gpus()});
  }

  Idleness take() {
    count_closed();
    count_starting();
    note_demand();
    note_turns();
    count_before_reservations();
    for (NodeIndex node = 0; node < free_.size(); ++node) {
      count_stranded(node);
      count_kept(node);
    }
    count_limited();
    for (NodeIndex node = 0; node < free_.size(); ++node) {
      give(node, IdleCause::rule, {all_if(for_cores_[node].any), all_if(for_gpus_[node].any)});
      give(node, IdleCause::no_demand, kAll);
    }
    return std::move(result_);
  }

 private:
  static constexpr CoresAndGpus kAll{kUnlimited, kUnlimited};
  static std::int64_t all_if(bool holds) { return holds ? kUnlimited : 0; }

  /// Returns how much there was left to give.
  CoresAndGpus give(NodeIndex node, IdleCause cause, CoresAndGpus most) {
    CoresAndGpus& left = left_[node];
    const CoresAndGpus given{std::clamp<std::int64_t>(most.cores, 0, left.cores),
                             std::clamp<std::int64_t>(most.gpus, 0, left.gpus)};
    left = {left.cores - given.cores, left.gpus - given.gpus};
    CoresAndGpus& sum = result_.by_cause.at(static_cast<std::size_t>(cause));
    sum = {sum.cores + given.cores, sum.gpus + given.gpus};
    return given;
  }

  static bool is_open_during(const Reservation& reservation, Interval time) {
    return std::ranges::any_of(reservation.windows,
                               [&](const Interval& window) { return window.overlaps(time); });
  }

  void count_closed() {
    for (NodeIndex node = 0; node < free_.size(); ++node) {
      if (!snapshot_.nodes[node].usable) give(node, IdleCause::down, kAll);
      if (snapshot_.nodes[node].ready_at > snapshot_.now) give(node, IdleCause::not_ready, kAll);
    }
    for (const Reservation& reservation : snapshot_.reservations) {
      if (!is_open_during(reservation, {snapshot_.now, snapshot_.now + 1})) continue;
      for (std::size_t i = 0; i < reservation.nodes.size(); ++i) {
        give(reservation.nodes[i], IdleCause::reserved,
             reservation.cores.empty() ? kAll : CoresAndGpus{reservation.cores[i], 0});
      }
    }
  }

  void count_starting() {
    for (const Booking& booking : plan_.bookings) {
      if (!booking.started) continue;
      for (const Share& share : booking.layout) {
        give(share.node, IdleCause::starting, {share.taken.cores, share.taken.gpus()});
        free_[share.node].take(share.taken);
      }
    }
  }

  [[nodiscard]] bool waits_for_nodes(const Booking& booking) const {
    return !booking.started && booking.wait != Wait::pool &&
           snapshot_.component_of(booking).not_before <= snapshot_.now;
  }

  void note_demand() {
    // Many jobs make the same request. Classes narrow it, so it is taken as it was submitted.
    std::set<JobId> waiting;
    for (const Booking& booking : plan_.bookings) {
      if (waits_for_nodes(booking)) waiting.insert(booking.job);
    }
    const Snapshot& plain = cluster_.without_classes();
    std::map<std::uint32_t, const Component*> by_request;
    for_each_component(plain, [&](const Component& job) {
      if (!waiting.contains(job.id)) return;
      const Component*& shortest = by_request[job.request];
      if (shortest == nullptr || job.time_limit < shortest->time_limit) shortest = &job;
    });
    for (const auto& [request, job] : by_request) {
      const bool wants_gpus = gpus_of(*cluster_.job(job->id)) != nullptr;
      for (const NodeIndex node : nodes_for(plain, *job)) {
        if (left_[node].cores + left_[node].gpus == 0) continue;
        Resources need = demand(plain.requests[request].footprint, plain.nodes[node], 1);
        if (wants_gpus) need.devices[kGpuSlot] = std::max(1, need.gpus());
        if (!plain.nodes[node].capacity.covers(need)) continue;
        note(need, free_[node], job->time_limit, for_cores_[node]);
        if (wants_gpus) note(need, free_[node], job->time_limit, for_gpus_[node]);
      }
    }
  }

  static void note(const Resources& need, const Resources& free, Seconds limit, Demand& demand) {
    demand.any = true;
    if (free.cores < need.cores) return;
    demand.cores_suffice = true;
    demand.memory_suffices |= free.memory_mb >= need.memory_mb;
    if (!free.covers(need)) return;
    demand.all_suffices = true;
    demand.shortest = std::min(demand.shortest, limit);
  }

  void count_stranded(NodeIndex node) {
    const Demand& cores = for_cores_[node];
    const Demand& gpus = for_gpus_[node];
    const bool no_memory = free_[node].memory_mb == 0 && cluster_.facts().config.books_memory;
    const auto lacks_memory = [&](const Demand& each) {
      return all_if(no_memory || (each.cores_suffice && !each.memory_suffices));
    };
    give(node, IdleCause::stranded_by_memory, {lacks_memory(cores), lacks_memory(gpus)});
    give(node, IdleCause::stranded_by_cores,
         {0, all_if(free_[node].cores == 0 || (gpus.any && !gpus.cores_suffice))});
    give(node, IdleCause::stranded_by_gpus,
         {all_if(gpus.memory_suffices && !cores.all_suffices && free_[node].gpus() == 0), 0});
  }

  void note_turns() {
    const auto add = [&](const Layout& layout, Seconds time, std::int64_t sign, JobId job) {
      for (const Share& share : layout)
        turns_[share.node].push_back(
            {time, sign * share.taken.cores, sign * share.taken.gpus(), job});
    };
    for (const RunningJob& job : snapshot_.running) {
      if (job.start <= snapshot_.now) add(job.layout, job.end, -1, 0);
    }
    for (const Booking& booking : plan_.bookings) {
      const bool keeps = booking.guaranteed && waits_for_nodes(booking);
      if (keeps) add(booking.layout, booking.time.start, 1, booking.job);
      if (keeps || booking.started) add(booking.layout, booking.time.end, -1, 0);
    }
  }

  /// A job is kept what it takes beyond the most that the node holds at any time before it.
  void count_kept(NodeIndex node) {
    std::ranges::sort(turns_[node], {}, [](const Turn& turn) {
      return std::tuple(turn.time, turn.job != 0, turn.job);
    });
    CoresAndGpus level;
    CoresAndGpus peak;
    for (const Turn& turn : turns_[node]) {
      level = {level.cores + turn.cores, level.gpus + turn.gpus};
      const CoresAndGpus kept =
          give(node, IdleCause::kept, {level.cores - peak.cores, level.gpus - peak.gpus});
      peak = {std::max(peak.cores, level.cores), std::max(peak.gpus, level.gpus)};
      if (kept.cores + kept.gpus == 0) continue;
      result_.kept_for[turn.job].cores += kept.cores;
      result_.kept_for[turn.job].gpus += kept.gpus;
    }
  }

  void count_before_reservations() {
    for (const Reservation& reservation : snapshot_.reservations) {
      for (const NodeIndex node : reservation.nodes) {
        const Seconds shortest = for_cores_[node].shortest;
        if (shortest < kNever && reservation.cores.empty() &&
            is_open_during(reservation, {snapshot_.now, snapshot_.now + shortest})) {
          give(node, IdleCause::reserved, kAll);
        }
      }
    }
  }

  /// By job: how many of its tasks are held.
  [[nodiscard]] std::map<JobId, std::int64_t> limited_jobs() const {
    std::map<JobId, std::int64_t> held;
    for (const Booking& booking : plan_.bookings) {
      if (!booking.started && booking.wait == Wait::pool) ++held[booking.job];
    }
    for (const Omission& omission : plan_.omissions) {
      if (omission.cause != Omission::Cause::nodes_unusable) held.try_emplace(omission.job, 1);
    }
    for (const JobFacts& job : cluster_.facts().jobs) {
      const bool limited = job.reason.starts_with("Assoc") || job.reason.starts_with("QOS") ||
                           job.reason.starts_with("Max") || job.reason.ends_with("Limit");
      if (job.state == JobFacts::State::pending && limited) held.try_emplace(job.id, job.copies);
    }
    return held;
  }

  /// They account for no more than they ask for.
  void count_limited() {
    std::map<Names, CoresAndGpus> by_partitions;
    for (const auto& [id, tasks] : limited_jobs()) {
      const JobFacts& job = *cluster_.job(id);
      CoresAndGpus& wanted = by_partitions[job.partitions];
      wanted.cores += tasks * saturated(job.geometry.min_cpus);
      wanted.gpus +=
          tasks * saturated(value_or(job.tres, "gres/gpu", job.geometry.devices.empty() ? 0 : 1));
    }
    for (auto& [names, wanted] : by_partitions) {
      for (const std::string& name : names) {
        const PartitionFacts* partition = cluster_.partition(name);
        for (const NodeIndex node : partition != nullptr ? partition->nodes : NodeSet()) {
          const std::int64_t threads = snapshot_.nodes[node].threads_per_core;
          const CoresAndGpus given =
              give(node, IdleCause::limit, {divide_up(wanted.cores, threads), wanted.gpus});
          wanted = {std::max<std::int64_t>(0, wanted.cores - given.cores * threads),
                    wanted.gpus - given.gpus};
        }
      }
    }
  }

  const PlannedCluster& cluster_;
  const Snapshot& snapshot_;
  const Plan& plan_;
  // By node.
  std::vector<Resources> free_;
  std::vector<CoresAndGpus> left_;
  std::vector<Demand> for_cores_;
  std::vector<Demand> for_gpus_;
  std::vector<std::vector<Turn>> turns_;
  Idleness result_;
};

}  // namespace

Idleness idleness_of(PlannedCluster& cluster) { return IdleCount(cluster).take(); }

}  // namespace dovetail::explain
