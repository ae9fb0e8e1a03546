#include "classes/holdings.hpp"

#include <algorithm>
#include <iterator>
#include <numeric>
#include <set>
#include <tuple>
#include <utility>

#include "classes/grounds.hpp"
#include "classes/sizes.hpp"
#include "model/weights.hpp"
#include "placement/footprint.hpp"

namespace dovetail {
namespace {

/// A class's first few waiting jobs say which nodes it wants.
constexpr std::size_t kJobsHeeded = 8;
/// Of the requests that cannot borrow, so many say which nodes no class should take.
constexpr std::size_t kNeedsHeeded = 64;

/// The running jobs on one node, as far as ownership cares.
struct Occupants {
  std::int32_t service_class = kNoClass;
  bool all_requeueable = true;
  /// The last end of a job that cannot be requeued.
  Seconds firm_until = 0;
  Seconds first_start = kNever;
  JobId first_job = 0;
  Seconds last_end = 0;
  /// The gpu_parts of the jobs that cannot be requeued, and that own no GPUs.
  std::int64_t firm_parts = 0;
  /// For each job: the work that a requeue would lose, and on how many nodes it is.
  std::vector<std::pair<std::int64_t, std::int64_t>> work;

  /// A job's loss is shared among as many of its nodes as the owner wants.
  [[nodiscard]] std::int64_t loss(std::int64_t nodes_wanted) const {
    std::int64_t sum = 0;
    for (const auto& [done, nodes] : work) sum += done / std::min(nodes, nodes_wanted);
    return sum;
  }
};

std::vector<Occupants> occupants_of(const Snapshot& snapshot) {
  std::vector<Occupants> nodes(snapshot.nodes.size());
  for (const RunningJob& job : snapshot.running) {
    const std::int64_t work = work_done(job, snapshot.nodes, snapshot.now);
    const bool owns_gpus =
        job.owner.service_class != kNoClass &&
        counts_gpus(snapshot.classes[static_cast<std::size_t>(job.owner.service_class)].settings);
    for (const Share& share : job.layout) {
      Occupants& node = nodes[share.node];
      if (std::tie(job.start, job.id) < std::tie(node.first_start, node.first_job)) {
        node.first_start = job.start;
        node.first_job = job.id;
        node.service_class = job.owner.service_class;
      }
      node.all_requeueable &= job.requeueable;
      node.last_end = std::max(node.last_end, job.end);
      node.work.emplace_back(work, std::ssize(job.layout));
      if (job.requeueable) continue;
      node.firm_until = std::max(node.firm_until, job.end);
      if (!owns_gpus)
        node.firm_parts += gpu_parts(snapshot.nodes[share.node], share.taken, kGpuSlot);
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
      if (each.settings.owns_all) {
        for (const NodeIndex node : each.nodes) owner_[node] = static_cast<std::int32_t>(position);
      } else if (is_dealt_nodes(each.settings)) {
        order.push_back(position);
        for (const NodeIndex node : occupied_by(position)) in_use_as_own_[node] = true;
      }
    }
    if (!order.empty()) note_spare_gpus();
    // Those with the least choice first, and then those that need nodes now.
    std::stable_sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) {
      return std::tuple(snapshot_.classes[a].nodes.size(), waiting_[a].empty()) <
             std::tuple(snapshot_.classes[b].nodes.size(), waiting_[b].empty());
    });
    for (const std::size_t position : order) {
      auto left = static_cast<std::size_t>(snapshot_.classes[position].settings.own);
      for (const NodeIndex node : occupied_by(position)) left -= take(node, position) ? 1 : 0;
      for (const NodeIndex node : best_vacancies(position, left)) {
        if (left > 0 && take(node, position)) --left;
      }
    }
    return std::move(owner_);
  }

 private:
  static constexpr std::int64_t kNobodyNeedsIt = kNever;

  /// What a class wants of its share. For a wide job, the rest is idle now or comes later.
  enum class Wish : std::uint8_t { none, soon, wide_now, wide_later };

