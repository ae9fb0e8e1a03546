// Policy=responsive: small and short jobs first, until a larger one has waited long enough.
#pragma once

#include <cstdint>

#include "priority/settings.hpp"

namespace dovetail::priority {

// How many blocked jobs the policy protects, unless the site says otherwise. More would let
// newcomers book the future in an order that the next arrival overturns.
inline constexpr std::uint32_t kResponsiveDepth = 1;

struct ResponsiveFacts {
  std::uint32_t cpus = 1;
  std::uint32_t cluster_cpus = 1;
  double expected_run = 1;  // in seconds
  Seconds age = 0;
};

// From 0 to 1. It falls with the job's expected area, and rises with its age.
double responsive_factor(const ResponsiveFacts& job);

// The factor's weight where dovetail.conf gives none: a tenth of the weight of fair share or,
// without fair share, of the smallest weight that favours an association, partition or QOS.
std::uint32_t default_responsive_weight(const Weights& weights);

// What the policy adds to Points::site.
std::int64_t responsive_points(const ResponsiveFacts& job, std::uint32_t weight);

}  // namespace dovetail::priority
