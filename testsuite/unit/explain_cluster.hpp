// Small clusters as facts, for the tests of what the commands say.
#pragma once

#include <algorithm>
#include <random>
#include <vector>

#include "explain/planned_cluster.hpp"
#include "unit/example_facts.hpp"

namespace dovetail::explain {

using test::ExampleFacts;

inline constexpr Seconds kNow = ExampleFacts::kNow;

/// As ann sees it, under Dovetail and without accounting. A node for each count of cores.
inline ExampleFacts cluster(const std::vector<std::int32_t>& node_cores) {
  ExampleFacts facts(node_cores.size());
  facts.viewer = "ann";
  facts.config.runs_dovetail = true;
  facts.config.enforces_limits = false;
  facts.associations.clear();
  for (std::size_t node = 0; node < node_cores.size(); ++node) {
    facts.nodes[node].cores = node_cores[node];
    facts.nodes[node].memory_mb = 190000;
  }
  return facts;
}

inline ExampleFacts busy_cluster(unsigned seed) {
  std::mt19937 random(seed);
  const auto up_to = [&](std::int32_t most) {
    return 1 + static_cast<std::int32_t>(random() % static_cast<unsigned>(most));
  };
  ExampleFacts facts = cluster({24, 24, 24, 36, 36, 36});
  for (NodeIndex node = 0; node < facts.nodes.size(); ++node) {
    if (up_to(4) > 1) facts.run(node, up_to(24), 5 + up_to(200));
  }
  for (int i = 0; i < 6; ++i) facts.submit(up_to(3) == 1 ? 12 * up_to(12) : up_to(30), up_to(400));
  return facts;
}

inline bool starts_now(const Facts& facts, JobId id) {
  PlannedCluster cluster(facts);
  return std::ranges::any_of(cluster.plan().bookings,
                             [&](const Booking& each) { return each.job == id && each.started; });
}

}  // namespace dovetail::explain
