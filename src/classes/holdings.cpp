#include "classes/holdings.hpp"

#include <algorithm>
#include <numeric>
#include <set>
#include <tuple>
#include <utility>

#include "placement/footprint.hpp"

namespace dovetail {
namespace {

using Unit = ServiceClass::Unit;

/// A class's first few waiting jobs say which nodes it wants.
constexpr std::size_t kJobsHeeded = 8;
/// Of the requests that cannot borrow, so many say which nodes no class should take.
constexpr std::size_t kNeedsHeeded = 64;

/// The running jobs on one node, as far as ownership cares.
struct Occupants {
  std::int32_t service_class = kNoClass;
  bool busy = false;
  bool all_requeueable = true;
  /// The last end of a job that cannot be requeued.
  Seconds firm_until = 0;
  Seconds first_start = kNever;
  JobId first_job = 0;
  Seconds last_end = 0;
};

std::vector<Occupants> occupants_of(const Snapshot& snapshot) {
  std::vector<Occupants> nodes(snapshot.nodes.size());
  for (const RunningJob& job : snapshot.running) {
    for (const Share& share : job.layout) {
      Occupants& node = nodes[share.node];
      if (std::tie(job.start, job.id) < std::tie(node.first_start, node.first_job)) {
        node.first_start = job.start;
        node.first_job = job.id;
        node.service_class = job.owner.service_class;
      }
      node.busy = true;
      node.all_requeueable &= job.requeueable;
      node.last_end = std::max(node.last_end, job.end);
      if (!job.requeueable) node.firm_until = std::max(node.firm_until, job.end);
    }
  }
  return nodes;
}

/// Names the nodes of the classes that count in nodes.
class NodeDealer {
 public:
  explicit NodeDealer(const Snapshot& snapshot)
      : snapshot_(snapshot),
        occupants_(occupants_of(snapshot)),
        owner_(snapshot.nodes.size(), kNoClass),
        in_use_as_own_(snapshot.nodes.size()),
        claimants_(snapshot.nodes.size()),
        waiting_(snapshot.classes.size()),
        needed_by_(snapshot.nodes.size(), kNobodyNeedsIt) {
    for (std::size_t entry = 0; entry < snapshot.queue.size(); ++entry) {
      for (const Component& job : snapshot.alternative_at(entry).components) {
        if (job.not_before > snapshot.now) continue;
        note_needs(job, entry);
        if (job.owner.service_class == kNoClass) continue;
        auto& jobs = waiting_[static_cast<std::size_t>(job.owner.service_class)];
        if (jobs.size() < kJobsHeeded) jobs.push_back(&snapshot.requests[job.request]);
      }
    }
  }

  std::vector<std::int32_t> deal() && {
    std::vector<std::size_t> order;
    for (std::size_t position = 0; position < snapshot_.classes.size(); ++position) {
      const ClassNodes& each = snapshot_.classes[position];
      if (each.settings.own == 0) continue;
      for (const NodeIndex node : each.nodes) ++claimants_[node];
      if (each.settings.unit != Unit::node) continue;
      order.push_back(position);
      for (const NodeIndex node : occupied_by(position)) in_use_as_own_[node] = true;
    }
    // Those with the least choice first, and then those that need nodes now.
    std::stable_sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) {
      return std::tuple(snapshot_.classes[a].nodes.size(), waiting_[a].empty()) <
             std::tuple(snapshot_.classes[b].nodes.size(), waiting_[b].empty());
    });
    for (const std::size_t position : order) {
      NodeSet nodes = occupied_by(position);
      for (const NodeIndex node : nodes) owner_[node] = static_cast<std::int32_t>(position);
      const auto own = static_cast<std::size_t>(snapshot_.classes[position].settings.own);
      for (const NodeIndex node : best_vacancies(position, own - nodes.size())) {
        owner_[node] = static_cast<std::int32_t>(position);
      }
    }
    return std::move(owner_);
  }

 private:
  static constexpr std::int64_t kNobodyNeedsIt = kNever;

