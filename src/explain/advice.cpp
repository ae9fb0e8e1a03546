#include "explain/advice.hpp"

#include <algorithm>

#include "explain/what_if.hpp"

namespace dovetail::explain {
namespace {

/// Blocks that divide the job, from the largest of the site's down to single tasks.
std::vector<Span> spans_to_try(const Request& request, const PlacementRules& rules) {
  const std::int32_t task = request.footprint.cpus_per_task;
  if (request.left_to_ledger || request.tasks < 2 || request.tasks_per_node > 0) return {};
  std::vector<std::int32_t> sizes = rules.block_cores;
  sizes.insert(sizes.end(), {2 * task, task});
  std::ranges::sort(sizes, std::greater());
  std::vector<Span> spans;
  for (const std::int32_t size : sizes) {
    if (size % task == 0 && request.tasks % (size / task) == 0) spans.push_back({.block = size});
  }
  return spans;
}

/// The component from before any class narrowed its nodes.
Candidate as_submitted(const PlannedCluster& cluster, std::size_t entry) {
  const Snapshot& snapshot = cluster.without_classes();
  const WaitingJob& job = snapshot.waiting[cluster.snapshot().queue[entry].job];
  const std::uint32_t tag = cluster.snapshot().component_at(entry).tag;
  const Component& own = std::ranges::find(job.alternatives, tag, [](const Alternative& each) {
                           return each.lead().tag;
                         })->lead();
  return {own, snapshot.requests[own.request]};
}

/// Changes that leave the job's rank alone are tried at its place in the queue.
void advise_in_place(const PlannedCluster& cluster, std::size_t entry, Advice& advice) {
  const Snapshot& snapshot = cluster.without_classes();
  const Candidate own = as_submitted(cluster, entry);
  const std::vector<Span> spans =
      spans_to_try(own.request, snapshot.partitions[own.request.partition].rules);
  WhatIf what_if(snapshot, cluster.policy(), &cluster.published(), entry, spans.size() + 1);
  // Something that the calendar does not show holds it back, such as bf_max_job_user.
  if (what_if.start_now(own)) return;

  advice.time_limit = what_if.longest_limit(own);
  Candidate changed = own;
  changed.job.not_before = 0;
  advice.begin_now = what_if.start_now(changed).has_value();
  changed = own;
  for (const Span& span : spans) {
    changed.request.span = span;
    if (!advice.span && what_if.start_now(changed)) advice.span = span;
  }
}

/// A change that may move the job in the queue is tried behind all others, and so holds anywhere.
void advise_from_behind(PlannedCluster& cluster, const JobFacts& job, bool queued, Advice& advice) {
  const bool held = job.reason == "JobHeldUser" && job.dependency.empty();
  const bool too_long = job.priority != 0 && job.dependency.empty() && cluster.is_too_long(job);
  const bool may_move = queued || too_long || job.reason.starts_with("Partition");
  std::vector<std::pair<const PartitionFacts*, Candidate>> elsewhere;
  std::vector<Candidate> released;
  std::vector<Candidate> shortened;
  for (const PartitionFacts& partition : cluster.facts().partitions) {
    const bool own = std::ranges::count(job.partitions, partition.name) > 0;
    // Whether another user may use a partition depends on groups that are not recorded.
    const bool open = partition.open_to_viewer && job.uid == cluster.facts().viewer_uid;
    JobFacts changed = job;
    if (own && too_long) changed.time_limit = cluster.longest_limit(job, partition);
    if (!(own ? held || too_long : may_move && open)) continue;
    std::optional<Candidate> candidate = cluster.admit(changed, partition);
    if (!candidate) continue;
    candidate->job.rank.priority = 0;
    if (own) {
      (held ? released : shortened).push_back(*candidate);
    } else {
      elsewhere.emplace_back(&partition, *candidate);
    }
  }
  if (elsewhere.empty() && released.empty() && shortened.empty()) return;

  Snapshot without = cluster.without_classes();
  if (job.copies == 1) {
    std::erase_if(without.waiting, [&](const WaitingJob& each) { return each.id == job.id; });
    order_queue(without);
  }
  WhatIf what_if(without, cluster.policy(), &cluster.published(), without.queue.size(),
                 cluster.facts().partitions.size());
  for (const auto& [partition, candidate] : elsewhere) {
    if (!advice.partition && what_if.start_now(candidate)) advice.partition = partition->name;
  }
  for (const Candidate& candidate : released)
    advice.release |= what_if.start_now(candidate).has_value();
  for (const Candidate& candidate : shortened) {
    advice.time_limit = std::max(advice.time_limit, what_if.longest_limit(candidate));
  }
}

}  // namespace

Advice advise(PlannedCluster& cluster, const JobFacts& job, std::optional<std::size_t> entry) {
  Advice advice;
  // The components of a heterogeneous job start together, whatever is done to one of them.
  if (job.group != 0) return advice;
  if (entry) advise_in_place(cluster, *entry, advice);
  if (job.reservations.empty()) advise_from_behind(cluster, job, entry.has_value(), advice);
  return advice;
}

}  // namespace dovetail::explain
