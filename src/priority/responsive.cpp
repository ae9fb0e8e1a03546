#include "priority/responsive.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <initializer_list>

namespace dovetail::priority {
namespace {

// Shorter runs count as this, or one crash would outweigh many good runs.
constexpr double kShortestRun = 10;
constexpr std::size_t kLimitsPerUser = 32;

// A job that has waited this long counts as e times smaller; after twice as long it is ahead of
// nearly any newcomer. A job of the cluster's size has a quarter of it, as it must still wait for
// the nodes to drain once it is first.
constexpr double kPatience = 36 * 60 * 60;
constexpr double kPatienceLostToWidth = 0.75;

// The logarithm of an area beyond any real job's: the whole cluster for 15 years.
constexpr double kLargestArea = 20;

// Fine enough to order the queue when nothing else does.
constexpr std::uint32_t kSoleWeight = 1'000'000;

}  // namespace

void RunHistory::record(std::uint32_t user, Seconds limit, Seconds ran) {
  if (limit <= 0) return;
  const double used =
      std::min(1.0, std::max(kShortestRun, static_cast<double>(ran)) / static_cast<double>(limit));
  Habits& habits = users_[user];
  habits.overall = habits.by_limit.empty() ? used : std::sqrt(habits.overall * used);

  Habit habit{limit, used};
  const auto known = std::ranges::find(habits.by_limit, limit, &Habit::limit);
  if (known != habits.by_limit.end()) {
    habit.fraction = std::sqrt(known->fraction * used);
    habits.by_limit.erase(known);
  } else if (habits.by_limit.size() == kLimitsPerUser) {
    habits.by_limit.erase(habits.by_limit.begin());
  }
  habits.by_limit.push_back(habit);
}

double RunHistory::expected_run(std::uint32_t user, Seconds limit) const {
  const auto habits = users_.find(user);
  if (habits == users_.end()) return static_cast<double>(limit);
  const std::vector<Habit>& known = habits->second.by_limit;
  const auto habit = std::ranges::find(known.rbegin(), known.rend(), limit, &Habit::limit);
  return static_cast<double>(limit) *
         (habit != known.rend() ? habit->fraction : habits->second.overall);
}

double responsive_factor(const ResponsiveFacts& job) {
  const double cpus = std::max(1U, job.cpus);
  const double width = cpus / std::max<double>(cpus, job.cluster_cpus);
  const double smallness = kLargestArea - std::log(width * std::max(1.0, job.expected_run));

  const double patience = kPatience * (1 - kPatienceLostToWidth * width);
  const double waited = static_cast<double>(std::max<Seconds>(0, job.age)) / patience;
  const double urgency = std::max(0.0, smallness) + waited * waited * waited * waited;
  // This never quite reaches 1, so that the oldest jobs stay in order too.
  return urgency / (urgency + kLargestArea);
}

std::uint32_t default_responsive_weight(const Weights& weights) {
  std::uint32_t above = weights.fairshare;
  if (above == 0) {
    for (const std::uint32_t weight : {weights.association, weights.partition, weights.qos}) {
      if (weight != 0 && (above == 0 || weight < above)) above = weight;
    }
  }
  return above == 0 ? kSoleWeight : std::max(1U, above / 10);
}

std::int64_t responsive_points(const ResponsiveFacts& job, std::uint32_t weight) {
  return static_cast<std::int64_t>(responsive_factor(job) * weight);
}

}  // namespace dovetail::priority