  /// A job that cannot borrow needs nodes that no other class owns. This notes the best for it, so
  /// that a class with a choice takes others.
  void note_needs(const Component& job, std::size_t entry) {
    const std::int32_t own = job.owner.service_class;
    const bool borrows =
        own == kNoClass || snapshot_.classes[static_cast<std::size_t>(own)].settings.borrows;
    if (job.requeueable && borrows && all_lend_) return;
    const Request& request = snapshot_.requests[job.request];
    const auto tasks = std::max(request.tasks, request.min_nodes);
    std::int64_t tasks_left = tasks;
    std::int32_t nodes_left = request.min_nodes;
    const auto need = [&](NodeIndex index) {
      const Node& node = snapshot_.nodes[index];
      const std::int32_t room = tasks_that_fit(request.footprint, node, node.capacity, tasks);
      if (room < divide_up(tasks, request.max_nodes)) return;
      needed_by_[index] = std::min(needed_by_[index], static_cast<std::int64_t>(entry));
      tasks_left -= room;
      --nodes_left;
    };
    for (const NodeIndex node : request.required_nodes) {
      if (node < needed_by_.size()) need(node);
    }
    const bool is_met = tasks_left <= 0 && nodes_left <= 0;
    if (is_met || heeded_.size() >= kNeedsHeeded || !heeded_.insert(job.request).second) return;
    NodeSet nodes = snapshot_.node_sets[request.node_set];
    std::erase_if(nodes, [&](NodeIndex node) {
      return !snapshot_.nodes[node].usable || contains(request.required_nodes, node) ||
             contains(request.excluded_nodes, node);
    });
    std::ranges::stable_sort(nodes, {}, [&](NodeIndex node) { return occupants_[node].last_end; });
    for (const NodeIndex node : nodes) {
      if (tasks_left > 0 || nodes_left > 0) need(node);
    }
  }

  [[nodiscard]] bool is_open(NodeIndex node) const {
    return owner_[node] == kNoClass && snapshot_.nodes[node].usable;
  }

  /// The nodes that the class is on, up to what it owns: those that it could not give back, and
  /// then those that it has had longest.
  [[nodiscard]] NodeSet occupied_by(std::size_t position) const {
    const ClassNodes& each = snapshot_.classes[position];
    NodeSet nodes;
    for (const NodeIndex node : each.nodes) {
      if (std::cmp_equal(occupants_[node].service_class, position) && is_open(node))
        nodes.push_back(node);
    }
    std::stable_sort(nodes.begin(), nodes.end(), [&](NodeIndex a, NodeIndex b) {
      const Occupants& first = occupants_[a];
      const Occupants& second = occupants_[b];
      return std::tie(first.all_requeueable, first.first_start, first.first_job) <
             std::tie(second.all_requeueable, second.first_start, second.first_job);
    });
    nodes.resize(std::min(nodes.size(), static_cast<std::size_t>(each.settings.own)));
    return nodes;
  }

  /// Lower is better: named by a waiting job, usable by an early one, or of no use.
  [[nodiscard]] std::size_t uselessness(std::size_t position, NodeIndex node) const {
    const std::vector<const Request*>& jobs = waiting_[position];
    const auto names = [&](const Request* job) { return contains(job->required_nodes, node); };
    if (std::any_of(jobs.begin(), jobs.end(), names)) return 0;
    const auto suits = [&](const Request* job) {
      const Node& hardware = snapshot_.nodes[node];
      const bool too_small = job->max_nodes == 1 &&
                             std::int64_t{job->tasks} * job->footprint.cpus_per_task >
                                 std::int64_t{hardware.capacity.cores} * hardware.threads_per_core;
      return !too_small && contains(snapshot_.node_sets[job->node_set], node);
    };
    return 1 +
           static_cast<std::size_t>(std::find_if(jobs.begin(), jobs.end(), suits) - jobs.begin());
  }

