#include "explain/comparison.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace dovetail::explain {
namespace {

using Ground = Comparison::Ground;

bool has_started(const Contender& job) { return job.why.job->state != JobFacts::State::pending; }

Contender contender_of(PlannedCluster& cluster, Why why) {
  const JobFacts& job = *why.job;
  if (job.state == JobFacts::State::over || job.state == JobFacts::State::completing)
    throw std::runtime_error("job " + label_of(job) + " has ended; try sacct");
  Contender result{.why = std::move(why)};
  if (!job.partitions.empty()) result.partition = job.partitions.front();
  if (result.why.entry != nullptr)
    result.partition = cluster.choice_of(*result.why.entry).partition;
  if (result.why.factors != nullptr) result.points = result.why.factors->points;
  if (result.why.slot) result.time = result.why.slot->time;
  if (!has_started(result)) return result;
  result.time = {job.start_time, job.end_time};
  if (cluster.facts().priorities.multifactor) {
    result.points =
        cluster.scorer().points(job, result.partition, job.qos, job.start_time - job.eligible_time);
  }
  return result;
}

Rank rank_in_queue(const PlannedCluster& cluster, const Contender& job) {
  if (job.why.entry != nullptr) return job.why.entry->rank;
  const PartitionFacts* partition = cluster.partition(job.partition);
  return {.in_reservation = !job.why.job->reservations.empty(),
          .tier = partition != nullptr ? partition->tier : 0,
          .priority = job.why.priority,
          .submit_time = job.why.job->submit_time,
          .id = job.why.job->id};
}

Ground ground_of(const Rank& a, const Rank& b) {
  if (a.expedited != b.expedited) return Ground::expedited;
  if (a.preempted_by != b.preempted_by) return Ground::preemption;
  if (a.in_reservation != b.in_reservation) return Ground::reservation;
  if (a.tier != b.tier) return Ground::tier;
  return a.priority != b.priority ? Ground::priority : Ground::submission;
}

void find_parting(const Facts& facts, Contender& one, Contender& other) {
  const NamedTree named = tree_of(facts);
  if (named.tree.empty()) return;
  const auto ours = share_levels(named.tree, named.position_of(one.why.job->association));
  const auto theirs = share_levels(named.tree, named.position_of(other.why.job->association));
  const auto [a, b] =
      std::ranges::mismatch(ours, theirs, {}, &ShareLevel::association, &ShareLevel::association);
  if (a == ours.end() || b == theirs.end()) return;
  one.level = {named.name_at(a->association), *a};
  other.level = {named.name_at(b->association), *b};
}

}  // namespace

Comparison compare_jobs(PlannedCluster& cluster, const NamedJob& one, const NamedJob& other) {
  if (one.job == other.job)
    throw std::runtime_error("both names stand for job " + label_of(*one.job));
  std::vector<Why> whys = survey_jobs(cluster, {one, other});
  Comparison result{contender_of(cluster, std::move(whys[0])),
                    contender_of(cluster, std::move(whys[1]))};
  Contender& ahead = result.ahead;
  Contender& behind = result.behind;
  find_parting(cluster.facts(), ahead, behind);
  const auto competes = [](const Contender& job) {
    return has_started(job) || job.why.entry != nullptr;
  };
  if (competes(ahead) != competes(behind)) {
    if (competes(behind)) std::swap(ahead, behind);
    result.ground = Ground::eligibility;
    return result;
  }
  if (ahead_of(rank_in_queue(cluster, behind), rank_in_queue(cluster, ahead)))
    std::swap(ahead, behind);
  result.ground = ground_of(rank_in_queue(cluster, ahead), rank_in_queue(cluster, behind));
  // Only apply_classes puts the queue in another order than that of rank.
  if (behind.why.rank > 0 && behind.why.rank < ahead.why.rank) {
    std::swap(ahead, behind);
    result.ground = behind.why.entry->past_soft_limit ? Ground::soft_limit : Ground::service_class;
  }
  return result;
}

}  // namespace dovetail::explain
