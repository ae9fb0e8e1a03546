// Weights that cannot do what the administrator means them to.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "priority/factors.hpp"
#include "priority/settings.hpp"

namespace dovetail::priority {

// What the weights have to tell apart.
struct LevelsInUse {
  std::vector<Level> associations;
  std::vector<Level> partitions;
  std::vector<Level> qos;
  std::size_t users = 0;
};

struct WeightWarning {
  std::string subject;  // the same for as long as the setting is, as in "PriorityWeightQOS=10"
  std::string problem;  // the rest of the sentence
};

std::vector<WeightWarning> check_weights(const Settings& settings, const LevelsInUse& levels);

}  // namespace dovetail::priority
