#include "replay/shelves.hpp"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <functional>
#include <tuple>

namespace dovetail::replay {
namespace {

/// Jobs that can run side by side.
struct Shelf {
  std::int32_t room = 0;
  Seconds longest = 0;
  std::vector<Waiting> jobs;
};

/// Each reaches twice as far as the last: 33 to 64 s, 65 to 128 s, and so on.
auto bin_of(const Waiting& job) {
  return std::bit_width(static_cast<std::uint64_t>(job.limit - 1));
}

}  // namespace

void order_by_shelves(std::vector<Waiting>& queue, std::int32_t processors) {
  std::ranges::sort(queue, {}, [](const Waiting& job) {
    return std::tuple(bin_of(job), static_cast<double>(job.limit) * job.cpus, job.job);
  });
  std::vector<Shelf> shelves;
  std::size_t first_open = 0;
  for (std::size_t position = 0; position < queue.size(); ++position) {
    const Waiting& job = queue[position];
    if (position > 0 && bin_of(job) != bin_of(queue[position - 1])) first_open = shelves.size();
    while (first_open < shelves.size() && shelves[first_open].room == 0) ++first_open;
    std::size_t at = first_open;
    while (at < shelves.size() && shelves[at].room < job.cpus) ++at;
    if (at == shelves.size()) shelves.push_back({processors, 0, {}});
    shelves[at].room -= job.cpus;
    shelves[at].longest = std::max(shelves[at].longest, job.limit);
    shelves[at].jobs.push_back(job);
  }
  std::ranges::stable_sort(shelves, std::greater(), [](const Shelf& shelf) {
    return static_cast<double>(shelf.jobs.size()) / static_cast<double>(shelf.longest);
  });
  auto priority = static_cast<std::uint32_t>(queue.size());
  queue.clear();
  for (const Shelf& shelf : shelves) {
    for (const Waiting& job : shelf.jobs) queue.emplace_back(job).rank.priority = priority--;
  }
}

}  // namespace dovetail::replay
