// What waits.
#include <algorithm>
#include <set>

#include "explain/planned_cluster.hpp"
#include "model/job_records.hpp"
#include "text/slurm_text.hpp"

namespace dovetail::explain {
namespace {

bool has(const Names& names, const std::string& name) {
  return std::ranges::count(names, name) > 0;
}

/// Of all that could keep a job out of the queue, Slurm's reason is often the only sign.
bool is_eligible(const JobFacts& job) {
  const std::string& reason = job.reason;
  const bool limited =
      reason.starts_with("Assoc") || reason.starts_with("QOS") || reason.starts_with("Max");
  return job.priority != 0 && !job.bad_span && !reason.starts_with("Dependency") &&
         job.dependency.find("(unfulfilled)") == std::string::npos &&
         !reason.starts_with("Invalid") && reason != "AccountNotAllowed" &&
         (!limited || is_planned_limit(reason));
}

std::uint32_t priority_in(const JobFacts& job, const PartitionFacts& partition) {
  const auto found = std::ranges::find(job.factors, partition.name, &FactorFacts::partition);
  if (job.partitions.size() < 2 || found == job.factors.end()) return job.priority;
  return priority::priority_of(found->points);
}

Component basic_entry(const JobFacts& job, const PartitionFacts& partition, Seconds now) {
  Component entry;
  entry.id = job.id;
  entry.association = job.association;
  entry.group = job.group;
  entry.copies = job.copies;
  entry.min_time = job.min_time;
  entry.time_limit = job.min_time > 0
                         ? std::max(job.min_time, std::min(job.time_limit, partition.max_time))
                         : job.time_limit;
  if (job.deadline > 0 && job.time_limit >= kYear && job.min_time == 0) {
    entry.time_limit = std::min(kYear, (job.deadline - now) / kMinute * kMinute);
  } else if (job.deadline > 0) {
    entry.deadline = job.deadline;
  }
  entry.time_limit = std::max(kMinute, entry.time_limit);
  entry.not_before = job.eligible_time;
  entry.eligible_since = job.eligible_time != 0 ? job.eligible_time : now;
  entry.max_switches = job.max_switches;
  entry.switches_until = entry.eligible_since + job.switch_wait;
  entry.requeueable = job.requeueable;
  entry.patience = kPreemptorPatience;
  const bool is_task = job.array_id != 0 && job.copies == 1;
  entry.rank = {.tier = partition.tier,
                .priority = priority_in(job, partition),
                .submit_time = job.submit_time,
                .id = is_task ? job.array_id : job.id,
                .array_task = is_task ? job.array_task : std::numeric_limits<std::uint32_t>::max()};
  return entry;
}

}  // namespace

Submission PlannedCluster::submission_of(const JobFacts& job, const Choice& choice) const {
  const PartitionFacts& partition = *choice.partition;
  const QosFacts* qos = accounting_.qos(job.qos);
  const std::vector<const JobLimits*> limits = accounting_.limits(job, &partition);
  Submission submission = job.geometry;
  if (qos == nullptr || !qos->overrides_min_nodes)
    submission.min_nodes = std::max(submission.min_nodes, partition.min_nodes);
  std::int64_t most = accounting_.most_nodes(job, &partition);
  if (qos == nullptr || !qos->overrides_max_nodes) most = std::min(most, partition.max_nodes);
  if (most < std::ssize(snapshot_.nodes))
    submission.max_nodes = std::min(submission.max_nodes, most);

  // Slurm reports the default memory of one partition only.
  if (!submission.memory_given && job.partitions != Names{partition.name}) {
    submission.memory_mb = partition.default_memory.mb;
    submission.memory_is_per_cpu = partition.default_memory.per_cpu;
  }
  for (DeviceRequest& device : submission.devices) {
    if (device.name != "gpu") continue;
    if (device.cpus_each == 0 && submission.cpus_per_task == 1)
      device.cpus_each = saturated(partition.cpus_per_gpu);
    if (device.memory_each_mb == 0) device.memory_each_mb = partition.memory_per_gpu_mb;
  }
  if (facts_.config.one_task_per_core && submission.tasks_per_core == 0)
    submission.tasks_per_core = 1;
  for (const NodeIndex node : submission.tasks_per_core > 0 ? partition.nodes : NodeSet()) {
    submission.most_threads_per_core =
        std::max(submission.most_threads_per_core, snapshot_.nodes[node].threads_per_core);
  }
  submission.exclusive |= partition.exclusive;
  submission.beyond_model |= constrains_the_set(choice.features);
  submission.grain = partition.grain;
  submission.books_memory = facts_.config.books_memory;
  submission.max_cpus_per_node = first_limit(limits, &JobLimits::per_node, "cpu");
  submission.max_memory_per_node_mb = first_limit(limits, &JobLimits::per_node, "mem");
  submission.cpu_quota = cpu_quota_kind(partition.name);
  return submission;
}

Exclusion PlannedCluster::exclusion(const JobFacts& job, const Choice& choice, const Kinds& kinds,
                                    NodeIndex node) const {
  const auto is_in = [node](const NodeSet& nodes) { return contains(nodes, node); };
  const NodeFacts& record = facts_.nodes[node];
  if (!is_in(choice.partition->nodes)) return Exclusion::partition;
  if (choice.reservation != kNoReservation) {
    const Reservation& own = snapshot_.reservations[static_cast<std::size_t>(choice.reservation)];
    if (!own.flex && !own.any_nodes && !is_in(own.nodes)) return Exclusion::reservation;
  }
  if (!meets_constraint(choice.features, record.features) || record.tmp_disk_mb < job.tmp_disk_mb)
    return Exclusion::features;
  if (!std::ranges::all_of(kinds, is_in, &DeviceCatalog::Kind::nodes)) return Exclusion::devices;
  return is_in(job.excluded_nodes) ? Exclusion::by_name : Exclusion::none;
}

std::map<Exclusion, std::uint32_t> PlannedCluster::exclusions(const JobFacts& job,
                                                              const Component& entry) const {
  const Request& request = snapshot().requests[entry.request];
  const Choice choice{&facts_.partitions[request.partition], entry.reservation, job.features};
  const Kinds kinds = translate(submission_of(job, choice), catalog_).kinds;
  std::map<Exclusion, std::uint32_t> counts;
  for (NodeIndex node = 0; node < snapshot_.nodes.size(); ++node)
    ++counts[exclusion(job, choice, kinds, node)];
  if (request.confined) {
    const auto left = static_cast<std::uint32_t>(snapshot().node_sets[request.node_set].size());
    counts[Exclusion::ownership] =
        counts[Exclusion::none] - std::min(left, counts[Exclusion::none]);
  }
  counts.erase(Exclusion::none);
  return counts;
}

std::uint32_t PlannedCluster::node_set_of(const JobFacts& job, const Choice& choice,
                                          const Kinds& kinds) {
  const auto [known, added] =
      known_node_sets_.try_emplace({choice.partition, choice.reservation, choice.features,
                                    job.tmp_disk_mb, job.excluded_nodes, kinds});
  if (!added) return known->second;
  NodeSet nodes = choice.partition->nodes;
  std::erase_if(nodes, [&](NodeIndex node) {
    return exclusion(job, choice, kinds, node) != Exclusion::none;
  });
  return known->second = node_sets_(nodes);
}

explain::Candidate PlannedCluster::candidate(const JobFacts& job, const Choice& choice) {
  const PartitionFacts& partition = *choice.partition;
  auto [request, kinds] = translate(submission_of(job, choice), catalog_);
  request.partition = static_cast<std::uint32_t>(&partition - facts_.partitions.data());
  request.required_nodes = job.required_nodes;
  request.node_set = node_set_of(job, choice, kinds);

  Component entry = basic_entry(job, partition, snapshot_.now);
  entry.owner = owner_of(job, &partition);
  entry.reservation = choice.reservation;
  entry.rank.in_reservation = choice.reservation != kNoReservation;
  entry.claims = accounting_.claims(job, &partition, &request, catalog_);
  for (const JobLimits* limits : accounting_.limits(job, &partition)) {
    if (entry.min_priority_to_book == 0) entry.min_priority_to_book = limits->min_priority_to_book;
  }
  const QosFacts* qos = accounting_.qos(job.qos);
  if (qos != nullptr && qos->books_nothing) entry.protection = Protection::estimated;
  return {std::move(entry), std::move(request)};
}

explain::Candidate PlannedCluster::candidate(const JobFacts& job, const PartitionFacts& partition) {
  return candidate(job, {&partition, kNoReservation, job.features});
}

Seconds PlannedCluster::longest_limit(const JobFacts& job, const PartitionFacts& partition) const {
  const QosFacts* qos = accounting_.qos(job.qos);
  const Seconds longest = qos != nullptr && qos->overrides_max_time ? kYear : partition.max_time;
  for (const JobLimits* limits : accounting_.limits(job, &partition)) {
    if (limits->max_time > 0) return std::min(longest, limits->max_time);
  }
  return longest;
}

bool PlannedCluster::is_too_long(const JobFacts& job) const {
  return job.min_time == 0 && std::ranges::all_of(job.partitions, [&](const std::string& name) {
           const PartitionFacts* each = partition(name);
           return each != nullptr && job.time_limit > longest_limit(job, *each);
         });
}

bool PlannedCluster::may_wait_in(const JobFacts& job, const PartitionFacts& partition) const {
  const QosFacts* qos = accounting_.qos(job.qos);
  const auto lets_in = [](const Names& allowed, const Names& denied, const std::string& name) {
    return allowed.empty() ? !has(denied, name) : has(allowed, name);
  };
  const bool in_time = (job.min_time > 0 ? job.min_time : job.time_limit) <= partition.max_time ||
                       (qos != nullptr && qos->overrides_max_time);
  const bool in_size = (job.geometry.min_nodes <= partition.max_nodes ||
                        (qos != nullptr && qos->overrides_max_nodes)) &&
                       (job.geometry.max_nodes >= partition.min_nodes ||
                        (qos != nullptr && qos->overrides_min_nodes));
  // For a job in one partition, the controller has judged this and says so in the reason.
  const bool allowed =
      job.partitions == Names{partition.name} ||
      (lets_in(partition.allowed_accounts, partition.denied_accounts, job.account) &&
       lets_in(partition.allowed_qos, partition.denied_qos, job.qos));
  return partition.up && in_time && in_size && allowed;
}

std::optional<explain::Candidate> PlannedCluster::admit(const JobFacts& job,
                                                        const PartitionFacts& partition) {
  if (!may_wait_in(job, partition) || job.time_limit > longest_limit(job, partition))
    return std::nullopt;
  const std::vector<const JobLimits*> limits = accounting_.limits(job, &partition);
  for (const auto& [tres, count] : job.tres) {
    if (count > first_limit(limits, &JobLimits::per_job, tres)) return std::nullopt;
  }
  return candidate(job, partition);
}

void PlannedCluster::add_waiting(const JobFacts& job) {
  if (!is_eligible(job)) return;
  std::vector<std::int32_t> reservations;
  for (const std::string& name : job.reservations) reservations.push_back(reservation(name));
  std::erase(reservations, kNoReservation);
  if (job.reservations.empty()) reservations.push_back(kNoReservation);
  const auto add = [&](const Choice& choice, bool preferred) {
    auto [entry, request] = candidate(job, choice);
    entry.request = requests_(request);
    if (preferred) entry.protection = Protection::now_only;
    snapshot_.queue.push_back(std::move(entry));
  };
  for (const std::string& name : job.partitions) {
    const PartitionFacts* each = partition(name);
    if (each == nullptr || !may_wait_in(job, *each)) continue;
    for (const std::int32_t own : reservations) {
      if (!job.preferred_features.empty() && job.group == 0)
        add({each, own, job.preferred_features}, true);
      add({each, own, job.features}, false);
    }
  }
}

/// A heterogeneous job is planned only as a whole, with one entry for each waiting component.
void PlannedCluster::keep_whole_groups() {
  std::set<JobId> components;
  std::erase_if(snapshot_.queue, [&](const Component& entry) {
    return entry.group != 0 && !components.insert(entry.id).second;
  });
  std::set<JobId> broken;
  for (const JobFacts& job : facts_.jobs) {
    if (job.group != 0 && job.state == JobFacts::State::pending && !components.contains(job.id))
      broken.insert(job.group);
  }
  std::erase_if(snapshot_.queue,
                [&](const Component& entry) { return broken.contains(entry.group); });
}

std::vector<std::uint32_t> PlannedCluster::victims_of(const Component& entry) const {
  const QosFacts* qos = accounting_.qos(job(entry.id)->qos);
  std::vector<std::uint32_t> victims;
  for (std::uint32_t position = 0; position < snapshot_.running.size(); ++position) {
    const RunningJob& running = snapshot_.running[position];
    const JobFacts* other = job(running.id);
    if (other == nullptr || running.layout.empty() || other->preemptable_time > snapshot_.now ||
        preemption_of(*other) == PreemptMode::off) {
      continue;
    }
    if (facts_.config.preempts_by_qos
            ? qos != nullptr && other->qos != qos->name && has(qos->preempts, other->qos)
            : running.standing < entry.rank.tier) {
      victims.push_back(position);
    }
  }
  std::ranges::stable_sort(victims, {}, [&](std::uint32_t position) {
    return std::pair(snapshot_.running[position].standing,
                     snapshot_.running[position].layout.size());
  });
  return victims;
}

void PlannedCluster::add_preemption() {
  const ConfigFacts& config = facts_.config;
  if (!config.preempts_by_qos && !config.preempts_by_tier) return;
  std::vector<std::string> names;
  Interner<std::string> number_of(names);
  std::map<std::uint32_t, std::set<std::uint32_t>> preempts;
  for (const Component& entry : snapshot_.queue) {
    const QosFacts* qos = accounting_.qos(job(entry.id)->qos);
    if (qos == nullptr || !config.preempts_by_qos) continue;
    std::set<std::uint32_t>& victims = preempts[number_of(qos->name)];
    for (const std::string& name : qos->preempts) victims.insert(number_of(name));
  }
  std::map<std::uint32_t, std::uint32_t> depths = preemption_depths(preempts);

  Interner<std::vector<std::uint32_t>> victim_sets(snapshot_.victim_sets);
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::int32_t> answers;
  for (Component& entry : snapshot_.queue) {
    const std::uint32_t qos = number_of(job(entry.id)->qos);
    const auto [answer, added] = answers.try_emplace({entry.rank.tier, qos}, -1);
    if (const auto victims = added ? victims_of(entry) : std::vector<std::uint32_t>();
        !victims.empty()) {
      answer->second = static_cast<std::int32_t>(victim_sets(victims));
    }
    entry.rank.preempted_by = depths[qos];
    entry.victim_set = answer->second;
  }
}

}  // namespace dovetail::explain
