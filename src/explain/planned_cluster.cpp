// Nodes, reservations and what runs.
#include "explain/planned_cluster.hpp"

#include <algorithm>

#include "classes/apply_classes.hpp"
#include "model/expected_end.hpp"
#include "model/job_records.hpp"
#include "plan/planner.hpp"
#include "text/words.hpp"

namespace dovetail::explain {
namespace {

/// When a node that is powering down is expected back. The API does not say.
constexpr Seconds kPoweringDown = 30;

Node node_of(const NodeFacts& record, const Facts& facts) {
  Node node{.name = record.name,
            .capacity = {record.cores, record.memory_mb},
            .threads_per_core = record.threads_per_core,
            .cores_per_socket = record.cores_per_socket,
            .weight = record.weight,
            .leaf_switch = record.leaf_switch,
            .fabric = record.fabric,
            .usable = record.usable && record.cores > 0};
  if (record.completing) node.ready_at = facts.now + 1;
  if (record.powering_down) node.ready_at = facts.now + kPoweringDown;
  if (record.powered_down || record.powering_down) node.boot_time = facts.config.resume_timeout;
  return node;
}

/// A facts may be read on another machine, so its own users stand in for the directory.
Membership membership_of(const Facts& facts) {
  std::map<std::uint32_t, std::pair<std::string, Names>> users{
      {facts.viewer_uid, {facts.viewer, facts.viewer_groups}}};
  for (const JobFacts& job : facts.jobs) users.try_emplace(job.uid, job.user, job.user_groups);
  std::vector<ServiceClass> classes = facts.settings.classes;
  std::vector<SoftLimit> limits = facts.settings.soft_limits;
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

}  // namespace

PlannedCluster::PlannedCluster(const Facts& facts)
    : facts_(facts), policy_(parse_scheduler_parameters(facts.config.scheduler_parameters).policy) {
  policy_.reservation_depth = facts.settings.reservation_depth;
  // The controller starts the others in its next cycle, a moment later.
  policy_.max_starts = 0;
  snapshot_.now = published_.now = facts.now;
  for (const JobFacts& job : facts.jobs) jobs_[job.id] = &job;
  add_nodes();
  add_classes();
  add_reservations();
  for (const JobFacts& job : facts.jobs) {
    if (job.state == JobFacts::State::running || job.state == JobFacts::State::suspended)
      add_running(job);
    if (job.state == JobFacts::State::completing) add_completing(job);
    if (job.state != JobFacts::State::pending) continue;
    add_waiting(job);
    add_published(job);
  }
  if (facts.hides("jobs")) add_hidden_jobs();
  keep_whole_groups();
  add_preemption();
  sort_queue(snapshot_.queue);
  if (has_classes_or_limits(snapshot_)) apply_classes(shared_.emplace(snapshot_));
}

const Plan& PlannedCluster::plan() {
  if (facts_.hides_the_queue()) return published_;
  if (!plan_) plan_ = make_plan(snapshot(), policy_, &published_);
  return *plan_;
}

const JobFacts* PlannedCluster::job(JobId id) const {
  const auto found = jobs_.find(id);
  return found != jobs_.end() ? found->second : nullptr;
}

const PartitionFacts* PlannedCluster::partition(const std::string& name) const {
  const auto found = std::ranges::find(facts_.partitions, name, &PartitionFacts::name);
  return found != facts_.partitions.end() ? &*found : nullptr;
}

std::int32_t PlannedCluster::reservation(const std::string& name) const {
  const auto found = std::ranges::find(snapshot_.reservations, name, &Reservation::name);
  return found != snapshot_.reservations.end()
             ? static_cast<std::int32_t>(found - snapshot_.reservations.begin())
             : kNoReservation;
}

Owner PlannedCluster::owner_of(const JobFacts& job, const PartitionFacts* partition) {
  Owner owner{job.uid, accounts_(job.account),
              job.exclusive_user || (partition != nullptr && partition->exclusive_user)};
  if (membership_.has_classes()) membership_.admit(owner, 0, accounting_.accounts(job));
  return owner;
}

PreemptMode PlannedCluster::preemption_of(const JobFacts& job) const {
  const ConfigFacts& config = facts_.config;
  const QosFacts* qos = accounting_.qos(job.qos);
  const PartitionFacts* own = job.partitions.empty() ? nullptr : partition(job.partitions.front());
  if (config.preempts_by_qos) return qos != nullptr ? qos->preemption : config.preemption;
  return config.preempts_by_tier && own != nullptr ? own->preemption : PreemptMode::off;
}

void PlannedCluster::add_nodes() {
  for (NodeIndex node = 0; node < facts_.nodes.size(); ++node) {
    snapshot_.nodes.push_back(node_of(facts_.nodes[node], facts_));
    for (const auto& [kind, count] : facts_.nodes[node].devices)
      catalog_.add(kind, node, saturated(count));
  }
  for (const PartitionFacts& record : facts_.partitions) {
    snapshot_.partitions.push_back(
        {record.name, facts_.settings.rules_for(record.name), record.least_loaded});
    snapshot_.partitions.back().rules.enabled &= !facts_.config.places_as_stock;
    if (record.max_cpus_per_node >= kUnlimited) continue;
    for (const NodeIndex node : record.nodes) {
      catalog_.add(cpu_quota_kind(record.name), node, saturated(record.max_cpus_per_node));
    }
  }
  catalog_.assign_slots(snapshot_.nodes);
}

void PlannedCluster::add_classes() {
  membership_ = membership_of(facts_);
  if (membership_.empty()) return;
  Names features;
  for (const NodeFacts& node : facts_.nodes) {
    std::string& list = features.emplace_back();
    for (const std::string& feature : node.features) list += feature + ",";
  }
  membership_.describe(snapshot_, features);
}

void PlannedCluster::add_reservations() {
  for (const ReservationFacts& record : facts_.reservations) {
    snapshot_.reservations.push_back(
        {.name = record.name,
         .windows = recurring_windows({record.start, record.end}, record.recurrence),
         .nodes = record.nodes,
         .cores = record.cores,
         .licences = accounting_.licences(record.licences),
         .maintenance = record.maintenance,
         .may_overlap = record.may_overlap,
         .flex = record.flex,
         .any_nodes = record.any_nodes,
         .overrun = facts_.config.reservation_overrun,
         .max_start_delay = record.max_start_delay});
  }
}

void PlannedCluster::add_devices(const Counts& devices, Share& share) const {
  for (const auto& [kind, count] : devices) charge_devices(catalog_, kind, count, share);
}

void PlannedCluster::add_running(const JobFacts& job) {
  const Seconds now = snapshot_.now;
  const PartitionFacts* own = job.partitions.empty() ? nullptr : partition(job.partitions.front());
  const bool suspended = job.state == JobFacts::State::suspended;
  RunningJob running;
  running.id = job.id;
  running.owner = owner_of(job, own);
  running.start = job.start_time;
  running.claims = accounting_.claims(job, own, nullptr, catalog_);
  running.requeueable = job.requeueable;
  running.leaving = job.preempt_time != 0 && !suspended;
  running.suspends = preemption_of(job) == PreemptMode::suspend;
  const QosFacts* qos = accounting_.qos(job.qos);
  if (own != nullptr) running.standing = own->tier;
  if (facts_.config.preempts_by_qos) running.standing = qos != nullptr ? qos->priority : 0;

  // Its limit stands still while a job is suspended.
  Seconds end =
      job.end_time +
      (suspended && job.suspend_time != 0 ? std::max<Seconds>(0, now - job.suspend_time) : 0);
  if (!job.reservations.empty()) running.reservation = reservation(job.reservations.front());
  if (running.reservation != kNoReservation) {
    const Reservation& its = snapshot_.reservations[static_cast<std::size_t>(running.reservation)];
    if (!its.flex) end = std::min(end, its.windows.front().end + its.overrun);
  }
  running.end =
      expected_end(now, end, running.leaving || own == nullptr ? 0 : own->over_time_limit);

  for (const Holding& holding : job.holdings) {
    const Node& node = snapshot_.nodes[holding.node];
    Share share{holding.node,
                0,
                {divide_up(holding.cpus, node.threads_per_core), saturated(holding.memory_mb)}};
    if (job.geometry.exclusive || share.taken.cores > node.capacity.cores)
      share.taken.cores = node.capacity.cores;
    // A job that an administrator suspended gives up its cores; one that takes turns keeps them.
    if (suspended && job.priority == 0) share.taken.cores = 0;
    add_devices(holding.devices, share);
    if (own != nullptr)
      charge_devices(catalog_, cpu_quota_kind(own->name),
                     std::int64_t{share.taken.cores} * node.threads_per_core, share);
    running.layout.push_back(share);
  }
  snapshot_.running.push_back(std::move(running));
}

void PlannedCluster::add_completing(const JobFacts& job) {
  const Seconds ready =
      expected_ready(snapshot_.now, job.end_time != 0 ? job.end_time : snapshot_.now);
  for (const Holding& holding : job.holdings) {
    Seconds& ready_at = snapshot_.nodes[holding.node].ready_at;
    ready_at = std::max(ready_at, ready);
  }
  if (job.licences.empty()) return;
  RunningJob& licences = snapshot_.running.emplace_back();
  licences.id = job.id;
  licences.start = job.start_time;
  licences.end = ready;
  licences.claims = accounting_.licences(job.licences);
}

/// What is in use and belongs to no job that the viewer can see becomes job 0, with no known end.
void PlannedCluster::add_hidden_jobs() {
  std::vector<Resources> seen(snapshot_.nodes.size());
  for (const RunningJob& running : snapshot_.running) {
    for (const Share& share : running.layout) seen[share.node] += share.taken;
  }
  RunningJob hidden;
  hidden.start = snapshot_.now;
  hidden.end = snapshot_.now + kYear;
  for (NodeIndex node = 0; node < snapshot_.nodes.size(); ++node) {
    const NodeFacts& record = facts_.nodes[node];
    Share share{
        node,
        0,
        {divide_up(record.used_cpus, record.threads_per_core), saturated(record.used_memory_mb)}};
    add_devices(record.used_devices, share);
    share.taken.take(seen[node]);
    if (share.taken != Resources{}) hidden.layout.push_back(share);
  }
  Counts licences;
  for (const LicenceFacts& licence : facts_.licences) licences[licence.name] = licence.in_use;
  for (const JobFacts& job : facts_.jobs) {
    if (job.holdings.empty()) continue;
    for (const auto& [name, count] : job.licences) licences[name] -= count;
  }
  std::erase_if(licences, [](const auto& each) { return each.second <= 0; });
  hidden.claims = accounting_.licences(licences);
  snapshot_.running.push_back(std::move(hidden));
}

void PlannedCluster::add_published(const JobFacts& job) {
  // A trial on a stock cluster shows Dovetail's own choice of nodes.
  if (job.start_time == 0 || !(facts_.config.runs_dovetail || facts_.hides_the_queue())) return;
  Booking booking;
  booking.job = job.id;
  booking.time = {job.start_time, job.start_time + job.time_limit};
  booking.wait = Wait::nodes;
  for (const NodeIndex index : job.planned_nodes) {
    const Node& node = snapshot_.nodes[index];
    const std::int64_t cores =
        divide_up(job.geometry.min_cpus, std::ssize(job.planned_nodes) * node.threads_per_core);
    booking.layout.push_back(
        {index, kUnlimited, {std::min(saturated(cores), node.capacity.cores)}});
  }
  published_.bookings.push_back(std::move(booking));
}

}  // namespace dovetail::explain
