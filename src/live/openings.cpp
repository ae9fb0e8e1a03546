#include "live/openings.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <stdexcept>

#include "config/text.hpp"
#include "explain/what_if.hpp"

namespace dovetail::live {
namespace {

/// An opening is looked for at each of these, and then stretched to the longest limit that fits.
constexpr std::array kLimits{kMinute, 15 * kMinute, kHour,    4 * kHour, 12 * kHour,
                             kDay,    3 * kDay,     7 * kDay, kYear};

/// The viewer's association in this partition, as Slurm would choose it.
const AssociationRecord* association_for(const Recording& recording, std::string account,
                                         const std::string& partition) {
  const AssociationRecord* found = nullptr;
  for (const AssociationRecord& each : recording.associations) {
    if (each.user == recording.viewer && each.is_default && account.empty()) account = each.account;
  }
  for (const AssociationRecord& each : recording.associations) {
    if (each.user != recording.viewer || !text::same_word(each.account, account)) continue;
    if (each.partition == partition || (each.partition.empty() && found == nullptr)) found = &each;
  }
  return found;
}

std::optional<JobRecord> new_job(const Recording& recording, const OpeningQuery& query,
                                 const PartitionRecord& partition) {
  JobRecord job;
  // Behind every job that there is.
  job.id = std::numeric_limits<JobId>::max();
  job.priority = 0;
  job.user = recording.viewer;
  job.uid = recording.viewer_uid;
  job.user_groups = recording.viewer_groups;
  job.account = query.account;
  job.qos = query.qos;
  if (const AssociationRecord* own = association_for(recording, query.account, partition.name)) {
    job.account = own->account;
    job.association = own->id;
    if (job.qos.empty()) job.qos = own->default_qos;
  } else if (recording.config.enforces_limits) {
    return std::nullopt;
  }
  job.submit_time = job.eligible_time = recording.now;
  job.time_limit = kMinute;
  job.requeueable = recording.config.requeues;
  job.features = query.features;
  job.geometry.memory_given = query.memory_per_cpu_mb > 0;
  const Memory memory = query.memory_per_cpu_mb > 0 ? Memory{query.memory_per_cpu_mb, true}
                                                    : partition.default_memory;
  job.geometry.memory_mb = memory.mb;
  job.geometry.memory_is_per_cpu = memory.per_cpu;
  return job;
}

JobRecord sized(JobRecord job, std::int32_t tasks, Seconds time_limit) {
  const Submission& geometry = job.geometry;
  job.geometry.tasks = job.geometry.min_cpus = tasks;
  job.tres = {{"cpu", tasks},
              {"billing", tasks},
              {"node", 1},
              {"mem", geometry.memory_mb * (geometry.memory_is_per_cpu ? tasks : 1)}};
  job.time_limit = time_limit;
  return job;
}

std::int32_t most_tasks(Scene& scene, explain::WhatIf& what_if, const JobRecord& job,
                        const PartitionRecord& partition) {
  const auto passes = [&](auto test, std::int32_t tasks) {
    const auto candidate = scene.admit(sized(job, tasks, job.time_limit), partition);
    return candidate && (what_if.*test)(*candidate);
  };
  std::int32_t most = explain::largest_size(
      what_if.idle_cpus(scene.candidate(job, partition)),
      [&](std::int32_t tasks) { return passes(&explain::WhatIf::room_now, tasks); });
  // Some of the room may be another class's. That is slow to find out, so few sizes are tried.
  std::int32_t least = 0;
  for (std::int32_t tasks = most; least < most; tasks = (least + most + 1) / 2) {
    if (passes(&explain::WhatIf::start_now, tasks)) {
      least = tasks;
    } else {
      most = tasks - 1;
    }
  }
  return least;
}

void add_openings(Scene& scene, explain::WhatIf& what_if, const JobRecord& job,
                  const PartitionRecord& partition, Seconds only, std::vector<Opening>& openings) {
  const Seconds longest = scene.longest_limit(job, partition);
  Seconds covered = 0;
  for (const Seconds step : kLimits) {
    const Seconds limit = only > 0 ? only : std::min(step, longest);
    if (limit <= covered) continue;
    const std::int32_t tasks = most_tasks(scene, what_if, sized(job, 1, limit), partition);
    if (tasks == 0) return;
    explain::Candidate largest = scene.candidate(sized(job, tasks, longest), partition);
    covered = only > 0 ? only : what_if.longest_limit(largest).value_or(limit);
    largest.job.time_limit = covered;
    openings.push_back({partition.name, covered, tasks, what_if.start_now(largest).value().size()});
  }
}

void check_names(const Recording& recording, const OpeningQuery& query) {
  const auto require = [](bool known, const std::string& what, const std::string& name) {
    if (!name.empty() && !known) throw std::runtime_error(what + " " + text::quote(name));
  };
  require(std::ranges::count(recording.partitions, query.partition, &PartitionRecord::name) > 0,
          "there is no partition", query.partition);
  require(std::ranges::count(recording.qos, query.qos, &QosRecord::name) > 0, "there is no QOS",
          query.qos);
  const auto is_own = [&](const AssociationRecord& each) {
    return each.user == recording.viewer &&
           (query.account.empty() || text::same_word(each.account, query.account));
  };
  if (!recording.config.enforces_limits || std::ranges::any_of(recording.associations, is_own))
    return;
  throw std::runtime_error("user " + recording.viewer + " has no account" +
                           (query.account.empty() ? "" : " " + text::quote(query.account)));
}

}  // namespace

std::vector<Opening> find_openings(Scene& scene, const OpeningQuery& query) {
  const Recording& recording = scene.recording();
  check_names(recording, query);
  std::vector<std::pair<const PartitionRecord*, JobRecord>> jobs;
  for (const PartitionRecord& partition : recording.partitions) {
    if (!query.partition.empty() && query.partition != partition.name) continue;
    const std::optional<JobRecord> job = new_job(recording, query, partition);
    if (!job || !partition.open_to_viewer) continue;
    // This puts the job's nodes and limits into the snapshot before it is copied.
    scene.candidate(sized(*job, 1, kMinute), partition);
    jobs.emplace_back(&partition, *job);
  }
  explain::WhatIf what_if(scene.unshared(), scene.policy(), &scene.published(),
                          scene.unshared().queue.size(),
                          jobs.size() * kLimits.size() * explain::kMostSizesTried);
  std::vector<Opening> openings;
  for (const auto& [partition, job] : jobs) {
    add_openings(scene, what_if, job, *partition, query.time_limit, openings);
  }
  return openings;
}

}  // namespace dovetail::live
