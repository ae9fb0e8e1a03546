#include "replay/workload.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>

#include "classes/holdings.hpp"
#include "model/interner.hpp"
#include "plan/slot_finder.hpp"
#include "replay/values.hpp"
#include "snapshot/builder.hpp"
#include "snapshot/preemption.hpp"
#include "text/words.hpp"

namespace dovetail::replay {
namespace {

/// dovetail.conf may name a user by number, so a name that is one keeps it.
std::uint32_t uid_of(const LoggedJob& job, const Log& log) {
  constexpr std::uint32_t kFirstMadeUp = 1U << 31U;
  const std::int64_t number = text::whole_number(log.users.all()[job.user]).value_or(kFirstMadeUp);
  return number < kFirstMadeUp ? static_cast<std::uint32_t>(number) : kFirstMadeUp + job.user;
}

/// The log's partition, unless slurm.conf lacks it.
const PartitionFacts& partition_for(const LoggedJob& job, const Log& log, const Cluster& cluster) {
  const std::vector<PartitionFacts>& partitions = cluster.facts.partitions;
  const auto named =
      std::ranges::find(partitions, log.partitions.all()[job.partition], &PartitionFacts::name);
  return named != partitions.end() && !log.partitions_are_numbers
             ? *named
             : partitions[cluster.default_partition];
}

/// Fills the standings and the associations, and returns each job's standing.
std::vector<std::uint32_t> add_standings(const Cluster& cluster, Accounts accounts,
                                         Workload& workload) {
  const Log& log = workload.log;
  std::map<std::tuple<std::uint32_t, std::uint32_t, std::uint32_t, std::string_view>, std::uint32_t>
      known;
  std::vector<std::uint32_t> positions;
  for (const LoggedJob& job : log.jobs) {
    const std::string& qos = log.needs[job.needs].qos;
    const auto [found, added] =
        known.try_emplace({job.user, job.account, job.partition, qos}, known.size());
    positions.push_back(found->second);
    if (!added) continue;
    JobFacts& facts = workload.standings.emplace_back();
    facts.user = log.users.all()[job.user];
    facts.uid = uid_of(job, log);
    facts.account = log.accounts.all()[job.account];
    facts.partitions = {partition_for(job, log, cluster).name};
    const AssociationFacts& association =
        accounts.association_of(facts.account, facts.user, facts.partitions.front());
    facts.association = association.id;
    facts.qos = !qos.empty()                       ? qos
                : !association.default_qos.empty() ? association.default_qos
                                                   : "normal";
    facts.requeueable = facts.cpus_given = true;
  }
  workload.facts.associations = std::move(accounts.associations);
  workload.facts.qos = std::move(accounts.qos);
  for (QosFacts& qos : workload.facts.qos) {
    if (qos.preemption == PreemptMode::off) qos.preemption = workload.facts.config.preemption;
  }
  return positions;
}

/// A log leaves some things open. These are tried in turn, until the job can run.
struct Reading {
  /// Most logs give only the total of a job's memory, and not whether it was for each CPU.
  bool memory_per_node = false;
  /// Without its features, the types of its GPUs, and its other devices and licences.
  bool plain = false;
};

class KindMaker {
 public:
  KindMaker(const Cluster& cluster, Workload& workload)
      : cluster_(cluster),
        workload_(workload),
        builder_(workload.facts, membership_, workload.idle) {}

  struct Made {
    /// Nothing if the job can never run.
    std::optional<std::uint32_t> kind;
    /// Why not, or else what was left out.
    const char* remark = nullptr;
  };

  Made kind_of(const LoggedJob& job, std::uint32_t standing) {
    const bool pool = cluster_.component > 0;
    // Under GrpTRESRunMins, the time limit too decides whether a job can ever run.
    const Seconds limit = workload_.facts.config.enforces_limits ? job.limit : 0;
    const auto [known, added] = known_.try_emplace(
        pool ? Key(standing, job.cpus, 0, 0, 0, false, false, 0, 0)
             : Key(standing, job.cpus, job.requested_nodes, job.given_nodes, job.memory_mb,
                   job.memory_is_per_node, job.whole_nodes, job.needs, limit));
    if (added) known->second = make(job, standing);
    return known->second;
  }

  Site& site() { return builder_.site(); }

 private:
  using Key = std::tuple<std::uint32_t, std::int32_t, std::int32_t, std::int32_t, std::int64_t,
                         bool, bool, std::uint32_t, Seconds>;

  Made make(const LoggedJob& job, std::uint32_t standing) {
    if (job.cpus > cluster_.cpus) return {{}, "the job is wider than the cluster"};
    if (cluster_.component > 0 && !has_room_for_pieces(job.cpus)) {
      return {{}, "the job has more pieces than there are clusters to hold them"};
    }
    const std::string& reservation = workload_.log.needs[job.needs].reservation;
    if (site().reservation(reservation) != kNoReservation) {
      return {{}, "the job ran in a reservation, whose nodes a replay keeps empty"};
    }
    const bool per_node = job.memory_is_per_node || job.whole_nodes ||
                          site().terms(workload_.standings[standing]).partition->exclusive;
    for (const Reading reading :
         {Reading{per_node, false}, {!per_node, false}, {per_node, true}, {!per_node, true}}) {
      if (!add_kind(job, standing, reading)) continue;
      return {static_cast<std::uint32_t>(workload_.kinds.size() - 1),
              reading.plain ? "no nodes have the job's features or devices, so it runs without them"
                            : nullptr};
    }
    return {{},
            workload_.facts.config.enforces_limits
                ? "the job's partition lacks the CPUs, memory or GPUs for it, or a limit is too low"
                : "the job's partition lacks the CPUs, memory or GPUs for it"};
  }

