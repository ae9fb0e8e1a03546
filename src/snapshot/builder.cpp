// Nodes, partitions, reservations and owners.
#include "snapshot/builder.hpp"

#include <algorithm>
#include <utility>

#include "config/rules_in_force.hpp"
#include "placement/footprint.hpp"
#include "snapshot/heterogeneous.hpp"
#include "snapshot/preemption.hpp"
#include "text/words.hpp"

namespace dovetail {
namespace {

/// When a node that should be back by now, or of which that is not known, is expected instead.
constexpr Seconds kLateNode = 30;

Node node_of(const NodeFacts& facts, const Facts& cluster) {
  Node node{.name = facts.name,
            .capacity = {facts.cores, facts.memory_mb},
            .threads_per_core = facts.threads_per_core,
            .cores_per_socket = facts.cores_per_socket,
            .weight = facts.weight,
            .leaf_switch = facts.leaf_switch,
            .fabric = facts.fabric,
            .usable = (facts.usable || facts.rebooting) && facts.cores > 0,
            .topology_block = facts.topology_block};
  if (facts.completing) node.ready_at = cluster.now + 1;
  if (facts.powering_down || facts.rebooting)
    node.ready_at = std::max(facts.back_at, cluster.now + kLateNode);
  if (facts.powered_down || facts.powering_down) {
    node.boot_time =
        facts.resume_timeout > 0 ? facts.resume_timeout : cluster.config.resume_timeout;
  }
  return node;
}

/// The most CPUs that the partition's jobs may have on the node together.
std::int32_t cpu_quota(const PartitionFacts& partition, const Node& node) {
  if (partition.max_cpus_per_socket >= kUnlimited) return saturated(partition.max_cpus_per_node);
  const std::int64_t threads = std::max(1, node.threads_per_core);
  const std::int64_t cores = partition.max_cpus_per_socket / threads * sockets_of(node);
  return saturated(std::min(partition.max_cpus_per_node, saturated(cores) * threads));
}

std::vector<Interval> windows_of(const ReservationFacts& reservation, Seconds now) {
  const Seconds origin = reservation.floats ? now : 0;
  const Interval first{origin + reservation.start, origin + reservation.end};
  // Whole nodes that float are taken out of the nodes of the jobs that would run into them.
  if (reservation.floats && reservation.cores.empty()) return {{first.start, first.start}};
  std::vector<Interval> windows{first};
  for (const Seconds start : reservation.later_starts.empty()
                                 ? later_starts(first.start, reservation.recurrence, Zone::utc)
                                 : reservation.later_starts) {
    if (start > windows.back().start) windows.push_back({start, start + first.length()});
  }
  return windows;
}

}  // namespace

SnapshotBuilder::SnapshotBuilder(const Facts& facts, const Membership& membership,
                                 Snapshot& snapshot)
    : facts_(facts), membership_(membership), snapshot_(snapshot) {
  snapshot_.now = facts.now;
  snapshot_.local_time = facts.local_time;
  add_nodes();
  add_reservations();
  if (membership.empty()) return;
  Names features;
  for (const NodeFacts& node : facts.nodes) {
    std::string& list = features.emplace_back();
    for (const std::string& feature : node.features) list += feature + ",";
  }
  membership.describe(snapshot_, features, catalog_);
}

void SnapshotBuilder::add_jobs() {
  for (const JobFacts& job : facts_.jobs) {
    if (job.state == JobFacts::State::running || job.state == JobFacts::State::suspended)
      add_running(job);
    if (job.state == JobFacts::State::completing) add_completing(job);
  }
  add_shared_cards();
  add_lent_cores();
  if (facts_.hides("jobs")) add_hidden_jobs();
  running_sources_.resize(snapshot_.running.size());
  add_waiting();
  add_preemption(site_, sources_, running_sources_, snapshot_);
  rank_components_together(facts_.config.scheduler_parameters, snapshot_);
  order_queue(snapshot_);
}

void SnapshotBuilder::add_nodes() {
  snapshot_.nodes.reserve(facts_.nodes.size());
  for (NodeIndex node = 0; node < facts_.nodes.size(); ++node) {
    snapshot_.nodes.push_back(node_of(facts_.nodes[node], facts_));
    for (const auto& [kind, count] : facts_.nodes[node].devices)
      catalog_.add(kind, node, saturated(count));
    if (facts_.nodes[node].partly_shared) catalog_.add_partly_shared(node);
    catalog_.add_kept_cores(node, facts_.nodes[node].cores, facts_.nodes[node].cores_kept_per_gpu);
  }
  for (const PartitionFacts& partition : facts_.partitions) {
    snapshot_.partitions.push_back(
        {partition.name,
         rules_in_force(facts_.settings, partition.name, snapshot_.nodes, partition.nodes),
         partition.least_loaded});
    // The stock select plugin knows no shapes.
    snapshot_.partitions.back().rules.enabled &= !facts_.config.places_as_stock;
    if (!partition.limits_cpus()) continue;
    for (const NodeIndex node : partition.nodes) {
      catalog_.add(cpu_quota_kind(partition.name), node,
                   cpu_quota(partition, snapshot_.nodes[node]));
    }
  }
  catalog_.assign_slots(snapshot_.nodes);
}

void SnapshotBuilder::add_reservations() {
  for (const ReservationFacts& each : facts_.reservations) {
    snapshot_.reservations.push_back({.name = each.name,
                                      .windows = windows_of(each, facts_.now),
                                      .nodes = each.nodes,
                                      .cores = each.cores,
                                      .licences = claims_.licences(each.licences),
                                      .maintenance = each.maintenance,
                                      .may_overlap = each.may_overlap,
                                      .flex = each.flex,
                                      .any_nodes = each.any_nodes,
                                      .overrun = facts_.config.reservation_overrun,
                                      .max_start_delay = each.max_start_delay});
  }
}

const SnapshotBuilder::Admission& SnapshotBuilder::admission_of(const JobFacts& job,
                                                                const Terms& terms) {
  const std::string& qos = terms.qos != nullptr ? terms.qos->name : job.qos;
  const auto [known, added] = admissions_.try_emplace(
      {job.uid, job.gid, job.association, job.account, terms.partition, qos});
  if (added) {
    const Names accounts = verified_accounts(job, terms);
    known->second = {
        account_positions_(accounts.empty() ? job.account : accounts.front()),
        membership_.admitting({job.uid, job.gid, accounts, qos,
                               terms.partition != nullptr ? terms.partition->name : ""})};
  }
  return known->second;
}

Owner SnapshotBuilder::owner_of(const JobFacts& job, const Terms& terms,
                                const Admission& admission) {
  return {job.uid, admission.account,
          job.exclusive_user || (terms.partition != nullptr && terms.partition->exclusive_user)};
}

Membership membership_of(const Facts& facts) {
  std::vector<ServiceClass> classes = facts.settings.classes;
  std::vector<SoftLimit> limits = facts.settings.soft_limits;
  if (classes.empty() && limits.empty()) return {};
  std::map<std::uint32_t, std::pair<std::string, Names>> users{
      {facts.viewer_uid, {facts.viewer, facts.viewer_groups}}};
  for (const JobFacts& job : facts.jobs) users.try_emplace(job.uid, job.user, job.user_groups);
  for (const auto& [uid, user] : users) {
    for (ServiceClass& each : classes) {
      if (std::ranges::count(each.users, user.first) > 0 ||
          std::ranges::find_first_of(each.groups, user.second) != each.groups.end()) {
        each.users.push_back(std::to_string(uid));
      }
    }
    for (SoftLimit& limit : limits) {
      if (limit.scope == SoftLimit::Scope::user && limit.name == user.first)
        limit.name = std::to_string(uid);
    }
  }
  const Directory by_number{[](const std::string& name) -> std::optional<std::uint32_t> {
                              return text::whole_number(name);
                            },
                            [](const std::string&) { return std::optional<Directory::Group>(); }};
  return {std::move(classes), std::move(limits), by_number};
}

}  // namespace dovetail
