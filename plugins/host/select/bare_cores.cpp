#include "host/select/bare_cores.hpp"

#include <algorithm>

#include "host/select/cards.hpp"
#include "placement/footprint.hpp"

namespace dovetail::host {
namespace {

/// For the ledger to check on every node. Zero would ask for all of it.
std::uint64_t least_memory_mb(const Layout& layout) {
  std::int32_t least = kUnlimited;
  for (const Share& share : layout) least = std::min(least, share.taken.memory_mb);
  return static_cast<std::uint64_t>(std::max(1, least));
}

/// As in job_resources_t: all threads of its cores, unless the cluster hands out single ones.
std::int32_t cpus_of(const Share& share, const Shape& shape, const Node& node) {
  const std::int32_t all = share.taken.cores * node.threads_per_core;
  if (shape.footprint.grain != Grain::cpu) return all;
  const std::int32_t for_gpus =
      shape.tasks_beside ? cpus_on(shape.footprint, node, share.taken.gpus()) : 0;
  return std::min(all, std::max(cpus_on(shape.task_footprint(), node, share.tasks), for_gpus));
}

}  // namespace

AsBareCores::AsBareCores(job_record_t& job, const Proposal& proposal)
    : no_devices_(job.gres_list_req, nullptr),
      no_device_totals_(job.gres_list_req_accum, nullptr),
      least_memory_(job.details->pn_min_memory, least_memory_mb(proposal.layout)),
      no_overcommit_(job.details->overcommit, 0),
      switches_will_do_(job.best_switch, true) {
  JobDetails& details = *job.details;
  std::uint32_t cores = 0;
  for (const Share& share : proposal.layout) cores += static_cast<std::uint32_t>(share.taken.cores);
  counts_.emplace_back(details.num_tasks, cores);
  counts_.emplace_back(details.min_cpus, cores);
  counts_.emplace_back(details.max_cpus, kUnlimited);
  counts_.emplace_back(details.pn_min_cpus, 1);
  counts_.emplace_back(job.req_switch, 0);
  small_counts_.emplace_back(details.cpus_per_task, 1);
  small_counts_.emplace_back(details.ntasks_per_node, 0);
  small_counts_.emplace_back(details.ntasks_per_tres, NO_VAL16);
  small_counts_.emplace_back(details.mc_ptr->ntasks_per_core, 1);
  // The cores have been chosen by these already.
  small_counts_.emplace_back(details.mc_ptr->sockets_per_node, NO_VAL16);
  small_counts_.emplace_back(details.mc_ptr->ntasks_per_socket, INFINITE16);
}

bool can_complete(const job_record_t& job, const Proposal& proposal) {
  const bool has_devices = job.gres_list_req != nullptr && list_count(job.gres_list_req) > 0;
  return proposal.victims.empty() && job.details->mc_ptr != nullptr &&
         job.details->max_cpus == NO_VAL && (!has_devices || asks_only_for_gpus(job));
}

bool complete_allocation(job_record_t& job, const Proposal& proposal, const LiveSnapshot& live) {
  job_resources_t& resources = *job.job_resrcs;
  const Shape& shape = *proposal.shape;
  for (std::size_t position = 0; position < proposal.layout.size(); ++position) {
    const Share& share = proposal.layout[position];
    resources.cpus[position] =
        static_cast<std::uint16_t>(cpus_of(share, shape, live.snapshot.nodes[share.node]));
    if (shape.footprint.books_memory)
      resources.memory_allocated[position] = static_cast<std::uint64_t>(share.taken.memory_mb);
  }
  const int cpus = build_job_resources_cpu_array(&resources);
  if (cpus <= 0) return false;
  job.total_cpus = resources.ncpus = static_cast<std::uint32_t>(cpus);
  return !asks_only_for_gpus(job) || select_gpus(job, proposal, live);
}

}  // namespace dovetail::host
