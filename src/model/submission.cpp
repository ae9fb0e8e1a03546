#include "model/submission.hpp"

#include <algorithm>
#include <iterator>

namespace dovetail {
namespace {

std::int32_t bounded(std::int64_t amount) {
  return static_cast<std::int32_t>(std::clamp<std::int64_t>(amount, 0, kUnlimited));
}

void add_to(std::int32_t& total, std::int64_t amount) { total = bounded(total + bounded(amount)); }

void read_threads(const Submission& job, Footprint& footprint) {
  footprint.cpus_per_task = std::max(1, job.cpus_per_task);
  if (job.threads_per_core > 0) {
    footprint.threads_used = footprint.threads_charged = job.threads_per_core;
  }
  if (job.tasks_per_core == 0) return;
  const std::int32_t threads = std::clamp(job.most_threads_per_core, 1, footprint.threads_used);
  footprint.threads_used =
      std::min(threads, bounded(std::int64_t{job.tasks_per_core} * footprint.cpus_per_task));
  footprint.tasks_share_no_core = job.tasks_per_core == 1 && footprint.cpus_per_task > threads;
}

/// For --ntasks-per-node, sbatch fills in the tasks of the fewest nodes, but --gpus may take more.
bool devices_decide_tasks(const Submission& job) {
  const auto by_job = [](const DeviceRequest& device) { return device.per_job > 0; };
  const auto by_task = [](const DeviceRequest& device) { return device.per_task > 0; };
  return job.tasks == job.tasks_per_node * job.min_nodes &&
         std::any_of(job.devices.begin(), job.devices.end(), by_job) &&
         std::none_of(job.devices.begin(), job.devices.end(), by_task);
}

/// Newer releases count --cpus-per-gpu among a job's least CPUs.
std::int64_t cpus_for_devices(const Submission& job) {
  std::int64_t cpus = 0;
  for (const DeviceRequest& device : job.devices) {
    const std::int64_t count =
        std::max({device.per_job, std::int64_t{bounded(device.per_node)} * bounded(job.min_nodes),
                  std::int64_t{bounded(device.per_task)} * std::max(1, bounded(job.tasks))});
    cpus += bounded(std::int64_t{bounded(count)} * device.cpus_each);
  }
  return cpus;
}

void read_counts(const Submission& job, Request& request) {
  request.min_nodes = std::max(1, bounded(job.min_nodes));
  request.max_nodes = job.max_nodes > 0 ? bounded(job.max_nodes) : kUnlimited;
  request.most_nodes = job.spread || (job.node_range && request.max_nodes > request.min_nodes);
  // With --overcommit a job gets one task's CPUs on each node, however many tasks it has.
  request.tasks = job.overcommit || devices_decide_tasks(job) ? 0 : bounded(job.tasks);
  request.tasks_per_node = job.overcommit ? 0 : job.tasks_per_node;
  if (job.overcommit && job.tasks_per_node > 0) {
    const std::int32_t nodes = bounded((job.tasks + job.tasks_per_node - 1) / job.tasks_per_node);
    request.min_nodes = std::max(request.min_nodes, std::min(nodes, request.max_nodes));
  }

  // Slurm derives the least CPUs of a node from the tasks. Any other number is a request.
  const std::int64_t cpus_per_task = std::max(1, job.cpus_per_task);
  const std::int64_t by_tasks = cpus_per_task * std::max(1, request.tasks_per_node);
  if (job.min_cpus_per_node > cpus_per_task && job.min_cpus_per_node != by_tasks) {
    request.footprint.min_cpus = bounded(job.min_cpus_per_node);
  }

  const std::int64_t by_nodes =
      std::int64_t{request.min_nodes} * bounded(std::max(by_tasks, job.min_cpus_per_node));
  const bool has_more_cpus =
      job.min_cpus > std::max({by_nodes, request.tasks * cpus_per_task, cpus_for_devices(job)});
  if (has_more_cpus && !job.overcommit && request.tasks_per_node == 0) {
    request.tasks = bounded((job.min_cpus + cpus_per_task - 1) / cpus_per_task);
  }
  if (request.tasks > 0 && request.tasks < request.min_nodes) request.tasks = 0;
}

void read_sizes(const Submission& job, Request& request) {
  // Each size costs a search. A longer list is planned as a range.
  constexpr std::size_t kMostSizes = 32;
  std::ranges::copy_if(job.sizes, std::back_inserter(request.sizes), [&](std::int32_t size) {
    return size >= request.min_nodes && size <= request.max_nodes;
  });
  if (request.sizes.size() <= kMostSizes) return;
  request.sizes.clear();
  request.beyond_model = true;
}

void read_blocks(const Submission& job, Request& request) {
  const std::vector<std::int32_t>& sizes = job.block_sizes;
  if (sizes.empty() || sizes.front() == 0 || request.max_nodes == 1 || request.tasks == 1) return;
  request.block_sizes = sizes;
  // Slurm gives a range its fewest nodes there.
  request.most_nodes = false;
  if (job.segment_nodes == 0) return;
  const auto is_whole = [&](std::int32_t nodes) { return nodes % job.segment_nodes == 0; };
  if (is_whole(request.min_nodes) && std::ranges::all_of(request.sizes, is_whole)) {
    request.segment_nodes = job.segment_nodes;
    if (request.sizes.empty()) request.max_nodes = request.min_nodes;
  } else {
    request.beyond_model = true;
  }
}

void read_memory(const Submission& job, Request& request) {
  Footprint& footprint = request.footprint;
  footprint.books_memory = job.books_memory;
  footprint.max_memory_mb = bounded(job.max_memory_per_node_mb);
  if (request.memory_per_gpu_mb > 0) return;
  footprint.all_memory = job.memory_mb == 0;
  (job.memory_is_per_cpu ? footprint.memory_per_cpu_mb : footprint.memory_per_node_mb) =
      bounded(job.memory_mb);
}

/// A count for the whole job adds nothing if the counts for each node or task reach it.
std::int64_t unimplied_total(const DeviceRequest& device, const Request& request) {
  const std::int64_t implied = std::int64_t{bounded(device.per_node)} * request.min_nodes +
                               std::int64_t{bounded(device.per_task)} * std::max(1, request.tasks);
  return device.per_job > implied ? device.per_job : 0;
}

void add_device(const DeviceRequest& device, const std::string& name, const DeviceCatalog& catalog,
                Translation& result) {
  Request& request = result.request;
  const DeviceCatalog::Kind* kind = catalog.find(name);
  if (kind != nullptr) result.kinds.push_back(kind);
  if (kind == nullptr || !kind->slot) {
    request.beyond_model = true;
    return;
  }
  const std::int64_t total = unimplied_total(device, request);
  request.beyond_model |= total > 0 && (device.per_node > 0 || device.per_task > 0);
  add_to(request.devices_per_job[*kind->slot], total);
  add_to(request.footprint.devices_per_node[*kind->slot], device.per_node);
  add_to(request.footprint.devices_per_task[*kind->slot], device.per_task);
}

void read_devices(const Submission& job, const DeviceCatalog& catalog, Translation& result) {
  Request& request = result.request;
  for (const DeviceRequest& device : job.devices) {
    add_device(device, device.name, catalog, result);
    if (!device.type.empty())
      add_device(device, typed_kind(device.name, device.type), catalog, result);
    if (device.name == "mps" && catalog.find(kMpsOfOneCard) != nullptr)
      add_device(device, kMpsOfOneCard, catalog, result);
    // These tie devices to tasks and CPUs, which --overcommit unties from each other.
    request.beyond_model |=
        job.overcommit && (device.per_task > 0 || (device.cpus_each > 0 && device.per_job > 0));
    const std::int64_t memory_each_mb = job.memory_given ? 0 : device.memory_each_mb;
    if (device.name == "gpu") {
      request.cpus_per_gpu = std::max(request.cpus_per_gpu, device.cpus_each);
      request.memory_per_gpu_mb = std::max(request.memory_per_gpu_mb, bounded(memory_each_mb));
    } else {
      request.beyond_model |= device.cpus_each > 0 || memory_each_mb > 0;
    }
  }
  if (const DeviceCatalog::Kind* quota = catalog.find(job.cpu_quota)) {
    if (quota->slot) request.footprint.cpu_quota_slot = static_cast<std::int32_t>(*quota->slot);
    request.beyond_model |= !quota->slot;
  }
}

void spell_out_sockets(Submission& job) {
  const std::int32_t sockets = std::max(1, job.sockets_per_node);
  for (DeviceRequest& device : job.devices) {
    if (device.per_socket == 0) continue;
    device.per_node = std::max(device.per_node, std::int64_t{bounded(device.per_socket)} * sockets);
    // Slurm counts only the sockets on which the job has a core.
    job.min_cpus_per_node = std::max<std::int64_t>(job.min_cpus_per_node, sockets);
  }
}

/// Under --overcommit the model has no tasks. If each node has as many, their devices are the
/// node's.
void spell_out_overcommit(Submission& job) {
  const bool one_each = job.tasks == job.min_nodes;
  if (!job.overcommit || job.tasks == 0 || job.tasks_per_gpu > 0) return;
  if (!one_each && (job.min_nodes != 1 || job.max_nodes != 1)) return;
  for (DeviceRequest& device : job.devices) {
    if (device.per_task == 0 || device.per_node > 0) continue;
    device.per_node = std::int64_t{bounded(device.per_task)} * (one_each ? 1 : bounded(job.tasks));
    device.per_task = 0;
    job.max_nodes = job.min_nodes;
  }
}

/// --ntasks-per-gpu makes tasks of the GPUs of each node, or else CPUs of each GPU.
void spell_out_tasks_per_gpu(Submission& job) {
  const auto is_gpu = [](const DeviceRequest& device) { return device.name == "gpu"; };
  if (job.tasks_per_gpu == 0) return;
  if (job.overcommit || std::ranges::count_if(job.devices, is_gpu) != 1) {
    job.beyond_model = true;
    return;
  }
  DeviceRequest& gpus = *std::ranges::find_if(job.devices, is_gpu);
  if (gpus.per_node > 0) {
    job.tasks_per_node = bounded(std::int64_t{bounded(gpus.per_node)} * job.tasks_per_gpu);
    // Slurm replaces -n by the tasks of the fewest nodes, but leaves the job its CPUs.
    if (gpus.cpus_each == 0 && job.min_cpus_per_node <= job.cpus_per_task && job.tasks > 0)
      job.tasks = std::max(job.tasks, job.min_cpus / std::max(1, job.cpus_per_task));
    return;
  }
  gpus.per_job = std::max(gpus.per_job, (job.tasks + job.tasks_per_gpu - 1) / job.tasks_per_gpu);
  gpus.cpus_each = std::max(
      gpus.cpus_each, bounded(std::int64_t{std::max(1, job.cpus_per_task)} * job.tasks_per_gpu));
  job.tasks = 0;
  job.min_cpus = 1;
}

}  // namespace

std::string typed_kind(const std::string& name, const std::string& type) {
  return name + ":" + type;
}

std::string cpu_quota_kind(const std::string& partition) { return "~cpus of " + partition; }

Translation translate(Submission submission, const DeviceCatalog& catalog) {
  spell_out_sockets(submission);
  spell_out_overcommit(submission);
  spell_out_tasks_per_gpu(submission);
  Translation result;
  Request& request = result.request;
  request.span = submission.span;
  request.contiguous = submission.contiguous;
  request.beyond_model = submission.beyond_model;
  request.footprint.max_tasks_per_socket = submission.overcommit ? 0 : submission.tasks_per_socket;
  request.footprint.grain = submission.exclusive ? Grain::node : submission.grain;
  request.footprint.max_cpus = bounded(submission.max_cpus_per_node);
  read_threads(submission, request.footprint);
  read_counts(submission, request);
  read_sizes(submission, request);
  read_blocks(submission, request);
  read_devices(submission, catalog, result);
  read_memory(submission, request);
  return result;
}

NodeSet with_kinds(NodeSet nodes, const std::vector<const DeviceCatalog::Kind*>& kinds) {
  for (const DeviceCatalog::Kind* kind : kinds) {
    NodeSet both;
    std::set_intersection(nodes.begin(), nodes.end(), kind->nodes.begin(), kind->nodes.end(),
                          std::back_inserter(both));
    nodes = std::move(both);
  }
  return nodes;
}

}  // namespace dovetail