  void note_spare_gpus() {
    std::vector<NodeSet> nodes;
    for (const ClassNodes& each : snapshot_.classes)
      nodes.push_back(counts_gpus(each.settings) ? each.nodes : NodeSet());
    for (Ground& ground : grounds_of(snapshot_, nodes)) {
      std::int64_t spare = -ground.owned;
      for (const NodeIndex node : ground.nodes) spare += open_gpus(ground, node);
      spare_gpus_.emplace_back(std::move(ground), spare);
    }
  }

  [[nodiscard]] std::int64_t open_gpus(const Ground& ground, NodeIndex index) const {
    const Node& node = snapshot_.nodes[index];
    const std::int64_t all = node.usable ? ground.amount(node, node.capacity) : 0;
    return std::max<std::int64_t>(0, all - occupants_[index].firm_parts);
  }

  /// False if others could not have the GPUs that they own without the node, and the class has a
  /// choice beyond theirs.
  bool take(NodeIndex node, std::size_t position) {
    const NodeSet& choice = snapshot_.classes[position].nodes;
    for (const auto& [ground, spare] : spare_gpus_) {
      if (contains(ground.nodes, node) && spare < open_gpus(ground, node) &&
          !std::ranges::includes(ground.nodes, choice)) {
        return false;
      }
    }
    for (auto& [ground, spare] : spare_gpus_)
      spare -= contains(ground.nodes, node) ? open_gpus(ground, node) : 0;
    owner_[node] = static_cast<std::int32_t>(position);
    return true;
  }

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

  [[nodiscard]] std::int64_t nodes_wanted(std::size_t position, std::size_t most) const {
    std::int64_t nodes = 0;
    for (const Request* job : waiting_[position]) nodes += estimated_size(*job, snapshot_).nodes;
    return std::clamp<std::int64_t>(nodes, 1, static_cast<std::int64_t>(most));
  }

  /// If all its waiting jobs are wider than its share: how many more nodes the first needs.
  [[nodiscard]] std::int64_t nodes_beyond_share(std::size_t position) const {
    const std::vector<const Request*>& jobs = waiting_[position];
    const auto beyond = [&](const Request* job) {
      return estimated_size(*job, snapshot_).nodes - snapshot_.classes[position].settings.own;
    };
    const auto is_wide = [&](const Request* job) { return beyond(job) > 0; };
    return !jobs.empty() && std::ranges::all_of(jobs, is_wide) ? beyond(jobs.front()) : 0;
  }

  /// Lower is better. A class with work takes the nodes that it can have soonest. An idle lender
  /// takes nodes that are busy for long, which leaves the idle ones open to any job. So does a wide
  /// job, which needs those too, but it keeps to the nodes that are being cleared.
  [[nodiscard]] Seconds timing(NodeIndex node, Wish wish, Seconds in_time) const {
    const Occupants& on = occupants_[node];
    const Seconds free_at = std::max({on.last_end, snapshot_.nodes[node].ready_at, snapshot_.now});
    if (wish == Wish::soon) return std::min(free_at, in_time + kMinute);
    if (wish == Wish::none) return -free_at;
    if (free_at > snapshot_.now && on.loss(1) == 0) return -kNever;
    return wish == Wish::wide_now ? -std::min(free_at, in_time + kMinute) : -free_at;
  }

  [[nodiscard]] Wish wish_of(std::size_t position) const {
    const ClassNodes& each = snapshot_.classes[position];
    if (waiting_[position].empty()) return each.settings.lends ? Wish::none : Wish::soon;
    const std::int64_t beyond = nodes_beyond_share(position);
    if (beyond == 0 || !each.settings.lends) return Wish::soon;
    const auto is_idle = [&](NodeIndex node) {
      return is_open(node) && occupants_[node].work.empty();
    };
    return std::ranges::count_if(each.nodes, is_idle) >= beyond ? Wish::wide_now : Wish::wide_later;
  }

