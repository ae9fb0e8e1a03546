#include "model/snapshot.hpp"

#include <algorithm>
#include <utility>

namespace dovetail {

void order_queue(Snapshot& snapshot) {
  std::vector<std::pair<Rank, QueueEntry>> ranked;
  ranked.reserve(snapshot.waiting.size());
  for (std::uint32_t position = 0; position < snapshot.waiting.size(); ++position) {
    const WaitingJob& job = snapshot.waiting[position];
    for (std::uint32_t alternative = 0; alternative < job.alternatives.size(); ++alternative) {
      Rank rank = job.alternatives[alternative].lead().rank;
      if (!job.overdue || job.copies > 1)
        ranked.push_back({rank, {position, alternative, job.copies}});
      rank.overdue = true;
      if (job.overdue) ranked.push_back({rank, {position, alternative, 1}});
    }
  }
  std::ranges::stable_sort(ranked, ahead_of,
                           [](const auto& each) -> const Rank& { return each.first; });
  snapshot.queue.clear();
  snapshot.queue.reserve(ranked.size());
  for (const auto& each : ranked) snapshot.queue.push_back(each.second);
}

}  // namespace dovetail
