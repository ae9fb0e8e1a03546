#include "host/sched/failed_starts.hpp"

#include <algorithm>

namespace dovetail::host {

std::string FailedStarts::note(const JobFacts& job, const std::function<NodeSet()>& could_use) {
  Failure& failure = by_job_[job.id];
  failure.job = job;
  if (failure.pinned) {
    failure = {.job = job, .rests_until = time(nullptr) + kMinute};
    return "it rests for a minute";
  }
  if (!could_use) return "the ledger will place it";
  failure.nodes = could_use();
  failure.pinned = true;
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
    verdict.misjudged = true;
    verdict.required_nodes = found->second.nodes;
    verdict.resting = found->second.rests_until != 0;
    verdict.not_before = std::max(verdict.not_before, found->second.rests_until);
  }
}

}  // namespace dovetail::host
