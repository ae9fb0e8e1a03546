#include "replay/workload.hpp"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "model/interner.hpp"
#include "plan/shape_cache.hpp"

namespace dovetail::replay {
namespace {

std::optional<std::uint32_t> find_partition(const Cluster& cluster, const std::string& name) {
  if (cluster.component > 0 || name.empty()) return cluster.default_partition;
  const std::vector<Partition>& partitions = cluster.empty.partitions;
  const auto found = std::ranges::find(partitions, name, &Partition::name);
  if (found == partitions.end()) return std::nullopt;
  return static_cast<std::uint32_t>(found - partitions.begin());
}

/// A log does not say how a job's CPUs were grouped into tasks, so each is a task.
Request request_for(const LoggedJob& job, const Cluster& cluster, std::uint32_t partition,
                    bool memory_per_node) {
  Request request{.tasks = job.cpus,
                  .footprint = cluster.partitions[partition].footprint,
                  .node_set = partition,
                  .partition = partition};
  if (cluster.flat) {
    request.span.one_host = true;
    return request;
  }
  if (cluster.component > 0) {
    const std::vector<std::int32_t> pieces = pieces_of(job.cpus, cluster.component);
    request.min_nodes = request.max_nodes = static_cast<std::int32_t>(pieces.size());
    request.footprint.max_cpus = pieces.front();
    return request;
  }
  // How many nodes it was given was the old scheduler's choice, and does not bind ours.
  request.min_nodes = std::clamp(job.requested_nodes, 1, job.cpus);
  if (job.whole_nodes) {
    request.min_nodes = job.cpus;
    request.footprint.grain = Grain::node;
  }
  request.devices_per_job[kGpuSlot] = job.gpus;
  if (job.memory_mb > 0) {
    const std::int64_t parts =
        memory_per_node ? std::max({1, job.requested_nodes, job.given_nodes}) : job.cpus;
    const auto each =
        static_cast<std::int32_t>(std::min<std::int64_t>(job.memory_mb / parts, kUnlimited));
    request.footprint.memory_per_node_mb = memory_per_node ? each : 0;
    request.footprint.memory_per_cpu_mb = memory_per_node ? 0 : each;
  }
  return request;
}

bool has_room_for_pieces(const LoggedJob& job, const Cluster& cluster) {
  const std::vector<Node>& clusters = cluster.empty.nodes;
  if (job.cpus > cluster.component * std::ssize(clusters)) return false;
  const std::vector<std::int32_t> pieces = pieces_of(job.cpus, cluster.component);
  return std::ranges::all_of(pieces, [&](std::int32_t piece) {
    return std::ranges::count_if(
               clusters, [piece](const Node& each) { return each.capacity.cores >= piece; }) >=
           std::ranges::count_if(pieces, [piece](std::int32_t other) { return other >= piece; });
  });
}

/// `idle` is the cluster with no job running.
bool can_ever_run(const Request& request, Snapshot& idle) {
  idle.requests = {request};
  ShapeCache cache(idle);
  // The planner takes a request that fits nowhere for one that Slurm has accepted all the same.
  return !cache.of(0).left_to_ledger && !cache.of(0).shapes.empty();
}

}  // namespace

Workload fit_to(const Cluster& cluster, Log log, std::size_t most_jobs) {
  Workload workload;
  Interner<Request> intern(workload.requests);
  Snapshot idle = cluster.empty;
  std::vector<bool> runnable;
  std::size_t kept = 0;
  for (std::size_t next = 0; next < log.jobs.size() && kept < most_jobs; ++next) {
    LoggedJob& job = log.jobs[next];
    if (job.cpus > cluster.cpus) {
      remark(log.skipped, "the job is wider than the cluster", job.line);
      continue;
    }
    if (cluster.component > 0 && !has_room_for_pieces(job, cluster)) {
      remark(log.skipped, "the job has more pieces than there are clusters to hold them", job.line);
      continue;
    }
    const std::string& name = log.partitions.all()[job.partition];
    const std::optional<std::uint32_t> named =
        find_partition(cluster, log.partitions_are_numbers ? "" : name);
    const std::uint32_t partition = named.value_or(cluster.default_partition);
    const auto take = [&](bool memory_per_node) {
      const std::uint32_t index = intern(request_for(job, cluster, partition, memory_per_node));
      if (index == runnable.size())
        runnable.push_back(can_ever_run(workload.requests.back(), idle));
      return index;
    };
    // Most logs give only the total of a job's memory, and not whether it was for each CPU.
    const bool per_node = job.memory_is_per_node || job.whole_nodes ||
                          cluster.partitions[partition].footprint.grain == Grain::node;
    std::uint32_t request = take(per_node);
    if (!runnable[request]) request = take(!per_node);
    if (!runnable[request]) {
      remark(log.skipped, "the job's partition lacks the CPUs, memory or GPUs for it", job.line);
      continue;
    }
    if (!named) {
      remark(log.notes, "slurm.conf lacks the job's partition, so it runs in the default one",
             job.line, name);
    }
    if (job.limit >= kYear) job.limit = std::max(job.run, cluster.partitions[partition].max_time);
    workload.request_index.push_back(request);
    std::swap(log.jobs[kept++], job);
  }
  log.jobs.resize(kept);
  workload.log = std::move(log);
  return workload;
}

}  // namespace dovetail::replay
