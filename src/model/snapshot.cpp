#include "model/snapshot.hpp"

#include <algorithm>
#include <map>
#include <numeric>

namespace dovetail {

void sort_queue(std::vector<Component>& queue) {
  // The components of a heterogeneous job stand together, where the first of them would.
  std::map<JobId, Rank> group_ranks;
  for (const Component& job : queue) {
    if (job.group == 0) continue;
    Rank& best = group_ranks.try_emplace(job.group, job.rank).first->second;
    if (ahead_of(job.rank, best)) best = job.rank;
  }
  for (Component& job : queue) {
    if (job.group != 0) job.rank = group_ranks[job.group];
  }

  std::vector<std::uint32_t> order(queue.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](std::uint32_t a, std::uint32_t b) {
    return ahead_of(queue[a].rank, queue[b].rank);
  });
  std::vector<Component> sorted;
  sorted.reserve(queue.size());
  for (const std::uint32_t position : order) sorted.push_back(std::move(queue[position]));
  queue = std::move(sorted);
}

}  // namespace dovetail
