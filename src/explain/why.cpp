#include "explain/why.hpp"

#include <algorithm>
#include <set>
#include <stdexcept>

#include "explain/advice.hpp"
#include "text/words.hpp"

namespace dovetail::explain {
namespace {

std::vector<NamedLevel> levels_of(const Facts& facts, std::uint32_t association) {
  std::multimap<std::uint32_t, const AssociationFacts*> children;
  for (const AssociationFacts& each : facts.associations) children.emplace(each.parent, &each);
  const auto root = children.find(0);
  if (root == children.end() || facts.hides("usage")) return {};

  std::vector<const AssociationFacts*> order{root->second};
  children.erase(0);
  priority::AccountTree tree{{.usage = order.front()->usage}};
  std::size_t own = 0;
  for (std::size_t parent = 0; parent < order.size(); ++parent) {
    const auto [first, last] = children.equal_range(order[parent]->id);
    for (auto child = first; child != last; child = children.erase(child)) {
      const AssociationFacts& each = *child->second;
      if (each.id == association) own = order.size();
      order.push_back(&each);
      tree.push_back({parent, each.shares, each.uses_parent, !each.user.empty(), each.usage});
    }
  }
  std::vector<NamedLevel> levels;
  for (const ShareLevel& level : share_levels(tree, own)) {
    const AssociationFacts& each = *order[level.association];
    levels.push_back({each.user.empty() ? "account " + each.account : "user " + each.user, level});
  }
  return levels;
}

/// The job's earliest booking, or why it has none.
void find_slot(const Plan& plan, Why& why) {
  for (const Booking& booking : plan.bookings) {
    if (booking.job != why.job->id) continue;
    if (!why.slot || booking.time.start < why.slot->time.start) why.slot = booking;
  }
  for (const Omission& omission : plan.omissions) {
    if (omission.job == why.job->id && !why.slot) why.omitted = omission.cause;
  }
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
  if (why.slot && !cluster.facts().hides_the_queue()) {
    why.entry = &snapshot.component_of(*why.slot);
    return why.slot->entry;
  }
  for (std::size_t entry = 0; entry < snapshot.queue.size(); ++entry) {
    for (const Component& job : snapshot.alternative_at(entry).components) {
      if (job.id != why.job->id || job.protection == Protection::now_only || job.reclaims) continue;
      why.entry = &job;
      return entry;
    }
  }
  return std::nullopt;
}

void add_dependencies(const PlannedCluster& cluster, Why& why) {
  for (const std::string_view word : text::split(why.job->dependency, ":,?()_+")) {
    const std::optional<std::int64_t> id = text::whole_number(word);
    // A task's number or a delay follows the id.
    if (!id || word.data() == why.job->dependency.data() || *(word.data() - 1) != ':') continue;
    const JobFacts* other = *id <= kUnlimited ? cluster.job(static_cast<JobId>(*id)) : nullptr;
    if (other == nullptr || other->state == JobFacts::State::over) continue;
    why.obstacles.blockers.push_back({other->id,
                                      {other->start_time, other->end_time},
                                      other->state != JobFacts::State::pending,
                                      true});
  }
}

void pick_factors(const PlannedCluster& cluster, Why& why) {
  const Snapshot& snapshot = cluster.snapshot();
  for (const FactorFacts& factors : why.job->factors) {
    const bool in_its_partition =
        why.entry != nullptr &&
        snapshot.partitions[snapshot.requests[why.entry->request].partition].name ==
            factors.partition;
    if (why.factors == nullptr || in_its_partition) why.factors = &factors;
  }
}

}  // namespace

const JobFacts& find_job(const Facts& facts, std::string_view name) {
  const std::size_t mark = std::min(name.find_first_of("_+"), name.size());
  const std::optional<std::int64_t> id = text::whole_number(name.substr(0, mark));
  const std::optional<std::int64_t> part =
      mark < name.size() ? text::whole_number(name.substr(mark + 1)) : 0;
  if (!id || !part) {
    throw std::invalid_argument(text::quote(name) + " is no job id such as 123, 123_4 or 123+1");
  }
  const bool is_task = mark < name.size() && name[mark] == '_';
  const JobFacts* waiting_tasks = nullptr;
  for (const JobFacts& job : facts.jobs) {
    const bool in_place = *part == 0 || job.group == *id;
    if (!is_task && job.id - *part == *id && in_place) return job;
    if (!is_task || job.array_id != *id) continue;
    if (job.array_task == *part) return job;
    if (job.copies > 1 && job.array_task < *part) waiting_tasks = &job;
  }
  if (waiting_tasks != nullptr) return *waiting_tasks;
  throw std::runtime_error("there is no job " + std::string(name) +
                           (facts.hides("jobs") ? " among those that PrivateData lets you see"
                                                : "; for one that has ended, try sacct"));
}

std::string label_of(const JobFacts& job) {
  if (job.group != 0) return std::to_string(job.group) + "+" + std::to_string(job.id - job.group);
  if (job.array_id == 0) return std::to_string(job.id);
  const std::string task = std::to_string(job.array_task);
  return std::to_string(job.array_id) + "_" +
         (job.copies > 1 ? "[" + task + "+" + std::to_string(job.copies - 1) + "]" : task);
}

Why explain_job(PlannedCluster& cluster, const JobFacts& job) {
  Why why;
  why.job = &job;
  if (job.state != JobFacts::State::pending) return why;
  const Snapshot& snapshot = cluster.snapshot();
  why.levels = levels_of(cluster.facts(), job.association);
  find_slot(cluster.plan(), why);
  const std::optional<std::size_t> entry = entry_of(cluster, why);
  pick_factors(cluster, why);
  if (!entry) add_dependencies(cluster, why);
  if (entry) why.excluded_nodes = cluster.exclusions(*why.entry);
  if (cluster.facts().hides_the_queue()) return why;

  if (entry) {
    count_ranks(snapshot, *entry, why);
    if (why.slot && why.slot->started) return why;
    Planner planner(snapshot, cluster.policy(), &cluster.published());
    planner.plan_until(*entry);
    why.obstacles = obstacles_of(snapshot, planner, *why.entry, why.slot ? &*why.slot : nullptr);
  }
  why.advice = advise(cluster, job, entry);
  return why;
}

}  // namespace dovetail::explain
