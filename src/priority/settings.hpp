// The Priority* keys of slurm.conf that bear on the numbers, with Slurm's defaults.
#pragma once

#include <cstdint>
#include <span>

namespace dovetail::priority {

// A duration, or a moment counted from the epoch.
using Seconds = std::int64_t;

inline constexpr Seconds kWeek = Seconds{7} * 24 * 60 * 60;

enum class Algorithm : std::uint8_t { fair_tree, classic, depth_oblivious };

enum class ResetPeriod : std::uint8_t { never, daily, weekly, monthly, quarterly, yearly };

struct Weights {
  std::uint32_t age = 0;
  std::uint32_t association = 0;
  std::uint32_t fairshare = 0;
  std::uint32_t job_size = 0;
  std::uint32_t partition = 0;
  std::uint32_t qos = 0;
  std::span<const double> tres;  // one per kind of resource, or none; the caller keeps them
};

struct Settings {
  Weights weights;
  Algorithm algorithm = Algorithm::fair_tree;
  ResetPeriod reset_period = ResetPeriod::never;
  Seconds max_age = kWeek;
  Seconds half_life = kWeek;  // 0: usage does not decay
  std::uint16_t dampening = 1;
  bool favor_small = false;
  bool size_relative_to_time = false;
  bool normalize_association = true;
  bool normalize_partition = true;
  bool normalize_qos = true;
  bool normalize_tres = true;
};

}  // namespace dovetail::priority