  /// Of nodes that are as good in time, those where the least work is lost. A class leaves alone
  /// what a job that cannot borrow needs, if it has the choice. There are more than `count` where
  /// take() may turn some down.
  [[nodiscard]] NodeSet best_vacancies(std::size_t position, std::size_t count) const {
    if (count == 0) return {};
    const ServiceClass& settings = snapshot_.classes[position].settings;
    const Wish wish = wish_of(position);
    const Seconds in_time = snapshot_.now + settings.reclaim_within;
    using Key = std::tuple<bool, Seconds, std::size_t, std::int64_t, std::int32_t, Seconds,
                           std::int64_t, std::int64_t, Seconds, std::int64_t, NodeIndex>;
    const std::int64_t wanted = nodes_wanted(position, count);
    std::vector<Key> ranked;
    for (const NodeIndex node : snapshot_.classes[position].nodes) {
      if (!is_open(node)) continue;
      const Occupants& on = occupants_[node];
      ranked.emplace_back(in_use_as_own_[node], std::max(on.firm_until, in_time),
                          uselessness(position, node), wish != Wish::none ? 0 : -needed_by_[node],
                          claimants_[node], timing(node, wish, in_time), -needed_by_[node],
                          on.loss(wanted), -on.first_start, -std::int64_t{on.first_job}, node);
    }
    if (!spare_gpus_.empty()) count = ranked.size();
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
  /// The gpu_parts of each ground that its owners do not need.
  std::vector<std::pair<Ground, std::int64_t>> spare_gpus_;
  bool all_lend_ = std::ranges::all_of(snapshot_.classes, [](const ClassNodes& each) {
    return each.settings.own == 0 || each.settings.lends;
  });
};

std::vector<NodeSet> share_nodes_of(const Snapshot& snapshot,
                                    const std::vector<std::int32_t>& node_owner) {
  std::vector<NodeSet> nodes(snapshot.classes.size());
  for (NodeIndex node = 0; node < node_owner.size(); ++node) {
    if (node_owner[node] != kNoClass)
      nodes[static_cast<std::size_t>(node_owner[node])].push_back(node);
  }
  for (std::size_t position = 0; position < nodes.size(); ++position) {
    if (!is_pooled(snapshot.classes[position].settings)) continue;
    std::ranges::copy_if(snapshot.classes[position].nodes, std::back_inserter(nodes[position]),
                         [&](NodeIndex node) {
                           return node_owner[node] == kNoClass && snapshot.nodes[node].usable;
                         });
  }
  return nodes;
}

/// A class's share goes to the jobs that it could not requeue, and then to the oldest.
void count_against_shares(const Snapshot& snapshot, Holdings& holdings) {
  std::vector<std::size_t> order(snapshot.running.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t position) {
    const RunningJob& job = snapshot.running[position];
    return std::tuple(job.requeueable, job.start, job.id);
  });
  holdings.within_share.resize(order.size());
  holdings.of_share.resize(order.size());
  std::vector<std::int64_t> used(snapshot.classes.size());
  for (const std::size_t position : order) {
    const RunningJob& job = snapshot.running[position];
    if (job.owner.service_class == kNoClass) continue;
    const auto own = static_cast<std::size_t>(job.owner.service_class);
    const ClassNodes& each = snapshot.classes[own];
    std::int64_t amount = 0;
    bool within = each.settings.own > 0;
    for (const Share& share : job.layout) {
      const bool is_its = contains(holdings.share_nodes[own], share.node);
      amount += is_its ? amount_for(each, snapshot.nodes[share.node], share.taken) : 0;
      within &= is_its;
    }
    const std::int64_t left =
        is_pooled(each.settings) ? owned_amount(each.settings) - used[own] : amount;
    holdings.within_share[position] = within && amount <= left;
    holdings.of_share[position] = std::clamp<std::int64_t>(left, 0, amount);
    used[own] += amount;
  }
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
  holdings.share_nodes = share_nodes_of(snapshot, holdings.node_owner);
  count_against_shares(snapshot, holdings);
  return holdings;
}

}  // namespace dovetail
