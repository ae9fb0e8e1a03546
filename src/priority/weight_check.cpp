#include "priority/weight_check.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <set>
#include <span>
#include <string_view>

namespace dovetail::priority {
namespace {

// A factor that can take any value from 0 to 1 needs at least this many steps to be of use.
constexpr std::uint32_t kFewestSteps = 10;

struct LevelledFactor {
  std::string_view key;
  std::uint32_t weight;
  bool normalized;
  std::span<const Level> levels;
};

std::string whole(double number) {
  const std::string text = std::to_string(std::floor(number));
  return text.substr(0, text.find('.'));
}

std::string setting(std::string_view key, double weight) {
  return std::string(key) + "=" + whole(weight);
}

double most_points(const LevelledFactor& factor) {
  std::uint32_t highest = 1;
  if (!factor.normalized) {
    for (const Level& level : factor.levels) highest = std::max(highest, level.value);
  }
  return static_cast<double>(factor.weight) * highest;
}

void check_sum(const Weights& weights, std::span<const LevelledFactor> levelled,
               std::vector<WeightWarning>& warnings) {
  double sum = static_cast<double>(weights.age) + weights.fairshare + weights.job_size;
  for (const LevelledFactor& factor : levelled) sum += most_points(factor);
  for (const double weight : weights.tres) sum += std::max(weight, 0.0);
  if (sum <= std::numeric_limits<std::uint32_t>::max()) return;
  warnings.push_back({"the priority weights add up to " + whole(sum),
                      "which is past 32 bits: all jobs above 4294967295 tie. Lower the weights"});
}

void check_levels(const LevelledFactor& factor, std::vector<WeightWarning>& warnings) {
  if (factor.weight == 0 || !factor.normalized) return;
  std::set<double> distinct;
  for (const Level& level : factor.levels) distinct.insert(level.normalized);
  bool collapses = false;
  double closest = 1;
  const double* lower = nullptr;
  for (const double& level : distinct) {
    if (lower != nullptr) {
      closest = std::min(closest, level - *lower);
      collapses |= std::floor(level * factor.weight) == std::floor(*lower * factor.weight);
    }
    lower = &level;
  }
  if (!collapses) return;
  constexpr double kRoundingError = 1e-6;
  warnings.push_back({setting(factor.key, factor.weight),
                      "which is so small that different priorities give the same points. Use " +
                          whole(std::ceil(1 / closest - kRoundingError)) + " or more"});
}

void check_steps(std::string_view key, std::uint32_t weight, std::size_t needed,
                 std::string_view what, std::vector<WeightWarning>& warnings) {
  if (weight == 0 || weight >= needed) return;
  warnings.push_back({setting(key, weight), "which is too small to tell " + std::string(what) +
                                                " apart. Use " + std::to_string(needed) +
                                                " or more"});
}

}  // namespace

std::vector<WeightWarning> check_weights(const Settings& settings, const LevelsInUse& levels) {
  const Weights& weights = settings.weights;
  const std::array<LevelledFactor, 3> levelled{{
      {"PriorityWeightAssoc", weights.association, settings.normalize_association,
       levels.associations},
      {"PriorityWeightPartition", weights.partition, settings.normalize_partition,
       levels.partitions},
      {"PriorityWeightQOS", weights.qos, settings.normalize_qos, levels.qos},
  }};
  std::vector<WeightWarning> warnings;
  check_sum(weights, levelled, warnings);
  for (const LevelledFactor& factor : levelled) check_levels(factor, warnings);
  check_steps("PriorityWeightAge", weights.age, kFewestSteps, "ages", warnings);
  check_steps("PriorityWeightJobSize", weights.job_size, kFewestSteps, "sizes", warnings);
  check_steps("PriorityWeightFairshare", weights.fairshare,
              settings.algorithm == Algorithm::fair_tree ? levels.users : kFewestSteps, "all users",
              warnings);
  const auto too_small = [](double weight) { return weight > 0 && weight < kFewestSteps; };
  if (settings.normalize_tres && std::ranges::any_of(weights.tres, too_small)) {
    warnings.push_back({"PriorityWeightTRES has a weight below " + std::to_string(kFewestSteps),
                        "which is too small to tell requests apart. It multiplies the job's "
                        "fraction of the partition, unless PriorityFlags has NO_NORMAL_TRES"});
  }
  return warnings;
}

}  // namespace dovetail::priority