  /// A class with work takes the nodes that it can have soonest, from the youngest borrowers. An
  /// idle lender takes nodes that are busy for long, which leaves the idle ones open to any job.
  /// Either leaves alone what a job that cannot borrow needs, if it has the choice.
  [[nodiscard]] NodeSet best_vacancies(std::size_t position, std::size_t count) const {
    if (count == 0) return {};
    const ServiceClass& settings = snapshot_.classes[position].settings;
    const bool wants_now = !waiting_[position].empty() || !settings.lends;
    const Seconds in_time = snapshot_.now + settings.reclaim_within;
    using Key = std::tuple<bool, Seconds, std::size_t, std::int64_t, std::int32_t, Seconds,
                           std::int64_t, Seconds, std::int64_t, NodeIndex>;
    std::vector<Key> ranked;
    for (const NodeIndex node : snapshot_.classes[position].nodes) {
      if (!is_open(node)) continue;
      const Occupants& on = occupants_[node];
      const Seconds free_at =
          std::max({on.last_end, snapshot_.nodes[node].ready_at, snapshot_.now});
      ranked.emplace_back(in_use_as_own_[node], std::max(on.firm_until, in_time),
                          uselessness(position, node), wants_now ? 0 : -needed_by_[node],
                          claimants_[node],
                          wants_now ? std::min(free_at, in_time + kMinute) : -free_at,
                          -needed_by_[node], -on.first_start, -std::int64_t{on.first_job}, node);
    }
    const auto chosen =
        ranked.begin() + static_cast<std::ptrdiff_t>(std::min(count, ranked.size()));
    std::partial_sort(ranked.begin(), chosen, ranked.end());
    NodeSet nodes;
    for (auto key = ranked.begin(); key != chosen; ++key)
      nodes.push_back(std::get<NodeIndex>(*key));
    return nodes;
  }

  const Snapshot& snapshot_;
  std::vector<Occupants> occupants_;
  std::vector<std::int32_t> owner_;
  /// Taking such a node from its class is the last resort.
  std::vector<bool> in_use_as_own_;
  /// How many classes could own each node.
  std::vector<std::int32_t> claimants_;
  std::vector<std::vector<const Request*>> waiting_;
  /// By node: the first entry of the queue that needs it unowned.
  std::vector<std::int64_t> needed_by_;
  std::set<std::uint32_t> heeded_;
  bool all_lend_ = std::ranges::all_of(snapshot_.classes, [](const ClassNodes& each) {
    return each.settings.own == 0 || each.settings.lends;
  });
};

std::vector<bool> jobs_within_share(const Snapshot& snapshot,
                                    const std::vector<std::int32_t>& node_owner) {
  std::vector<std::size_t> order(snapshot.running.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) {
    const RunningJob& first = snapshot.running[a];
    const RunningJob& second = snapshot.running[b];
    return std::tie(first.requeueable, first.start, first.id) <
           std::tie(second.requeueable, second.start, second.id);
  });
  std::vector<bool> within(snapshot.running.size());
  std::vector<std::int64_t> cores_used(snapshot.classes.size());
  for (const std::size_t position : order) {
    const RunningJob& job = snapshot.running[position];
    if (job.owner.service_class == kNoClass) continue;
    const auto own = static_cast<std::size_t>(job.owner.service_class);
    const ClassNodes& each = snapshot.classes[own];
    const std::int32_t owner =
        each.settings.unit == Unit::node ? job.owner.service_class : kNoClass;
    const bool on_own_ground =
        std::all_of(job.layout.begin(), job.layout.end(), [&](const Share& share) {
          return node_owner[share.node] == owner && contains(each.nodes, share.node);
        });
    cores_used[own] += cores_on(job.layout, each.nodes);
    within[position] =
        on_own_ground && (each.settings.unit == Unit::node || cores_used[own] <= each.settings.own);
  }
  return within;
}

std::optional<std::string> refusal_for(const Snapshot& snapshot, const NodeSet& ground) {
  std::int64_t nodes = 0;
  std::int64_t cores = 0;
  std::string names;
  for (const ClassNodes& each : snapshot.classes) {
    if (each.settings.own == 0 ||
        !std::includes(ground.begin(), ground.end(), each.nodes.begin(), each.nodes.end()))
      continue;
    if (each.nodes.empty() && !ground.empty()) continue;
    (each.settings.unit == Unit::node ? nodes : cores) += each.settings.own;
    names += (names.empty() ? "" : ", ") + each.settings.name;
  }
  std::vector<std::int64_t> sizes;
  for (const NodeIndex node : ground) sizes.push_back(snapshot.nodes[node].capacity.cores);
  if (nodes > std::ssize(sizes)) {
    return "Own of " + names + " comes to " + std::to_string(nodes) + " nodes, but only " +
           std::to_string(sizes.size()) + " meet the Constraint";
  }
  // The classes that count in nodes may come to hold the largest.
  std::sort(sizes.begin(), sizes.end(), std::greater<>());
  const std::int64_t left = std::accumulate(sizes.begin() + nodes, sizes.end(), std::int64_t{0});
  if (cores <= left) return std::nullopt;
  return "Own of " + names + " comes to " + std::to_string(nodes) + " nodes and " +
         std::to_string(cores) + " cores, but the " + std::to_string(sizes.size()) +
         " nodes that meet the Constraint leave only " + std::to_string(left) + " cores";
}

}  // namespace

