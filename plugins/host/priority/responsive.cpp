#include <algorithm>

#include "host/shared/learning.hpp"
#include "model/time.hpp"
#include "priority/responsive.hpp"

#include "host/priority/responsive.hpp"

namespace dovetail::host::prio {
namespace {

std::uint32_t cpus_taken(const job_record_t& job, const priority::JobFacts& facts,
                         priority::ClusterSize cluster) {
  if (job.details->whole_node != WHOLE_NODE_REQUIRED || cluster.nodes == 0) return facts.cpus;
  const std::uint32_t typical_node = cluster.cpus / cluster.nodes;
  return std::max(facts.cpus, std::min(facts.nodes, cluster.nodes) * typical_node);
}

}  // namespace

std::int64_t responsive_points_of(const job_record_t& job, const priority::JobFacts& facts,
                                  const Conf& conf) {
  const Seconds limit = std::min(facts.time_limit_minutes * kMinute, kYear);
  const std::uint32_t cpus = cpus_taken(job, facts, conf.cluster);
  return priority::responsive_points({.cpus = cpus,
                                      .cluster_cpus = conf.cluster.cpus,
                                      .expected_run = expected_run({job.user_id, limit, cpus}),
                                      .age = facts.age},
                                     conf.responsive_weight);
}

}  // namespace dovetail::host::prio
