#include "classes/borrowers.hpp"

#include <algorithm>
#include <tuple>

#include "classes/sizes.hpp"
#include "model/weights.hpp"

namespace dovetail {
namespace {

/// Users may put a running job into a reservation, so only one on its nodes counts as in it.
bool runs_in_reservation(const RunningJob& job, const Snapshot& snapshot) {
  const Reservation* own = snapshot.reservation_at(job.reservation);
  return own != nullptr && own->windows.front().start <= snapshot.now &&
         cores_on(job.layout, own->nodes) > 0;
}

}  // namespace

void Borrowers::list_requeueable() {
  if (!requeueable_on_.empty()) return;
  requeueable_on_.resize(snapshot_.nodes.size());
  std::vector<std::tuple<std::int64_t, Seconds, std::int64_t, std::uint32_t>> by_loss;
  for (std::uint32_t position = 0; position < snapshot_.running.size(); ++position) {
    const RunningJob& job = snapshot_.running[position];
    if (!job.requeueable || runs_in_reservation(job, snapshot_)) continue;
    by_loss.emplace_back(work_done(job, snapshot_.nodes, snapshot_.now), -job.start,
                         -std::int64_t{job.id}, position);
  }
  std::ranges::sort(by_loss);
  for (const auto& each : by_loss) {
    const std::uint32_t position = std::get<std::uint32_t>(each);
    for (const Share& share : snapshot_.running[position].layout)
      requeueable_on_[share.node].push_back(static_cast<std::uint32_t>(requeueable_.size()));
    requeueable_.push_back(position);
  }
}

Borrowers::List Borrowers::of(std::size_t service_class, Seconds patience) {
  list_requeueable();
  const bool pooled = is_pooled(snapshot_.classes[service_class].settings);
  std::vector<char> is_on_share(requeueable_.size());
  for (const NodeIndex node : holdings_.share_nodes[service_class]) {
    for (const std::uint32_t rank : requeueable_on_[node]) is_on_share[rank] = 1;
  }
  List found;
  for (std::size_t rank = 0; rank < requeueable_.size(); ++rank) {
    if (is_on_share[rank] == 0) continue;
    const std::uint32_t position = requeueable_[rank];
    const RunningJob& job = snapshot_.running[position];
    if (std::cmp_equal(job.owner.service_class, service_class)) continue;
    if (job.end <= snapshot_.now + patience && !job.leaving) continue;
    if (pooled && holdings_.within_share[position]) continue;
    found.push_back(position);
  }
  return found;
}

Borrowers::List Borrowers::for_wide_job(std::size_t service_class, Seconds patience,
                                        const Request& job, std::int64_t vacant) {
  List found = of(service_class, patience);
  // Or the wide jobs of two classes could requeue each other for ever.
  std::erase_if(found, [&](std::uint32_t position) { return holdings_.of_share[position] > 0; });
  const ClassNodes& owner = snapshot_.classes[service_class];
  if (!is_pooled(owner.settings) || found.empty()) return found;
  return where_it_starts_soonest(owner, found, job, vacant);
}

/// The share has no place of its own, so it is taken to lie under the borrowers that end last on
/// the nodes where the rest comes free first.
Borrowers::List Borrowers::where_it_starts_soonest(const ClassNodes& owner, const List& borrowers,
                                                   const Request& job, std::int64_t vacant) {
  if (on_node_.empty()) {
    on_node_.resize(snapshot_.nodes.size());
    for (std::uint32_t position = 0; position < snapshot_.running.size(); ++position) {
      for (const Share& share : snapshot_.running[position].layout)
        on_node_[share.node].emplace_back(position, &share);
    }
    for (auto& jobs : on_node_) {
      std::ranges::stable_sort(jobs, {}, [&](const auto& each) {
        const RunningJob& running = snapshot_.running[each.first];
        return std::pair(!running.leaving, -running.end);
      });
    }
  }
  std::vector<bool> may_go(snapshot_.running.size());
  for (const std::uint32_t position : borrowers) may_go[position] = true;
  std::vector<std::tuple<Seconds, Seconds, NodeIndex>> by_start;
  for (const NodeIndex index : snapshot_.node_sets[job.node_set]) {
    const Node& node = snapshot_.nodes[index];
    if (on_node_[index].empty() || !contains(owner.nodes, index) ||
        holdings_.node_owner[index] != kNoClass || contains(job.excluded_nodes, index))
      continue;
    const JobSize size = estimated_size(job, node);
    std::int64_t spare =
        amount_for(owner, node, node.capacity) - amount_for(owner, size) / size.nodes;
    std::int64_t left = vacant;
    Seconds start = 0;
    for (const auto& [position, share] : on_node_[index]) {
      const bool goes = may_go[position] && left > 0;
      (goes ? left : spare) -= amount_for(owner, node, share->taken);
      if (!goes && spare < 0) start = std::max(start, snapshot_.running[position].end);
    }
    const RunningJob& first = snapshot_.running[on_node_[index].front().first];
    by_start.emplace_back(contains(job.required_nodes, index) ? -1 : start,
                          first.leaving ? -kNever : -first.end, index);
  }
  std::ranges::sort(by_start);
  std::vector<bool> goes(snapshot_.running.size());
  for (const auto& [start, end, index] : by_start) {
    for (const auto& [position, share] : on_node_[index]) {
      if (vacant <= 0 || !may_go[position] || goes[position]) continue;
      goes[position] = true;
      vacant -= amount_for(owner, size_of(snapshot_.running[position].layout, snapshot_));
    }
  }
  List chosen = borrowers;
  std::erase_if(chosen, [&](std::uint32_t position) { return !goes[position]; });
  return chosen;
}

}  // namespace dovetail
