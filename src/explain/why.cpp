#include "explain/why.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "explain/advice.hpp"
#include "text/words.hpp"

namespace dovetail::explain {
namespace {

std::vector<NamedLevel> levels_of(const Facts& facts, std::uint32_t association) {
  const NamedTree named = tree_of(facts);
  std::vector<NamedLevel> levels;
  if (named.tree.empty()) return levels;
  for (const ShareLevel& level : share_levels(named.tree, named.position_of(association)))
    levels.push_back({named.name_at(level.association), level});
  return levels;
}

/// The earliest booking that is left after the tasks before it, or why there is none.
void find_slot(const Plan& plan, Why& why) {
  std::vector<const Booking*> own;
  for (const auto* bookings : {&plan.bookings, &plan.after_dependencies}) {
    for (const Booking& booking : *bookings) {
      if (booking.job != why.job->id) continue;
      own.push_back(&booking);
      why.is_dependent = bookings == &plan.after_dependencies;
    }
  }
  std::ranges::stable_sort(own, {}, [](const Booking* each) { return each->time.start; });
  if (why.tasks_before < own.size()) why.slot = *own[why.tasks_before];
  for (const Omission& omission : plan.omissions) {
    if (omission.job == why.job->id && !why.slot) why.omitted = omission.cause;
  }
  if (!why.slot && !why.omitted && !own.empty()) why.omitted = Omission::Cause::policy;
}

void count_ranks(const Snapshot& snapshot, std::size_t entry, Why& why) {
  const auto partition_at = [&](std::size_t position) {
    return snapshot.requests[snapshot.component_at(position).request].partition;
  };
  const std::uint32_t own = snapshot.queue[entry].job;
  std::set<std::uint32_t> all;
  std::set<std::uint32_t> in_partition;
  for (std::size_t position = 0; position < snapshot.queue.size(); ++position) {
    const std::uint32_t job = snapshot.queue[position].job;
    if (all.insert(job).second && job == own) why.rank = all.size();
    if (partition_at(position) != partition_at(entry)) continue;
    if (in_partition.insert(job).second && job == own) why.rank_in_partition = in_partition.size();
  }
  why.waiting = all.size();
  why.waiting_in_partition = in_partition.size();
}

/// The entry that got the slot, or else the job's first that is more than a preference. Sets the
/// component that is explained.
std::optional<std::size_t> entry_of(const PlannedCluster& cluster, Why& why) {
  const Snapshot& snapshot = cluster.snapshot();
  if (why.is_dependent) return std::nullopt;
  if (why.slot && !cluster.facts().hides_the_queue()) {
    why.entry = &snapshot.component_of(*why.slot);
    return why.slot->entry;
  }
  for (std::size_t entry = 0; entry < snapshot.queue.size(); ++entry) {
    for (const Component& job : snapshot.alternative_at(entry).components) {
      if (job.id != why.job->id || job.protection == Protection::now_only) continue;
      if (job.reclaims || job.serves_goal) continue;
      why.entry = &job;
      return entry;
    }
  }
  return std::nullopt;
}

std::vector<const JobFacts*> dependencies_of(const PlannedCluster& cluster, const JobFacts& job) {
  std::vector<const JobFacts*> others;
  for (const std::string_view word : text::split(job.dependency, ":,?()_+")) {
    const std::optional<std::int64_t> id = text::whole_number(word);
    // A task's number or a delay follows the id.
    if (!id || word.data() == job.dependency.data() || *(word.data() - 1) != ':') continue;
    const JobFacts* other = *id <= kUnlimited ? cluster.job(static_cast<JobId>(*id)) : nullptr;
    if (other != nullptr && other->state != JobFacts::State::over) others.push_back(other);
  }
  return others;
}

/// The nearest job that is held or can never start, or else the farthest.
ChainStart start_of_chain(const PlannedCluster& cluster, const JobFacts& job) {
  std::vector<ChainStart> chain{{&job, 0}};
  std::set<JobId> seen{job.id};
  for (std::size_t next = 0; next < chain.size(); ++next) {
    const ChainStart link = chain[next];
    if (link.job->state != JobFacts::State::pending) continue;
    if (next > 0 && (link.job->priority == 0 || link.job->reason == "DependencyNeverSatisfied"))
      return link;
    for (const JobFacts* other : dependencies_of(cluster, *link.job)) {
      if (seen.insert(other->id).second) chain.push_back({other, link.steps + 1});
    }
  }
  return chain.size() > 1 ? chain.back() : ChainStart{};
}

void add_dependencies(const PlannedCluster& cluster, Why& why) {
  for (const JobFacts* other : dependencies_of(cluster, *why.job)) {
    why.obstacles.blockers.push_back({other->id,
                                      {other->start_time, other->end_time},
                                      other->state != JobFacts::State::pending,
                                      true});
  }
  why.chain = start_of_chain(cluster, *why.job);
}

void count_exclusions(PlannedCluster& cluster, Why& why) {
  why.excluded_nodes = cluster.exclusions(*why.entry);
  std::set<NodeIndex> others;
  for (const std::string& name : why.job->partitions) {
    if (const PartitionFacts* each = cluster.partition(name))
      others.insert(each->nodes.begin(), each->nodes.end());
  }
  for (const NodeIndex node : cluster.partition(cluster.choice_of(*why.entry).partition)->nodes)
    others.erase(node);
  if (others.empty()) return;
  why.nodes_in_other_partitions = static_cast<std::uint32_t>(others.size());
  if ((why.excluded_nodes[Exclusion::partition] -= why.nodes_in_other_partitions) == 0)
    why.excluded_nodes.erase(Exclusion::partition);
}

/// All that needs no planner of its own. Returns the job's entry in the queue.
std::optional<std::size_t> look_up(PlannedCluster& cluster, const NamedJob& named, Why& why) {
  const JobFacts& job = *named.job;
  why.job = &job;
  why.priority = job.priority;
  if (named.position) {
    why.tasks_before = *named.position;
    why.task = waiting_tasks(job, *named.position + 1).back();
  }
  if (job.state != JobFacts::State::pending) return std::nullopt;
  find_slot(cluster.plan(), why);
  const std::optional<std::size_t> entry = entry_of(cluster, why);
  why.factors = factors_in(job, entry ? cluster.choice_of(*why.entry).partition : "");
  if (!entry) {
    add_dependencies(cluster, why);
    return std::nullopt;
  }
  why.priority = cluster.choice_of(*why.entry).priority;
  count_exclusions(cluster, why);
  if (cluster.facts().hides_the_queue()) return std::nullopt;
  count_ranks(cluster.snapshot(), *entry, why);
  return entry;
}

}  // namespace

std::vector<Why> survey_jobs(PlannedCluster& cluster, const std::vector<NamedJob>& jobs) {
  std::vector<Why> whys(jobs.size());
  std::multimap<std::size_t, Why*> by_entry;
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    const std::optional<std::size_t> entry = look_up(cluster, jobs[i], whys[i]);
    if (entry && !(whys[i].slot && whys[i].slot->started)) by_entry.emplace(*entry, &whys[i]);
  }
  if (by_entry.empty()) return whys;
  Planner planner(cluster.snapshot(), cluster.policy(), {&cluster.published()});
  for (const auto& [entry, why] : by_entry) {
    planner.plan_until(entry);
    why->obstacles = obstacles_of(cluster, planner, *why->entry, why->slot ? &*why->slot : nullptr);
  }
  return whys;
}

Why explain_job(PlannedCluster& cluster, const NamedJob& job) {
  Why why = std::move(survey_jobs(cluster, {job}).front());
  if (why.job->state != JobFacts::State::pending) return why;
  why.levels = levels_of(cluster.facts(), why.job->association);
  const bool starts = why.slot && why.slot->started;
  if (!starts && !cluster.facts().hides_the_queue()) why.advice = advise(cluster, why);
  return why;
}

}  // namespace dovetail::explain
