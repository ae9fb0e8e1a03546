#include "explain/draft.hpp"

#include <algorithm>
#include <limits>
#include <stdexcept>

#include "explain/changes.hpp"
#include "placement/footprint.hpp"
#include "text/slurm_text.hpp"
#include "text/words.hpp"

namespace dovetail::explain {
namespace {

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

bool may_use(const AssociationFacts& association, const std::string& qos) {
  return qos.empty() || association.allowed_qos.empty() ||
         std::ranges::count(association.allowed_qos, qos) > 0;
}

void require_known(bool known, const std::string& what, const std::string& name) {
  if (!known) throw std::runtime_error("there is no " + what + " " + text::quote(name));
}

NodeSet nodes_named(const Facts& facts, const Names& names) {
  NodeSet nodes;
  for (const std::string& name : names) {
    const auto found = std::ranges::find(facts.nodes, name, &NodeFacts::name);
    require_known(found != facts.nodes.end(), "node", name);
    nodes.push_back(static_cast<NodeIndex>(found - facts.nodes.begin()));
  }
  std::ranges::sort(nodes);
  nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
  return nodes;
}

void check_owner(const Facts& facts, const JobFacts& job) {
  std::vector<AssociationFacts> own = facts.associations;
  std::erase_if(own, [&](const AssociationFacts& each) {
    return each.user != facts.viewer ||
           !(job.account.empty() || text::same_word(each.account, job.account));
  });
  const std::string account = job.account.empty() ? "" : " " + text::quote(job.account);
  if (own.empty() && facts.config.enforces_limits)
    throw std::runtime_error("user " + facts.viewer + " has no account" + account);
  if (own.empty() ||
      std::ranges::any_of(own, [&](const auto& each) { return may_use(each, job.qos); })) {
    return;
  }
  throw std::runtime_error("user " + facts.viewer + " may not use the QOS " + text::quote(job.qos) +
                           (account.empty() ? "" : " in account" + account));
}

/// Slurm gives a job more CPUs rather than more memory for each than MaxMemPerCPU.
void fit_memory(const PartitionFacts& partition, Submission& job) {
  if (!job.memory_given) {
    job.memory_mb = partition.default_memory.mb;
    job.memory_is_per_cpu = partition.default_memory.per_cpu;
  }
  const auto [most, per_cpu] = partition.max_memory;
  if (!per_cpu || most == 0 || job.memory_mb <= most) return;
  const std::int32_t cpus = saturated(divide_up(job.memory_mb, most));
  if (job.memory_is_per_cpu) {
    job.cpus_per_task = saturated(std::int64_t{job.cpus_per_task} * cpus);
    job.memory_mb = divide_up<std::int64_t>(job.memory_mb, cpus);
  } else {
    job.min_cpus_per_node = std::max<std::int64_t>(job.min_cpus_per_node, cpus);
  }
}

/// The counts that sbatch and slurmctld derive from those that the user gave.
void derive_counts(std::int64_t named_nodes, Submission& job) {
  job.min_nodes = std::max(job.min_nodes, named_nodes);
  for (const DeviceRequest& device : job.devices) {
    if (job.tasks == 0 && device.per_task > 0) job.tasks = device.per_job / device.per_task;
  }
  if (job.tasks == 0) job.tasks = saturated(job.tasks_per_node * job.min_nodes);
  if (job.tasks > 0 && job.tasks < job.min_nodes) job.min_nodes = job.max_nodes = job.tasks;
  if (job.tasks_per_node > 0 && job.max_nodes == kUnlimited)
    job.min_nodes = std::max(job.min_nodes, divide_up<std::int64_t>(job.tasks, job.tasks_per_node));
  job.overcommit &= job.tasks > job.min_nodes;
  const std::int64_t tasks_on_a_node = job.overcommit ? 1 : std::max(1, job.tasks_per_node);
  job.min_cpus_per_node =
      std::max<std::int64_t>(job.min_cpus_per_node, saturated(job.cpus_per_task * tasks_on_a_node));
  job.min_cpus = std::max(job.overcommit ? 0 : job.tasks * job.cpus_per_task,
                          job.min_nodes * job.min_cpus_per_node);
}

/// The builder leaves a device that it does not know to Slurm, which has accepted the job.
std::string missing_device(const PlannedCluster& cluster, const JobFacts& job) {
  for (const DeviceRequest& device : job.geometry.devices) {
    const std::string kind =
        device.type.empty() ? device.name : typed_kind(device.name, device.type);
    if (cluster.catalog().find(kind) == nullptr) return kind;
  }
  return "";
}

}  // namespace

void check_draft(const Facts& facts, const Draft& draft) {
  const JobFacts& job = draft.job;
  for (const std::string& name : job.partitions)
    require_known(std::ranges::count(facts.partitions, name, &PartitionFacts::name) > 0,
                  "partition", name);
  for (const std::string& name : job.reservations)
    require_known(std::ranges::count(facts.reservations, name, &ReservationFacts::name) > 0,
                  "reservation", name);
  for (const auto& [name, count] : job.licences)
    require_known(std::ranges::count(facts.licences, name, &LicenceFacts::name) > 0, "licence",
                  name);
  require_known(job.qos.empty() || std::ranges::count(facts.qos, job.qos, &QosFacts::name) > 0,
                "QOS", job.qos);
  check_owner(facts, job);
}

NewJob submit_to(PlannedCluster& cluster, const Draft& draft, const PartitionFacts& partition) {
  const Facts& facts = cluster.facts();
  JobFacts job = draft.job;
  // Behind every job of its priority.
  job.id = std::numeric_limits<JobId>::max();
  job.submit_time = facts.now;
  job.eligible_time = std::max(job.eligible_time, facts.now);
  job.user = facts.viewer;
  job.uid = facts.viewer_uid;
  job.user_groups = facts.viewer_groups;
  job.partitions = {partition.name};
  job.requeueable = draft.requeues.value_or(facts.config.requeues);
  job.required_nodes = nodes_named(facts, draft.required_nodes);
  job.excluded_nodes = nodes_named(facts, draft.excluded_nodes);
  if (!partition.open_to_viewer && job.reservations.empty())
    return {job, "you may not submit to it"};
  if (const AssociationFacts* own = association_for(facts, job.account, partition.name)) {
    job.account = own->account;
    job.association = own->id;
    if (job.qos.empty()) job.qos = own->default_qos;
    if (!may_use(*own, job.qos)) return {job, "you may not use the QOS " + job.qos + " there"};
  } else if (facts.config.enforces_limits) {
    return {job, "you have no account there"};
  }
  if (job.time_limit == 0) {
    job.time_limit = partition.default_time > 0
                         ? partition.default_time
                         : std::min(partition.max_time, cluster.longest_limit(job, partition));
  }
  fit_memory(partition, job.geometry);
  derive_counts(std::ssize(job.required_nodes), job.geometry);
  count_tres(job);
  job.priority = cluster.scorer().first_priority(job, partition.name, draft.nice);
  if (const std::string kind = missing_device(cluster, job); !kind.empty())
    return {job, "no node has " + kind};
  const auto has_features = [&](NodeIndex node) {
    return meets_constraint(job.features, facts.nodes[node].features);
  };
  if (!job.features.empty() && job.reservations.empty() &&
      std::ranges::none_of(partition.nodes, has_features))
    return {job, "none of its nodes meets the constraint " + text::quote(job.features)};
  return {job, cluster.refusal(job, partition)};
}

bool is_asked_for(const Draft& draft, const PartitionFacts& partition) {
  const Names& named = draft.job.partitions;
  return named.empty() ? partition.is_default : std::ranges::count(named, partition.name) > 0;
}

}  // namespace dovetail::explain