  [[nodiscard]] bool has_room_for_pieces(std::int32_t cpus) const {
    const std::vector<NodeFacts>& clusters = cluster_.facts.nodes;
    if (cpus > cluster_.component * std::ssize(clusters)) return false;
    const std::vector<std::int32_t> pieces = pieces_of(cpus, cluster_.component);
    return std::ranges::all_of(pieces, [&](std::int32_t piece) {
      return std::ranges::count_if(
                 clusters, [piece](const NodeFacts& each) { return each.cores >= piece; }) >=
             std::ranges::count_if(pieces, [piece](std::int32_t other) { return other >= piece; });
    });
  }

  /// A log does not say how a job's CPUs were grouped into tasks, so each is a task.
  void copy_size(const LoggedJob& job, Reading reading, JobFacts& facts) {
    Submission& size = facts.geometry;
    size.tasks = facts.tres["cpu"] = job.cpus;
    if (cluster_.component > 0) {
      const std::vector<std::int32_t> pieces = pieces_of(job.cpus, cluster_.component);
      size.span.one_host = cluster_.flat;
      if (cluster_.flat) return;
      size.min_nodes = size.max_nodes = std::ssize(pieces);
      size.max_cpus_per_node = pieces.front();
      return;
    }
    // How many nodes it was given was the old scheduler's choice, and does not bind ours.
    size.min_nodes = facts.tres["node"] =
        job.whole_nodes ? job.cpus : std::clamp(job.requested_nodes, 1, job.cpus);
    size.exclusive = job.whole_nodes;
    size.memory_given = job.memory_mb > 0;
    const std::int64_t parts =
        reading.memory_per_node ? std::max({1, job.requested_nodes, job.given_nodes}) : job.cpus;
    const Memory memory = size.memory_given
                              ? Memory{job.memory_mb / parts, !reading.memory_per_node}
                              : site().terms(facts).partition->default_memory;
    size.memory_mb = memory.mb;
    size.memory_is_per_cpu = memory.per_cpu;
    facts.tres["mem"] = job.memory_mb;
    copy_needs(workload_.log.needs[job.needs], reading.plain, facts);
    if (job.gpus > 0 && facts.geometry.devices.empty())
      facts.geometry.devices = {{"gpu", "", job.gpus}};
  }

  void copy_needs(const Needs& needs, bool plain, JobFacts& facts) const {
    facts.tres.insert(needs.tres.begin(), needs.tres.end());
    if (plain) return;
    facts.features = needs.features;
    // A total such as gres/gpu comes before its types, and includes them.
    std::vector<DeviceRequest>& devices = facts.geometry.devices;
    for (const auto& [tres, count] : needs.tres) {
      const std::string kind = tres.substr(tres.find('/') + 1);
      if (tres.starts_with("license/")) facts.licences[kind] = count;
      if (tres.starts_with("license/") || tres == "gres/gpumem" || tres == "gres/gpuutil") continue;
      const std::size_t colon = kind.find(':');
      const DeviceRequest device{kind.substr(0, colon),
                                 colon != std::string::npos ? kind.substr(colon + 1) : "", count};
      const auto total = std::ranges::find(devices, device.name, &DeviceRequest::name);
      if (total != devices.end() && total->type.empty()) total->per_job -= count;
      devices.push_back(device);
    }
    std::erase_if(devices, [](const DeviceRequest& device) { return device.per_job <= 0; });
  }

  bool add_kind(const LoggedJob& job, std::uint32_t standing, Reading reading) {
    JobFacts facts = workload_.standings[standing];
    const Terms& terms = site().terms(facts);
    copy_size(job, reading, facts);
    if (job.whole_nodes && cluster_.component == 0)
      facts.tres["cpu"] *= fewest_cpus(terms.partition->nodes);
    const double billing = billing_of(facts.tres, cluster_, site().position_of(*terms.partition));
    facts.tres["billing"] = std::llround(std::min(std::floor(billing), kLargestValue));
    facts.time_limit = job.limit;
    std::optional<Candidate> found =
        builder_.candidate(facts, {facts.partitions.front(), facts.qos, ""});
    if (!found) return false;
    // Slurm gives a job that asks for no memory all of it. Here it is only the log that has none.
    found->request.footprint.all_memory = false;
    found->job.request = requests_(found->request);
    if (!can_ever_run(found->job)) return false;
    workload_.kinds.push_back({std::move(found->job), standing, std::move(facts.tres),
                               billing * (terms.qos != nullptr ? terms.qos->usage_factor : 1),
                               terms.qos != nullptr ? terms.qos->priority : 0});
    return true;
  }

