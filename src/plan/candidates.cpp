#include "plan/candidates.hpp"

#include <algorithm>
#include <iterator>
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
  struct Ranked {
    std::uint32_t job;
    std::uint32_t standing;
    std::int64_t cores = 0;
  };
  std::vector<Ranked> ranked;
  for (const std::uint32_t position : victim_set) {
    const RunningJob& job = snapshot.running[position];
    const bool exempt = job.preemptable_from > snapshot.now;
    Ranked own{position, job.standing};
    for (const Share& share : job.layout) {
      parts_[next_parts[share.node]++] = {position, freed_by(job, share), Tenancy::of(job.owner),
                                          exempt};
      own.cores += share.taken.cores;
    }
    if (!exempt) ranked.push_back(own);
  }
  if (!snapshot.strict_victim_order) std::ranges::stable_sort(ranked, {}, &Ranked::standing);
  std::ranges::transform(ranked, std::back_inserter(as_listed_), &Ranked::job);
  if (snapshot.strict_victim_order) return;
  std::ranges::stable_sort(
      ranked, {}, [](const Ranked& each) { return std::pair(each.standing, -each.cores); });
  std::ranges::transform(ranked, std::back_inserter(largest_first_), &Ranked::job);
}

void Candidates::drop(const std::vector<bool>& leaves, std::size_t count) {
  if (count < dropped_ + as_listed_.size() / 64) return;
  dropped_ = count;
  for (RunningJobs* order : {&as_listed_, &largest_first_})
    std::erase_if(*order, [&](std::uint32_t job) { return leaves[job]; });
}

HeldCores::HeldCores(const Snapshot& snapshot) : first_(1) {
  for (const RunningJob& job : snapshot.running) {
    for (const Share& share : job.layout)
      held_.push_back({share.node, share.taken.cores, Tenancy::of(job.owner)});
    first_.push_back(static_cast<std::uint32_t>(held_.size()));
  }
}

}  // namespace dovetail
