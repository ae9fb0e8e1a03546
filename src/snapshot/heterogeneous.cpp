#include "snapshot/heterogeneous.hpp"

#include <algorithm>
#include <string>
#include <utility>

#include "text/options.hpp"

namespace dovetail {
namespace {

/// Of the combinations of the components' partitions, the first so many are tried.
constexpr std::size_t kMaxCombinations = 8;

/// `how` is min, avg or max.
std::uint32_t combined(const std::vector<Component>& components, std::uint32_t Rank::*part,
                       std::string_view how) {
  std::uint64_t sum = 0;
  std::uint32_t least = components.front().rank.*part;
  std::uint32_t most = least;
  for (const Component& each : components) {
    sum += each.rank.*part;
    least = std::min(least, each.rank.*part);
    most = std::max(most, each.rank.*part);
  }
  return how == "min"   ? least
         : how == "max" ? most
                        : static_cast<std::uint32_t>(sum / components.size());
}

Rank common_rank(const std::vector<Component>& components, std::string_view how) {
  Rank rank = std::ranges::max(components, ahead_of, &Component::rank).rank;
  if (how != "min" && how != "avg" && how != "max") return rank;
  rank.in_reservation = std::ranges::any_of(
      components, [](const Component& each) { return each.rank.in_reservation; });
  rank.tier = combined(components, &Rank::tier, how);
  rank.priority = combined(components, &Rank::priority, how);
  return rank;
}

}  // namespace

WaitingJob join_components(std::vector<WaitingJob> components) {
  std::ranges::sort(components, {}, &WaitingJob::id);
  WaitingJob whole{.id = components.front().id, .alternatives = {Alternative{}}};
  for (const WaitingJob& component : components) {
    std::vector<Alternative> longer;
    for (const Alternative& start : whole.alternatives) {
      for (const Alternative& next : component.alternatives) {
        if (next.lead().protection == Protection::now_only || longer.size() == kMaxCombinations)
          continue;
        longer.emplace_back(start).components.push_back(next.lead());
      }
    }
    whole.alternatives = std::move(longer);
  }
  return whole;
}

void rank_components_together(std::string_view scheduler_parameters, Snapshot& snapshot) {
  const std::string how = text::option_value(scheduler_parameters, "bf_hetjob_prio").value_or("");
  for (WaitingJob& job : snapshot.waiting) {
    for (auto& [components] : job.alternatives) {
      if (components.size() == 1) break;
      const Rank rank = common_rank(components, how);
      const Protection protection =
          std::ranges::max(components, {}, &Component::protection).protection;
      for (Component& each : components) {
        each.rank = rank;
        each.protection = protection;
      }
    }
  }
}

}  // namespace dovetail
