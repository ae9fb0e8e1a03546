#include <algorithm>
#include <utility>
#include <vector>

#include "model/time.hpp"
#include "priority/responsive.hpp"

#include "host/priority/responsive.hpp"

namespace dovetail::host::prio {
namespace {

struct Learnt {
  priority::RunHistory history;
  Seconds until = 0;
};

// Never destroyed, as slurmctld may exit while its threads still run.
Learnt& learnt() {
  static auto* const instance = new Learnt;
  return *instance;
}

Seconds limit_of(std::uint32_t minutes) { return std::min(minutes * kMinute, kYear); }

// A job that the cluster has cut short says nothing about its user.
bool ran_its_course(const job_record_t& job) {
  const std::uint32_t state = job.job_state & JOB_STATE_BASE;
  const bool ended = state == JOB_COMPLETE || state == JOB_FAILED || state == JOB_TIMEOUT ||
                     state == JOB_OOM || state == JOB_CANCELLED;
  return ended && !view(job.nodes).empty() && job.start_time != 0;
}

std::uint32_t cpus_taken(const job_record_t& job, const priority::JobFacts& facts,
                         priority::ClusterSize cluster) {
  if (job.details->whole_node != WHOLE_NODE_REQUIRED || cluster.nodes == 0) return facts.cpus;
  const std::uint32_t typical_node = cluster.cpus / cluster.nodes;
  return std::max(facts.cpus, std::min(facts.nodes, cluster.nodes) * typical_node);
}

}  // namespace

void learn_run_times(priority::Seconds now) {
  const Seconds since = std::exchange(learnt().until, now);
  std::vector<const job_record_t*> ended;
  for (const auto* job : each<job_record_t>(job_list)) {
    if (job->end_time >= since && job->end_time < now && ran_its_course(*job)) ended.push_back(job);
  }
  std::ranges::stable_sort(ended, {}, &job_record_t::end_time);
  for (const job_record_t* job : ended) {
    learnt().history.record(job->user_id, limit_of(job->time_limit),
                            job->end_time - job->start_time - job->tot_sus_time);
  }
}

std::int64_t responsive_points_of(const job_record_t& job, const priority::JobFacts& facts,
                                  const Conf& conf) {
  const Seconds limit = limit_of(facts.time_limit_minutes);
  return priority::responsive_points(
      {.cpus = cpus_taken(job, facts, conf.cluster),
       .cluster_cpus = conf.cluster.cpus,
       .expected_run = learnt().history.expected_run(job.user_id, limit),
       .age = facts.age},
      conf.responsive_weight);
}

}  // namespace dovetail::host::prio
