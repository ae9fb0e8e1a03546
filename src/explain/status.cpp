#include "explain/status.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "explain/agenda.hpp"

namespace dovetail::explain {
namespace {

/// The controller opens the gate when the planner is this far behind.
constexpr Seconds kGateOpensAfter = 30;
/// It leaves room for a long cycle and the rest after it.
constexpr Seconds kOverdueAfter = 2 * kMinute;

/// The planner runs only when something changes, so an old plan is no stale one. It is stale if
/// the queue gained a job after it, or a start that it published is long past.
bool is_stale(const PlannedCluster& cluster, const Cycles& cycles) {
  const Seconds now = cluster.facts().now;
  bool stale = false;
  for_each_component(cluster.without_classes(), [&](const Component& job) {
    for (const Seconds due : {job.eligible_since, cluster.job(job.id)->start_time})
      stale |= due > cycles.last_at && due < now - kOverdueAfter;
  });
  return stale;
}

void judge(const PlannedCluster& cluster, Status& status) {
  const Facts& facts = cluster.facts();
  Names& problems = status.problems;
  if (!facts.config.runs_dovetail) {
    problems.emplace_back("Slurm's own scheduler is in charge, not Dovetail.");
  } else if (!cluster.policy().enabled) {
    problems.emplace_back("bf_interval=-1 has switched the planner off.");
  } else if (status.cycles && is_stale(cluster, *status.cycles)) {
    problems.emplace_back(
        "The plan is stale: the planner has not run although jobs are due. See slurmctld's log.");
  }
  status.gate_closed = problems.empty() && !facts.config.places_as_stock;
  if (facts.config.runs_dovetail && status.cycles &&
      status.cycles->last_seconds > kGateOpensAfter) {
    problems.push_back("The last cycle took more than " + std::to_string(kGateOpensAfter) +
                       " s, after which the gate opens.");
  }
  for (const std::string& gap : facts.gaps) {
    if (gap.starts_with(kFaultySettings))
      problems.push_back("There is a fault in " + gap.substr(kFaultySettings.size()));
  }
}

void add_layout(std::span<const Share> layout, std::int64_t times, CoresAndGpus& sum) {
  for (const Share& share : layout) {
    sum.cores += times * share.taken.cores;
    sum.gpus += times * share.taken.gpus();
  }
}

std::vector<Holder> holders_of(const Agenda& agenda) {
  std::map<std::string, Holder> by_user;
  for (const Item& item : agenda.running) {
    if (item.job != nullptr) add_layout(item.layout, 1, by_user[item.job->user].held);
  }
  for (const Item& item : agenda.waiting) {
    if (item.kind != Item::Kind::estimated)
      add_layout(item.layout, std::min(kYear, item.time.length()), by_user[item.job->user].booked);
  }
  std::vector<Holder> holders;
  for (const auto& [user, holder] : by_user) holders.emplace_back(holder).user = user;
  std::ranges::stable_sort(holders, std::greater(), [](const Holder& each) {
    return std::tuple(each.held.cores, each.booked.cores);
  });
  return holders;
}

}  // namespace

Status status_of(PlannedCluster& cluster, const std::optional<Cycles>& cycles) {
  Status status{.cycles = cycles, .idle = idleness_of(cluster)};
  judge(cluster, status);
  const Snapshot& snapshot = cluster.without_classes();
  for (const Node& node : snapshot.nodes) {
    status.total.cores += node.capacity.cores;
    status.total.gpus += node.capacity.gpus();
  }
  std::set<JobId> by_ledger;
  for_each_component(snapshot, [&](const Component& job) {
    if (snapshot.requests[job.request].left_to_ledger) by_ledger.insert(job.id);
    status.longest_wait = std::max(status.longest_wait, snapshot.now - job.eligible_since);
  });
  status.left_to_ledger = by_ledger.size();
  const Agenda agenda = agenda_of(cluster);
  status.running = static_cast<std::size_t>(
      std::ranges::count(cluster.facts().jobs, JobFacts::State::running, &JobFacts::state));
  status.planned = agenda.waiting.size();
  status.not_planned = agenda.unplanned.size();
  status.holders = holders_of(agenda);
  status.classes = report_on_classes(cluster);
  return status;
}

}  // namespace dovetail::explain
