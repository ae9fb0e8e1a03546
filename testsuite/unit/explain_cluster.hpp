// Small clusters as facts, for the tests of what the commands say.
#pragma once

#include <algorithm>
#include <random>
#include <string>
#include <vector>

#include "explain/planned_cluster.hpp"

namespace dovetail::explain {

inline constexpr Seconds kNow = 1'700'000'000;

inline Facts cluster(const std::vector<std::int32_t>& node_cores) {
  Facts facts;
  facts.now = kNow;
  facts.viewer = "ann";
  facts.config.runs_dovetail = true;
  facts.partitions.emplace_back().name = "batch";
  for (const std::int32_t cores : node_cores) {
    facts.partitions[0].nodes.push_back(static_cast<NodeIndex>(facts.nodes.size()));
    NodeFacts& node = facts.nodes.emplace_back();
    node.name = "host" + std::to_string(facts.nodes.size());
    node.cores = cores;
    node.memory_mb = 190000;
  }
  return facts;
}

inline JobFacts& submit(Facts& facts, std::int32_t tasks, Seconds minutes) {
  JobFacts& job = facts.jobs.emplace_back();
  job.id = static_cast<JobId>(facts.jobs.size());
  job.user = "ann";
  job.partitions = {"batch"};
  job.geometry.tasks = job.geometry.min_cpus = tasks;
  job.time_limit = minutes * kMinute;
  return job;
}

inline void run(Facts& facts, NodeIndex node, std::int32_t cores, Seconds minutes) {
  JobFacts& job = submit(facts, cores, minutes);
  job.state = JobFacts::State::running;
  job.start_time = kNow;
  job.end_time = kNow + job.time_limit;
  job.holdings = {{node, cores, 0, {}}};
}

inline Facts busy_cluster(unsigned seed) {
  std::mt19937 random(seed);
  const auto up_to = [&](std::int32_t most) {
    return 1 + static_cast<std::int32_t>(random() % static_cast<unsigned>(most));
  };
  Facts facts = cluster({24, 24, 24, 36, 36, 36});
  for (NodeIndex node = 0; node < facts.nodes.size(); ++node) {
    if (up_to(4) > 1) run(facts, node, up_to(24), 5 + up_to(200));
  }
  for (int i = 0; i < 6; ++i) submit(facts, up_to(3) == 1 ? 12 * up_to(12) : up_to(30), up_to(400));
  return facts;
}

inline bool starts_now(const Facts& facts, JobId id) {
  PlannedCluster cluster(facts);
  return std::ranges::any_of(cluster.plan().bookings,
                             [&](const Booking& each) { return each.job == id && each.started; });
}

}  // namespace dovetail::explain