std::int64_t cores_on(const Layout& layout, const NodeSet& nodes) {
  std::int64_t cores = 0;
  for (const Share& share : layout) cores += contains(nodes, share.node) ? share.taken.cores : 0;
  return cores;
}

Holdings derive_holdings(const Snapshot& snapshot) {
  Holdings holdings;
  holdings.node_owner = NodeDealer(snapshot).deal();
  holdings.within_share = jobs_within_share(snapshot, holdings.node_owner);
  return holdings;
}

std::optional<std::string> ownership_refusal(const Snapshot& snapshot) {
  std::set<NodeSet> grounds;
  std::set<NodeIndex> all;
  for (const ClassNodes& each : snapshot.classes) {
    if (each.settings.own == 0) continue;
    grounds.insert(each.nodes);
    all.insert(each.nodes.begin(), each.nodes.end());
  }
  grounds.emplace(all.begin(), all.end());
  for (const NodeSet& ground : grounds) {
    if (auto refusal = refusal_for(snapshot, ground)) return refusal;
  }
  return std::nullopt;
}

std::vector<ClassUse> class_use(const Snapshot& snapshot) {
  const Holdings holdings = derive_holdings(snapshot);
  std::vector<ClassUse> uses(snapshot.classes.size());
  std::vector<std::set<NodeIndex>> nodes(uses.size());
  std::vector<std::int64_t> busy_cores(snapshot.nodes.size());
  for (const RunningJob& job : snapshot.running) {
    for (const Share& share : job.layout) busy_cores[share.node] += share.taken.cores;
    if (job.owner.service_class == kNoClass) continue;
    const auto own = static_cast<std::size_t>(job.owner.service_class);
    for (const Share& share : job.layout) {
      nodes[own].insert(share.node);
      uses[own].used += share.taken.cores;
    }
  }
  for (const WaitingJob& job : snapshot.waiting) {
    const std::int32_t own = job.alternatives.front().lead().owner.service_class;
    if (own != kNoClass) uses[static_cast<std::size_t>(own)].waiting_jobs += job.copies;
  }
  std::vector<std::int64_t> spoken_for(snapshot.nodes.size());
  for (std::size_t own = 0; own < uses.size(); ++own) {
    const ClassNodes& each = snapshot.classes[own];
    ClassUse& use = uses[own];
    use.owned = each.settings.own;
    if (each.settings.unit == Unit::node) use.used = std::ssize(nodes[own]);
    use.borrowed = std::max<std::int64_t>(0, use.used - use.owned);
    // Cores have no names: what the class does not use is lent once no free cores are left for it.
    std::int64_t vacant = use.owned - (use.used - use.borrowed);
    for (const NodeIndex node : each.nodes) {
      if (each.settings.unit == Unit::node) {
        const bool by_others = busy_cores[node] > 0 && !nodes[own].contains(node);
        use.lent += std::cmp_equal(holdings.node_owner[node], own) && by_others ? 1 : 0;
      } else if (holdings.node_owner[node] == kNoClass && snapshot.nodes[node].usable) {
        const std::int64_t free =
            snapshot.nodes[node].capacity.cores - busy_cores[node] - spoken_for[node];
        const std::int64_t kept = std::clamp<std::int64_t>(free, 0, vacant);
        spoken_for[node] += kept;
        vacant -= kept;
      }
    }
    if (each.settings.unit == Unit::core) use.lent = vacant;
  }
  return uses;
}

}  // namespace dovetail
