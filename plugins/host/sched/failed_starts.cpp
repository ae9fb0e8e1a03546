#include "host/sched/failed_starts.hpp"

#include <algorithm>
#include <utility>

namespace dovetail::host {
namespace {

/// Jobs behind it may take the cores that it lacks, again and again, but never a node that it
/// books.
constexpr int kMostRefusedLayouts = 3;

/// Zero if one has ended.
Seconds first_end(const std::vector<JobId>& jobs, Seconds now) {
  Seconds first = kNever;
  for (const JobId id : jobs) {
    const job_record_t* job = find_job_record(id);
    if (job == nullptr || !holds_resources(*job) || is_completing(*job)) return 0;
    first = std::min(first, std::max<Seconds>(now + 1, within_calendar(job->end_time)));
  }
  return first;
}

}  // namespace

std::string FailedStarts::note_refused_layout(const JobFacts& job, std::vector<JobId> neighbours) {
  Failure& failure = by_job_[job.id];
  failure.job = job;
  failure.books_whole_nodes |=
      neighbours.empty() || ++failure.refused_layouts > kMostRefusedLayouts;
  failure.neighbours = std::move(neighbours);
  return failure.books_whole_nodes
             ? "the ledger will place it"
             : "unless the ledger finds room, it waits for a job there to end";
}

std::string FailedStarts::note_refused_nodes(const JobFacts& job,
                                             const std::function<NodeSet()>& could_use) {
  Failure& failure = by_job_[job.id];
  if (failure.pinned) {
    failure = {.job = job, .books_whole_nodes = true, .rests_until = time(nullptr) + kMinute};
    return "it rests for a minute";
  }
  failure = {.job = job, .books_whole_nodes = true, .nodes = could_use(), .pinned = true};
  return "it will wait for nodes of the ledger's choice";
}

void FailedStarts::apply(Reader& reader, Facts& facts) {
  std::erase_if(by_job_, [&](const auto& entry) {
    const job_record_t* job = find_job_record(entry.first);
    const Failure& failure = entry.second;
    const auto is_lost = [](NodeIndex node) { return !has_bit(avail_node_bitmap, node); };
    return job == nullptr || !reader.is_unchanged(*job, failure.job) ||
           std::ranges::any_of(failure.nodes, is_lost) ||
           (failure.rests_until != 0 && failure.rests_until <= facts.now);
  });
  for (std::size_t position = 0; !by_job_.empty() && position < facts.jobs.size(); ++position) {
    const auto found = by_job_.find(facts.jobs[position].id);
    if (found == by_job_.end()) continue;
    Verdict& verdict = facts.verdicts[position];
    const Failure& failure = found->second;
    if (!failure.books_whole_nodes)
      verdict.refused_until = first_end(failure.neighbours, facts.now);
    verdict.misjudged = failure.books_whole_nodes;
    verdict.required_nodes = failure.nodes;
    verdict.resting = failure.rests_until != 0;
    verdict.not_before = std::max(verdict.not_before, failure.rests_until);
  }
}

}  // namespace dovetail::host