  [[nodiscard]] std::int64_t fewest_cpus(const NodeSet& nodes) const {
    std::int64_t fewest = kUnlimited;
    for (const NodeIndex index : nodes) {
      const NodeFacts& node = cluster_.facts.nodes[index];
      fewest = std::min(
          fewest, std::max<std::int64_t>(1, std::int64_t{node.cores} * node.threads_per_core));
    }
    return fewest;
  }

  bool can_ever_run(const Component& job) {
    const auto [known, added] = runnable_.try_emplace(job.request);
    if (!added && (!known->second || job.claims.empty())) return known->second;
    Snapshot& idle = workload_.idle;
    // The finder would prepare for every request, and for reservations, which end.
    std::vector<Request> requests = std::exchange(idle.requests, {});
    std::vector<Reservation> reservations = std::exchange(idle.reservations, {});
    idle.requests = {requests[job.request]};
    Component alone = job;
    alone.request = 0;
    const BackfillPolicy policy;
    SlotFinder finder(idle, policy);
    // The planner takes a request that fits nowhere for one that Slurm has accepted all the same.
    known->second = !finder.shapes(alone).left_to_ledger && !finder.shapes(alone).shapes.empty();
    const bool runs =
        known->second && (job.claims.empty() || finder.find(alone, {.until = idle.now}));
    idle.requests = std::move(requests);
    idle.reservations = std::move(reservations);
    return runs;
  }

  static Membership membership_for(const Workload& workload) {
    Facts users;
    users.settings = workload.facts.settings;
    users.jobs = workload.standings;
    return membership_of(users);
  }

  const Cluster& cluster_;
  Workload& workload_;
  Membership membership_ = membership_for(workload_);
  SnapshotBuilder builder_;
  Interner<Request> requests_{workload_.idle.requests};
  std::map<Key, Made> known_;
  /// By request.
  std::map<std::uint32_t, bool> runnable_;
};

void note_what_is_unknown(const LoggedJob& job, const Cluster& cluster, Site& site, Log& log) {
  if (cluster.component > 0) return;
  const std::string& partition = log.partitions.all()[job.partition];
  const Needs& needs = log.needs[job.needs];
  if (!partition.empty() && !log.partitions_are_numbers && site.partition(partition) == nullptr) {
    remark(log.notes, "slurm.conf lacks the job's partition, so it runs in the default one",
           job.line, partition);
  }
  if (!needs.qos.empty() && needs.qos != "normal" && site.qos(needs.qos) == nullptr) {
    remark(log.notes, "no --qos file has the job's QOS, so its limits and priority are left out",
           job.line, needs.qos);
  }
  if (!needs.reservation.empty()) {
    remark(log.notes, "no --reservations file has the job's reservation, so it runs without",
           job.line, needs.reservation);
  }
}

/// Slurm queues a job behind those whose QOS may preempt it. Here that holds for the whole log.
void rank_by_preemption(Site& site, Workload& workload) {
  std::vector<Source> sources;
  for (const JobFacts& job : workload.standings)
    sources.push_back({&job, {job.partitions.front(), job.qos, ""}});
  Snapshot all;
  for (Kind& kind : workload.kinds) {
    kind.component.tag = kind.standing;
    all.waiting.push_back({.alternatives = {{{kind.component}}}});
  }
  add_preemption(site, sources, {}, all);
  for (std::size_t index = 0; index < all.waiting.size(); ++index) {
    workload.kinds[index].component.rank = all.waiting[index].alternatives.front().lead().rank;
  }
}

}  // namespace

Workload fit_to(const Cluster& cluster, Log whole_log, Accounts accounts, std::size_t most_jobs) {
  Workload workload{std::move(whole_log), cluster.facts};
  Log& log = workload.log;
  const std::vector<std::uint32_t> standings =
      add_standings(cluster, std::move(accounts), workload);
  KindMaker maker(cluster, workload);
  if (const auto refusal = ownership_refusal(workload.idle)) throw std::runtime_error(*refusal);
  std::size_t kept = 0;
  for (std::size_t next = 0; next < log.jobs.size() && kept < most_jobs; ++next) {
    LoggedJob& job = log.jobs[next];
    if (job.limit >= kYear)
      job.limit =
          std::max(job.run, maker.site().terms(workload.standings[standings[next]]).longest);
    const auto [kind, about] = maker.kind_of(job, standings[next]);
    if (about != nullptr) remark(kind ? log.notes : log.skipped, about, job.line);
    if (!kind) continue;
    note_what_is_unknown(job, cluster, maker.site(), log);
    job.cpus = static_cast<std::int32_t>(workload.kinds[*kind].tres.at("cpu"));
    workload.kind_index.push_back(*kind);
    std::swap(log.jobs[kept++], job);
  }
  log.jobs.resize(kept);
  if (workload.facts.config.preempts_by_qos) rank_by_preemption(maker.site(), workload);
  return workload;
}

}  // namespace dovetail::replay
