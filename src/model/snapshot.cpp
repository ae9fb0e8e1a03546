#include "model/snapshot.hpp"

#include <algorithm>
#include <numeric>

namespace dovetail {

void sort_queue(std::vector<Job>& queue) {
  std::vector<std::uint32_t> order(queue.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](std::uint32_t a, std::uint32_t b) {
    return ahead_of(queue[a].rank, queue[b].rank);
  });
  std::vector<Job> sorted;
  sorted.reserve(queue.size());
  for (const std::uint32_t position : order) sorted.push_back(std::move(queue[position]));
  queue = std::move(sorted);
}

}  // namespace dovetail
