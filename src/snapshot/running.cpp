// What holds the nodes now, and until when.
#include <algorithm>
#include <map>
#include <utility>

#include "placement/footprint.hpp"
#include "snapshot/builder.hpp"
#include "text/options.hpp"

namespace dovetail {
namespace {

/// Slurm looks for overdue jobs every 30 s. Until it has, they are expected to end this soon.
constexpr Seconds kOverdueGrace = 5;

/// A job ends at its limit. Past that, at the end of OverTimeLimit, which may be kNever.
Seconds expected_end(Seconds now, Seconds limit_end, Seconds over_time_limit) {
  if (limit_end > now) return limit_end;
  if (over_time_limit >= kNever) return now + std::max(kMinute, now - limit_end);
  return std::max(limit_end + over_time_limit, now + kOverdueGrace);
}

/// Under time_min_as_soft_limit: at its --time-min, and past that after half of what it has left.
Seconds soft_end(const JobFacts& job, Seconds now, Seconds hard_end) {
  const Seconds end = job.start_time + job.min_time;
  return std::min(hard_end, end > now ? end : now + divide_up<Seconds>(hard_end - now, 2));
}

/// If the node has that kind in a slot.
void charge(const DeviceCatalog& catalog, std::string_view kind, std::int64_t count, Share& share) {
  const DeviceCatalog::Kind* known = catalog.find(kind);
  if (known == nullptr || !known->slot || count >= kUnlimited ||
      !contains(known->nodes, share.node))
    return;
  std::int32_t& taken = share.taken.devices[*known->slot];
  taken = saturated(taken + count);
}

Share share_of(const Holding& holding, const Node& node, const DeviceCatalog& catalog) {
  Share share{holding.node,
              0,
              {divide_up(holding.cpus, node.threads_per_core), saturated(holding.memory_mb)}};
  for (const auto& [kind, count] : holding.devices) charge(catalog, kind, count, share);
  charge(catalog, kMpsOfOneCard, value_or(holding.devices, "mps", 0), share);
  add_shares_of_cards(node, share.taken);
  if (node.cards.cores_kept_each > 0) {
    share.taken.devices[node.cards.open_slot] =
        std::max(holding.open_cores, open_cores_for(node, share.taken.cores, share.taken.gpus()));
  }
  return share;
}

void close_until(Node& node, Seconds time) { node.ready_at = std::max(node.ready_at, time); }

}  // namespace

Layout SnapshotBuilder::layout_of(const JobFacts& job) const {
  const PartitionFacts* partition =
      job.partitions.empty() ? nullptr : site_.partition(job.partitions.front());
  const bool suspended = job.state == JobFacts::State::suspended;
  Layout layout;
  layout.reserve(job.holdings.size());
  for (const Holding& holding : job.holdings) {
    if (holding.node >= snapshot_.nodes.size()) break;
    const Node& node = snapshot_.nodes[holding.node];
    Share& share = layout.emplace_back(share_of(holding, node, catalog_));
    std::int32_t& cores = share.taken.cores;
    if ((job.geometry.exclusive && holding.lent_cpus == 0) || cores > node.capacity.cores)
      cores = node.capacity.cores;
    // A job that an administrator suspended gives up its cores; one that was preempted keeps them.
    if (suspended && job.priority == 0) cores = 0;
    if (partition == nullptr || !partition->limits_cpus()) continue;
    charge(catalog_, cpu_quota_kind(partition->name), std::int64_t{cores} * node.threads_per_core,
           share);
  }
  return layout;
}

void SnapshotBuilder::add_running(const JobFacts& job) {
  const Seconds now = snapshot_.now;
  const Terms& terms = site_.terms(job);
  const bool suspended = job.state == JobFacts::State::suspended;
  const Admission& admission = admission_of(job, terms);
  RunningJob running{.id = job.id,
                     .owner = owner_of(job, terms, admission),
                     .start = std::min(job.start_time, now),
                     .layout = layout_of(job),
                     .claims = claims_.of(job, job.licences, terms, nullptr),
                     .requeueable = job.requeueable,
                     .leaving = job.preempt_time != 0 && !suspended,
                     .preemptable_from = job.preemptable_time};
  enrolment_.enrol(running, admission.classes);
  // Its limit stands still while a job is suspended.
  Seconds end =
      job.end_time +
      (suspended && job.suspend_time != 0 ? std::max<Seconds>(0, now - job.suspend_time) : 0);
  if (!job.reservations.empty()) running.reservation = site_.reservation(job.reservations.front());
  const Reservation* own = snapshot_.reservation_at(running.reservation);
  if (own != nullptr && !own->flex) end = std::min(end, own->windows.front().end + own->overrun);
  running.end = expected_end(
      now, end,
      running.leaving || terms.partition == nullptr ? 0 : terms.partition->over_time_limit);
  if (job.min_time > 0 && !suspended && !running.leaving &&
      text::option_value(facts_.config.scheduler_parameters, "time_min_as_soft_limit")) {
    running.end = soft_end(job, now, running.end);
  }
  for (const NodeIndex node : job.closed_nodes) close_until(snapshot_.nodes[node], running.end);
  snapshot_.running.push_back(std::move(running));
  running_sources_.resize(snapshot_.running.size());
  running_sources_.back() = &job;
}

/// A card of which jobs have shares is not to be had whole until the last of them ends.
void SnapshotBuilder::add_shared_cards() {
  std::map<std::pair<NodeIndex, std::int32_t>, std::pair<Seconds, Share*>> last_on_card;
  for (std::size_t position = 0; position < running_sources_.size(); ++position) {
    RunningJob& job = snapshot_.running[position];
    for (std::size_t i = 0; running_sources_[position] != nullptr && i < job.layout.size(); ++i) {
      Share& share = job.layout[i];
      for (const std::int32_t card : running_sources_[position]->holdings[i].shared_cards) {
        auto& last = last_on_card[{share.node, card}];
        if (last.second == nullptr || job.end > last.first) last = {job.end, &share};
      }
    }
  }
  for (const auto& [card, last] : last_on_card) {
    std::int32_t& gpus = last.second->taken.devices[kGpuSlot];
    gpus = std::min(gpus + 1, snapshot_.nodes[card.first].capacity.gpus());
  }
}

/// A job that was suspended for others resumes when they end, and then gets its cores back.
void SnapshotBuilder::add_lent_cores() {
  const auto lends = [](const JobFacts* job) {
    return job != nullptr && std::ranges::any_of(job->holdings, &Holding::lent_cpus);
  };
  if (std::ranges::none_of(running_sources_, lends)) return;
  std::vector<std::vector<std::size_t>> running_on(snapshot_.nodes.size());
  for (std::size_t position = 0; position < running_sources_.size(); ++position) {
    const JobFacts* job = running_sources_[position];
    if (job == nullptr || job->state != JobFacts::State::running) continue;
    for (const Holding& holding : job->holdings) running_on[holding.node].push_back(position);
  }
  for (std::size_t position = 0; position < running_sources_.size(); ++position) {
    const JobFacts* job = running_sources_[position];
    if (!lends(job)) continue;
    RunningJob resumed{.id = job->id,
                       .owner = snapshot_.running[position].owner,
                       .start = snapshot_.now,
                       .reservation = snapshot_.running[position].reservation};
    for (const Holding& holding : job->holdings) {
      if (holding.lent_cpus == 0) continue;
      resumed.layout.push_back(
          share_of({holding.node, holding.lent_cpus}, snapshot_.nodes[holding.node], catalog_));
      for (const std::size_t other : running_on[holding.node]) {
        // Its neighbours of the same partition and QOS have not preempted it.
        const JobFacts& neighbour = *running_sources_[other];
        if (neighbour.partitions == job->partitions && neighbour.qos == job->qos) continue;
        resumed.start = std::max(resumed.start, snapshot_.running[other].end);
      }
    }
    resumed.end = snapshot_.running[position].end += resumed.start - snapshot_.now;
    snapshot_.running.push_back(std::move(resumed));
  }
}

/// A completing job has given up its cores, but its nodes take no new job and its licences are out.
/// It is expected to take as long again, so that a quick epilog keeps its node for the best job,
/// and a stuck one soon holds nobody back.
void SnapshotBuilder::add_completing(const JobFacts& job) {
  const Seconds now = snapshot_.now;
  const Seconds ready = now + std::max<Seconds>(1, job.end_time != 0 ? now - job.end_time : 0);
  for (const Holding& holding : job.holdings) close_until(snapshot_.nodes[holding.node], ready);
  if (job.licences.empty()) return;
  snapshot_.running.push_back({.id = job.id,
                               .start = std::min(job.start_time, now),
                               .end = ready,
                               .claims = claims_.licences(job.licences)});
}

/// What is in use and belongs to no job that the viewer can see becomes job 0, with no known end.
void SnapshotBuilder::add_hidden_jobs() {
  std::vector<Resources> seen(snapshot_.nodes.size());
  for (const RunningJob& running : snapshot_.running) {
    for (const Share& share : running.layout) seen[share.node] += share.taken;
  }
  RunningJob hidden{.start = snapshot_.now, .end = snapshot_.now + kYear};
  for (NodeIndex node = 0; node < snapshot_.nodes.size(); ++node) {
    const NodeFacts& facts = facts_.nodes[node];
    Share share = share_of({node, facts.used_cpus, facts.used_memory_mb, facts.used_devices},
                           snapshot_.nodes[node], catalog_);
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
  hidden.claims = claims_.licences(licences);
  snapshot_.running.push_back(std::move(hidden));
}

}  // namespace dovetail
