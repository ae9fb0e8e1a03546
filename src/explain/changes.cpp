#include "explain/changes.hpp"

#include <algorithm>
#include <set>

#include "placement/footprint.hpp"

namespace dovetail::explain {
namespace {

/// Distinct sixteenths of an amount, descending to a quarter.
std::set<std::int64_t, std::greater<>> steps_below(std::int64_t amount, std::int64_t unit) {
  std::set<std::int64_t, std::greater<>> steps;
  for (std::int64_t part = 4; part < 16; ++part) steps.insert(amount * part / 16 / unit * unit);
  steps.erase(0);
  return steps;
}

}  // namespace

std::vector<JobFacts> with_less_memory(const JobFacts& job) {
  constexpr std::int64_t kGigabyte = 1024;
  std::vector<JobFacts> jobs;
  const std::int64_t memory_mb = job.geometry.memory_mb;
  if (!job.geometry.memory_given) return jobs;
  for (const std::int64_t less :
       steps_below(memory_mb, memory_mb >= 8 * kGigabyte ? kGigabyte : 1)) {
    jobs.emplace_back(job).geometry.memory_mb = less;
    count_tres(jobs.back());
  }
  return jobs;
}

std::vector<JobFacts> with_other_gpus(const Facts& facts, const JobFacts& job) {
  constexpr std::string_view kTyped = "gpu:";
  const DeviceRequest* own = gpus_of(job);
  if (own == nullptr || own->type.empty() || job.geometry.devices.size() != 1) return {};
  std::set<std::string> types;
  for (const NodeFacts& node : facts.nodes) {
    for (const auto& [kind, count] : node.devices) {
      if (kind.starts_with(kTyped)) types.insert(kind.substr(kTyped.size()));
    }
  }
  types.erase(own->type);
  std::vector<JobFacts> jobs;
  for (const std::string& type : types) {
    jobs.emplace_back(job).geometry.devices.front().type = type;
    count_tres(jobs.back());
  }
  return jobs;
}

std::vector<JobFacts> with_fewer_nodes(const JobFacts& job) {
  const Submission& own = job.geometry;
  const auto is_for_all_nodes = [](const DeviceRequest& device) { return device.per_job > 0; };
  if (own.min_nodes != own.max_nodes || !job.required_nodes.empty() ||
      std::ranges::any_of(own.devices, is_for_all_nodes)) {
    return {};
  }
  std::vector<JobFacts> jobs;
  for (const std::int64_t nodes : steps_below(own.min_nodes, 1)) {
    Submission& less = jobs.emplace_back(job).geometry;
    less.min_nodes = less.max_nodes = nodes;
    less.tasks = own.tasks * nodes / own.min_nodes;
    less.min_cpus = std::max(less.tasks, nodes) * less.cpus_per_task;
    count_tres(jobs.back());
  }
  return jobs;
}

const DeviceRequest* gpus_of(const JobFacts& job) {
  const auto found = std::ranges::find(job.geometry.devices, "gpu", &DeviceRequest::name);
  return found != job.geometry.devices.end() ? &*found : nullptr;
}

void count_tres(JobFacts& job) {
  const Submission& geometry = job.geometry;
  const auto times = [](std::int64_t a, std::int64_t b) {
    return std::int64_t{saturated(a)} * saturated(b);
  };
  const std::int64_t nodes = geometry.min_nodes;
  job.tres = {
      {"cpu", geometry.min_cpus},
      {"billing", geometry.min_cpus},
      {"node", nodes},
      {"mem", times(geometry.memory_mb, geometry.memory_is_per_cpu ? geometry.min_cpus : nodes)}};
  for (const DeviceRequest& device : geometry.devices) {
    const std::int64_t count = std::max({device.per_job, times(device.per_node, nodes),
                                         times(device.per_task, std::max(geometry.tasks, nodes))});
    job.tres["gres/" + device.name] += count;
    if (!device.type.empty()) job.tres["gres/" + typed_kind(device.name, device.type)] += count;
  }
  for (const auto& [name, count] : job.licences) job.tres["license/" + name] = count;
}

bool wastes_gpus(const Facts& facts, const JobFacts& job, const Layout& layout) {
  const auto is_foreign_gpu_node = [&](const Share& share) {
    const auto has_it = [&](const PartitionFacts& each) {
      return std::ranges::count(job.partitions, each.name) > 0 && contains(each.nodes, share.node);
    };
    return facts.nodes[share.node].devices.contains("gpu") &&
           std::ranges::none_of(facts.partitions, has_it);
  };
  return gpus_of(job) == nullptr && std::ranges::any_of(layout, is_foreign_gpu_node);
}

}  // namespace dovetail::explain
