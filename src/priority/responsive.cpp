#include "priority/responsive.hpp"

#include <algorithm>
#include <cmath>
#include <initializer_list>

namespace dovetail::priority {
namespace {

// A job that has waited this long counts as e times smaller; after twice as long it is ahead of
// nearly any newcomer. A long job has more patience. A wide one has less, as it must still wait for
// the nodes to drain once it is first.
constexpr double kPatience = 32 * 60 * 60;
constexpr double kMostPatienceForRun = 24 * 60 * 60;
constexpr double kPatienceLostToWidth = 0.65;

// The logarithm of an area beyond any real job's: the whole cluster for 15 years.
constexpr double kLargestArea = 20;

// Fine enough to order the queue when nothing else does.
constexpr std::uint32_t kSoleWeight = 1'000'000;

}  // namespace

double responsive_factor(const ResponsiveFacts& job) {
  const double cpus = std::max(1U, job.cpus);
  const double width = cpus / std::max<double>(cpus, job.cluster_cpus);
  const double smallness = kLargestArea - std::log(width * std::max(1.0, job.expected_run));

  const double patience = (kPatience + std::min(kMostPatienceForRun, job.expected_run / 3)) *
                          (1 - kPatienceLostToWidth * std::sqrt(width));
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
