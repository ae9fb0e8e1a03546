#include "explain/openings.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <stdexcept>

#include "explain/what_if.hpp"
#include "text/words.hpp"

namespace dovetail::explain {
namespace {

/// An opening is looked for at each of these, and then stretched to the longest limit that fits.
constexpr std::array kLimits{kMinute, 15 * kMinute, kHour,    4 * kHour, 12 * kHour,
                             kDay,    3 * kDay,     7 * kDay, kYear};

/// The viewer's association in this partition, as Slurm would choose it.
const AssociationFacts* association_for(const Facts& facts, std::string account,
                                        const std::string& partition) {
  const AssociationFacts* found = nullptr;
  for (const AssociationFacts& each : facts.associations) {
    if (each.user == facts.viewer && each.is_default && account.empty()) account = each.account;
  }
  for (const AssociationFacts& each : facts.associations) {
    if (each.user != facts.viewer || !text::same_word(each.account, account)) continue;
    if (each.partition == partition || (each.partition.empty() && found == nullptr)) found = &each;
  }
  return found;
}

std::optional<JobFacts> new_job(const Facts& facts, const OpeningQuery& query,
                                const PartitionFacts& partition) {
  JobFacts job;
  // Behind every job that there is.
  job.id = std::numeric_limits<JobId>::max();
  job.priority = 0;
  job.user = facts.viewer;
  job.uid = facts.viewer_uid;
  job.user_groups = facts.viewer_groups;
  job.account = query.account;
  job.qos = query.qos;
  if (const AssociationFacts* own = association_for(facts, query.account, partition.name)) {
    job.account = own->account;
    job.association = own->id;
    if (job.qos.empty()) job.qos = own->default_qos;
  } else if (facts.config.enforces_limits) {
    return std::nullopt;
  }
  job.submit_time = job.eligible_time = facts.now;
  job.time_limit = kMinute;
  job.requeueable = facts.config.requeues;
  job.features = query.features;
  job.geometry.memory_given = query.memory_per_cpu_mb > 0;
  const Memory memory = query.memory_per_cpu_mb > 0 ? Memory{query.memory_per_cpu_mb, true}
                                                    : partition.default_memory;
  job.geometry.memory_mb = memory.mb;
  job.geometry.memory_is_per_cpu = memory.per_cpu;
  return job;
}

JobFacts sized(JobFacts job, std::int32_t tasks, Seconds time_limit) {
  const Submission& geometry = job.geometry;
  job.geometry.tasks = job.geometry.min_cpus = tasks;
  job.tres = {{"cpu", tasks},
              {"billing", tasks},
              {"node", 1},
              {"mem", geometry.memory_mb * (geometry.memory_is_per_cpu ? tasks : 1)}};
  job.time_limit = time_limit;
  return job;
}

std::int32_t most_tasks(PlannedCluster& cluster, WhatIf& what_if, const JobFacts& job,
                        const PartitionFacts& partition) {
  const auto passes = [&](auto test, std::int32_t tasks) {
    const auto candidate = cluster.admit(sized(job, tasks, job.time_limit), partition);
    return candidate && (what_if.*test)(*candidate);
  };
  const std::optional<Candidate> smallest = cluster.admit(job, partition);
  if (!smallest) return 0;
  std::int32_t most = largest_size(what_if.idle_cpus(*smallest), [&](std::int32_t tasks) {
    return passes(&WhatIf::room_now, tasks);
  });
  // Some of the room may be another class's. That is slow to find out, so few sizes are tried.
  std::int32_t least = 0;
  for (std::int32_t tasks = most; least < most; tasks = (least + most + 1) / 2) {
    if (passes(&WhatIf::start_now, tasks)) {
      least = tasks;
    } else {
      most = tasks - 1;
    }
  }
  return least;
}

void add_openings(PlannedCluster& cluster, WhatIf& what_if, const JobFacts& job,
                  const PartitionFacts& partition, Seconds only, std::vector<Opening>& openings) {
  const Seconds longest = cluster.longest_limit(job, partition);
  Seconds covered = 0;
  for (const Seconds step : kLimits) {
    const Seconds limit = only > 0 ? only : std::min(step, longest);
    if (limit <= covered) continue;
    const std::int32_t tasks = most_tasks(cluster, what_if, sized(job, 1, limit), partition);
    if (tasks == 0) return;
    const auto layout_for = [&](Seconds time_limit) {
      const std::optional<Candidate> candidate =
          cluster.admit(sized(job, tasks, time_limit), partition);
      return candidate ? what_if.start_now(*candidate) : std::nullopt;
    };
    Candidate largest = cluster.admit(sized(job, tasks, limit), partition).value();
    largest.job.time_limit = longest;
    covered = only > 0 ? only : what_if.longest_limit(largest).value_or(limit);
    // A longer job may have fewer nodes to choose from, beside a floating reservation.
    std::optional<Layout> layout = layout_for(covered);
    if (!layout) layout = layout_for(covered = limit);
    openings.push_back({partition.name, covered, tasks, layout.value().size()});
  }
}

void check_names(const Facts& facts, const OpeningQuery& query) {
  const auto require = [](bool known, const std::string& what, const std::string& name) {
    if (!name.empty() && !known) throw std::runtime_error(what + " " + text::quote(name));
  };
  require(std::ranges::count(facts.partitions, query.partition, &PartitionFacts::name) > 0,
          "there is no partition", query.partition);
  require(std::ranges::count(facts.qos, query.qos, &QosFacts::name) > 0, "there is no QOS",
          query.qos);
  const auto is_own = [&](const AssociationFacts& each) {
    return each.user == facts.viewer &&
           (query.account.empty() || text::same_word(each.account, query.account));
  };
  if (!facts.config.enforces_limits || std::ranges::any_of(facts.associations, is_own)) return;
  throw std::runtime_error("user " + facts.viewer + " has no account" +
                           (query.account.empty() ? "" : " " + text::quote(query.account)));
}

}  // namespace

std::vector<Opening> find_openings(PlannedCluster& cluster, const OpeningQuery& query) {
  const Facts& facts = cluster.facts();
  check_names(facts, query);
  std::vector<std::pair<const PartitionFacts*, JobFacts>> jobs;
  for (const PartitionFacts& partition : facts.partitions) {
    if (!query.partition.empty() && query.partition != partition.name) continue;
    const std::optional<JobFacts> job = new_job(facts, query, partition);
    if (!job || !partition.open_to_viewer) continue;
    // This puts the job's nodes and limits into the snapshot before it is copied.
    for (const Seconds limit : kLimits) cluster.admit(sized(*job, 1, limit), partition);
    cluster.admit(sized(*job, 1, std::max(kMinute, query.time_limit)), partition);
    jobs.emplace_back(&partition, *job);
  }
  WhatIf what_if(cluster.without_classes(), cluster.policy(), &cluster.published(),
                 cluster.without_classes().queue.size(),
                 jobs.size() * kLimits.size() * kMostSizesTried);
  std::vector<Opening> openings;
  for (const auto& [partition, job] : jobs) {
    add_openings(cluster, what_if, job, *partition, query.time_limit, openings);
  }
  return openings;
}

}  // namespace dovetail::explain
