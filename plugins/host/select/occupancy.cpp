#include "host/select/occupancy.hpp"

#include <algorithm>

#include "host/slurm/records.hpp"

namespace dovetail::host {
namespace {

/// For each node, the jobs that may be on it. It only saves walking all jobs: what a job holds is
/// always read from its record. Empty until it is needed.
std::vector<std::vector<JobId>>& visitors() {
  static std::vector<std::vector<JobId>> by_node;
  return by_node;
}

bool is_on(JobId id, NodeIndex node) {
  const job_record_t* job = find_job_record(id);
  return job != nullptr && holds_resources(*job) && has_bit(job->job_resrcs->node_bitmap, node);
}

void list_all_jobs() {
  std::vector<std::vector<JobId>> by_node(static_cast<std::size_t>(node_record_count));
  for (const job_record_t* job : each<job_record_t>(job_list)) {
    if (!holds_resources(*job)) continue;
    for (const NodeIndex node : node_set(job->job_resrcs->node_bitmap))
      by_node[node].push_back(job->job_id);
  }
  visitors() = std::move(by_node);
}

}  // namespace

void note_allocation(const job_record_t& job) {
  // If memory runs out on the way, the list is left empty, and is made again.
  std::vector<std::vector<JobId>> by_node = std::exchange(visitors(), {});
  if (std::ssize(by_node) != node_record_count) return;
  for (const NodeIndex node :
       holds_resources(job) ? node_set(job.job_resrcs->node_bitmap) : NodeSet{}) {
    std::erase_if(by_node[node], [&](JobId id) { return id == job.job_id || !is_on(id, node); });
    by_node[node].push_back(job.job_id);
  }
  visitors() = std::move(by_node);
}

void forget_allocations() { visitors().clear(); }

std::vector<std::int32_t> free_cores(NodeIndex node, const ReservedCores* reserved,
                                     std::span<const JobId> victims) {
  if (std::ssize(visitors()) != node_record_count) list_all_jobs();
  const node_record_t& record = *node_record(node);
  std::vector<bool> taken(record.tot_cores);
  for (const JobId id : visitors()[node]) {
    if (!is_on(id, node) || std::find(victims.begin(), victims.end(), id) != victims.end())
      continue;
    const job_record_t& job = *find_job_record(id);
    if (!holds_cores(job)) continue;
    const auto before = node == 0 ? 0
                                  : bit_set_count_range(job.job_resrcs->node_bitmap, 0,
                                                        static_cast<std::int32_t>(node));
    for (const std::int32_t core :
         cores_held(*job.job_resrcs, static_cast<std::uint32_t>(before))) {
      if (core < record.tot_cores) taken[static_cast<std::size_t>(core)] = true;
    }
  }
  std::vector<std::int32_t> cores;
  for (std::int32_t core = 0; core < record.tot_cores; ++core) {
    if (taken[static_cast<std::size_t>(core)] || !is_ordinary_core(record, core)) continue;
    if (!is_reserved(reserved, node, core)) cores.push_back(core);
  }
  return cores;
}

}  // namespace dovetail::host
