#include "plan/candidates.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace dovetail {

Resources freed_by(const RunningJob& victim, const Share& share) {
  return victim.suspends ? Resources{.cores = share.taken.cores} : share.taken;
}

Candidates::Candidates(const Snapshot& snapshot, const RunningJobs& victim_set)
    : first_parts_(snapshot.nodes.size() + 1) {
  for (const std::uint32_t position : victim_set) {
    for (const Share& share : snapshot.running[position].layout) ++first_parts_[share.node + 1];
  }
  std::partial_sum(first_parts_.begin(), first_parts_.end(), first_parts_.begin());
  parts_.resize(first_parts_.back());
  std::vector<std::uint32_t> next_parts = first_parts_;
  std::vector<std::pair<std::uint32_t, std::int64_t>> ranks(snapshot.running.size());
  for (const std::uint32_t position : victim_set) {
    const RunningJob& job = snapshot.running[position];
    const bool exempt = job.preemptable_from > snapshot.now;
    ranks[position].first = job.standing;
    for (const Share& share : job.layout) {
      parts_[next_parts[share.node]++] = {position, freed_by(job, share), exempt};
      ranks[position].second -= share.taken.cores;
    }
    if (!exempt) as_listed_.push_back(position);
  }
  if (snapshot.strict_victim_order) return;
  std::ranges::stable_sort(as_listed_, {}, [&](std::uint32_t job) { return ranks[job].first; });
  largest_first_ = as_listed_;
  std::ranges::stable_sort(largest_first_, {}, [&](std::uint32_t job) { return ranks[job]; });
}

HeldCores::HeldCores(const Snapshot& snapshot) : first_(1) {
  for (const RunningJob& job : snapshot.running) {
    for (const Share& share : job.layout)
      held_.push_back({share.node, share.taken.cores, Tenancy::of(job.owner)});
    first_.push_back(static_cast<std::uint32_t>(held_.size()));
  }
}

}  // namespace dovetail
