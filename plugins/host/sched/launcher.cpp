#include "host/sched/launcher.hpp"

#include <algorithm>
#include <atomic>
#include <deque>
#include <numeric>

#include "host/records/limits.hpp"
#include "host/records/verdicts.hpp"
#include "host/release/release.hpp"
#include "host/sched/job_setup.hpp"
#include "host/slurm/log.hpp"
#include "host/slurm/records.hpp"

namespace dovetail::host {
namespace {

using Kind = Outcome::Kind;

/// A cycle that has started this many jobs, and for this long, makes way for a new one. Otherwise
/// the tasks of a large array would keep a job that has just come from being seen.
constexpr std::size_t kManyStarts = 100;
constexpr std::chrono::milliseconds kLongStarting{400};

std::atomic<std::uint64_t> reconfigurations = 0;

bool is_ready(NodeIndex index, const Snapshot& snapshot) {
  const node_record_t* node = node_record(index);
  return node != nullptr && view(node->name) == snapshot.nodes[index].name &&
         has_bit(avail_node_bitmap, index) && !has_bit(cg_node_bitmap, index);
}

/// The jobs on the proposal's nodes. None for a job that may preempt, or that the ledger cannot
/// start by itself in the meantime.
std::vector<JobId> worth_waiting_for(const job_record_t& job, const Proposal& proposal,
                                     const Component& entry) {
  std::vector<JobId> neighbours;
  if (entry.victim_set >= 0 || job.het_job_id != 0) return neighbours;
  const Bitmap nodes = node_bitmap(proposal.nodes);
  for (const job_record_t* other : each<job_record_t>(job_list)) {
    if (holds_resources(*other) && !is_completing(*other) &&
        bit_overlap_any(other->job_resrcs->node_bitmap, nodes.get()) != 0) {
      neighbours.push_back(other->job_id);
    }
  }
  return neighbours;
}

/// Slurm preempts for a record only once in a while. To try it meanwhile would go through all jobs,
/// and come to nothing.
bool waits_for_victims(const job_record_t& job, const Proposal& proposal,
                       const Snapshot& snapshot) {
  const auto is_in_the_way = [&](std::uint32_t victim) {
    const job_record_t* record = find_job_record(snapshot.running[victim].id);
    return !snapshot.running[victim].suspends && record != nullptr && holds_resources(*record) &&
           !is_completing(*record);
  };
  return job.array_recs == nullptr && !snapshot.component_of(proposal).reclaims &&
         has_just_preempted(job, time(nullptr)) &&
         std::ranges::any_of(proposal.victims, is_in_the_way);
}

void announce(job_record_t& job, const Proposal& proposal, const std::string& rank) {
  last_job_update = time(nullptr);
  job.bit_flags &= ~std::uint64_t{BACKFILL_SCHED};
  if (proposal.overtakes) {
    job.bit_flags |= BACKFILL_SCHED;
    ++slurmctld_diag_stats.backfilled_jobs;
    ++slurmctld_diag_stats.last_backfilled_jobs;
    if (job.het_job_id != 0) ++slurmctld_diag_stats.backfilled_het_jobs;
  }
  launch(job);
  // Or a crash within minutes would forget the start, and the job would run twice.
  schedule_job_save();
  schedule_node_save();
  log_info((proposal.overtakes ? "backfilled " : "started ") + job_name(job) + " in " +
           std::string(view(job.partition)) + " on " + std::string(view(job.nodes)) + " (" + rank +
           ")");
}

/// Slurm launches a heterogeneous job's script only once all components run, so a requeue loses no
/// work, whatever the job says. An interactive job cannot be requeued: it waits for the rest.
void undo_partial_start(const job_record_t& failed) {
  job_record_t* leader = find_job_record(failed.het_job_id);
  if (leader == nullptr || leader->batch_flag == 0) return;
  log_info(job_name(failed) + " would not start with the rest of its job, which is requeued");
  std::deque<Override<std::uint16_t>> allowed;
  for (job_record_t* component : each<job_record_t>(leader->het_job_list))
    allowed.emplace_back(component->details->requeue, 1);
  requeue(*leader, false);
}

}  // namespace

Epoch Epoch::current() {
  return {slurm_conf.last_update, node_record_count, host::reconfigurations};
}

void Epoch::advance() { ++host::reconfigurations; }

bool too_many_rpcs(const BackfillPolicy& policy) {
  if (policy.max_pending_rpcs == 0) return false;
  pthread_mutex_lock(&slurmctld_config.thread_count_lock);
  const int pending = slurmctld_config.server_thread_count;
  pthread_mutex_unlock(&slurmctld_config.thread_count_lock);
  return std::cmp_greater_equal(pending, policy.max_pending_rpcs);
}

Launcher::Launcher(const LiveSnapshot& live, const BackfillPolicy& policy, Reader& reader,
                   FailedStarts& failed_starts, Epoch epoch, std::uint64_t unplanned_starts)
    : live_(live),
      policy_(policy),
      reader_(reader),
      failed_starts_(failed_starts),
      epoch_(epoch),
      unplanned_starts_(unplanned_starts) {}

bool Launcher::carry_on() {
  lock_.yield_if_due();
  note_alive(Clock::now());
  return !is_stopping();
}

Outcome Launcher::start(std::span<const Proposal> proposals) {
  const Clock::time_point began = Clock::now();
  const bool relocked = proposals.front().victims.empty() ? lock_.acquire() : lock_.begin_batch();
  was_overtaken_ = unplanned_starts() != unplanned_starts_;
  // A stop does not wait for the locks, and Slurm 25.05 then unloads its accounting at once.
  const bool outdated =
      !controller_is_up() ||
      (relocked && (was_overtaken_ || Epoch::current() != epoch_ || too_many_rpcs(policy_)));
  if (outdated) return {Kind::outdated};
  if (turn_.starts >= kManyStarts && turn_.time >= kLongStarting) {
    turn_ = {};
    return {Kind::enough};
  }
  Outcome outcome = start_locked(proposals);
  for (const Ousting& ousting : std::exchange(oustings_, {})) carry_out(ousting, lock_);
  const Clock::duration taken = Clock::now() - began;
  time_starting_ += taken;
  turn_ = {turn_.starts + (outcome.kind == Kind::started ? 1 : 0), turn_.time + taken};
  return outcome;
}

Outcome Launcher::start_locked(std::span<const Proposal> proposals) {
  for (const Proposal& proposal : proposals) {
    if (const std::optional<Kind> kind = obstacle(proposal)) return {*kind};
  }
  if (const std::optional<Kind> kind = reclaim(proposals)) return {*kind};
  if (const std::optional<Kind> kind = rehearse(proposals)) return {*kind};
  return start_all(proposals);
}

/// No component of a heterogeneous job may start without the others, so all are tried first.
std::optional<Kind> Launcher::rehearse(std::span<const Proposal> proposals) {
  if (proposals.size() == 1) return std::nullopt;
  std::deque<AsIfRunning> earlier;
  for (const Proposal& proposal : proposals) {
    job_record_t& job = record_of(proposal);
    if (select_is_ours()) {
      const Attempt rehearsal = attempt(job, proposal, true);
      if (rehearsal.placed == Placed::no) return after_failure(job, proposal, rehearsal);
    }
    const JobSetup setup(job, proposal, live_);
    if (setup.objection() != SLURM_SUCCESS || !limits_let_it_run(job)) return Kind::refused;
    earlier.emplace_back(job, proposal.time_limit);
  }
  return std::nullopt;
}

Outcome Launcher::start_all(std::span<const Proposal> proposals) {
  // A component that preempts may have to wait for its victims, so it is tried first.
  std::vector<std::size_t> order(proposals.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_partition(order,
                                [&](std::size_t i) { return !proposals[i].victims.empty(); });
  Outcome outcome{Kind::started, std::vector<Layout>(order.size()),
                  std::vector<Seconds>(order.size())};
  std::string rank;
  for (const std::size_t i : order) {
    job_record_t& job = record_of(proposals[i]);
    const Attempt start = attempt(job, proposals[i], false);
    if (start.result != SLURM_SUCCESS) {
      const Kind kind = after_failure(job, proposals[i], start);
      if (i == order.front()) return {kind};
      undo_partial_start(job);
      return {Kind::outdated};
    }
    if (rank.empty()) rank = ranks_.note_start(proposals[i].entry);
    announce(job, proposals[i], rank);
    if (holds_resources(job)) outcome.layouts[i] = layout_of(job, live_);
    outcome.ends[i] = std::max<Seconds>(job.end_time, live_.snapshot.now);
  }
  return outcome;
}

/// Has the borrowers in an owner's way requeued. Nothing if there are none.
std::optional<Kind> Launcher::reclaim(std::span<const Proposal> proposals) {
  std::optional<Kind> kind;
  for (const Proposal& proposal : proposals) {
    if (!entry_of(proposal).reclaims || proposal.victims.empty()) continue;
    job_record_t& owner = record_of(proposal);
    // Nobody loses work, over and over, for a job that Slurm would not start anyway.
    const JobSetup setup(owner, proposal, live_);
    if (setup.objection() != SLURM_SUCCESS || !limits_let_it_run(owner)) return Kind::refused;
    kind = Kind::pending;
    owner.details->preempt_start_time = time(nullptr);
    const auto own = static_cast<std::size_t>(entry_of(proposal).owner.service_class);
    const Seconds grace = live_.snapshot.classes[own].settings.reclaim_grace;
    oustings_.push_back({owner.job_id, victim_ids(proposal, live_.snapshot), grace});
  }
  return kind;
}

/// Why the job is not even tried. Whatever has changed brings on another cycle by itself.
std::optional<Kind> Launcher::obstacle(const Proposal& proposal) {
  const Component& entry = entry_of(proposal);
  job_record_t* job = find_job_record(entry.id);
  if (job == nullptr || !wants_to_start(*job) || is_completing(*job)) return Kind::refused;
  if (!reader_.is_unchanged(*job, *live_.builder.source_of(entry).job) ||
      time(nullptr) > proposal.latest_start)
    return Kind::pending;
  if (const auto known =
          over_limit_.empty() ? over_limit_.end() : over_limit_.find(limit_key(proposal));
      known != over_limit_.end()) {
    set_reason(*job, known->second);
    return Kind::refused;
  }
  const auto ready = [&](const Share& share) { return is_ready(share.node, live_.snapshot); };
  if (!std::all_of(proposal.layout.begin(), proposal.layout.end(), ready) ||
      waits_for_victims(*job, proposal, live_.snapshot))
    return Kind::pending;
  return std::nullopt;
}

Launcher::Attempt Launcher::attempt(job_record_t& job, const Proposal& proposal, bool rehearsal) {
  const JobSetup setup(job, proposal, live_);
  if (const int objection = setup.objection(); objection != SLURM_SUCCESS) return {objection};
  // Slurm preempts for a record only once in a while. An array's further tasks have victims of
  // their own.
  const auto stays = [&](std::uint32_t victim) { return !live_.snapshot.running[victim].leaving; };
  if (!rehearsal && job.array_recs != nullptr && std::ranges::any_of(proposal.victims, stays))
    job.details->preempt_start_time = 0;
  PlannedStart start(job, proposal, live_, rehearsal);
  if (!rehearsal && fed_mgr_job_lock(&job) != SLURM_SUCCESS) {
    set_reason(job, WAIT_FED_JOB_LOCK);
    return {ESLURM_FED_JOB_LOCK};
  }
  const time_t preempted_at = job.details->preempt_start_time;
  const int result = select_job_nodes(job, proposal.overtakes && !rehearsal);
  // By this stamp Slurm says that it has preempted the victims that it was given.
  if (result != SLURM_SUCCESS && job.details->preempt_start_time != preempted_at) {
    if (!start.further_victims.empty()) oustings_.push_back({job.job_id, start.further_victims});
    ++turn_.starts;
  }
  if (!rehearsal && result == SLURM_SUCCESS) fed_mgr_job_start(&job, job.start_time);
  if (!rehearsal && result != SLURM_SUCCESS) fed_mgr_job_unlock(&job);
  if (start.failure) std::rethrow_exception(start.failure);
  return {result, start.placed};
}

Launcher::LimitKey Launcher::limit_key(const Proposal& proposal) const {
  const Component& entry = entry_of(proposal);
  const Source& source = live_.builder.source_of(entry);
  return {entry.request,       entry.association, entry.owner.user,
          proposal.time_limit, source.choice.qos, source.job->tres};
}

Kind Launcher::after_failure(job_record_t& job, const Proposal& proposal, Attempt attempt) {
  const int result = attempt.result;
  if (result == ESLURM_ACCOUNTING_POLICY) {
    over_limit_[limit_key(proposal)] = job.state_reason;
    return Kind::refused;
  }
  if (!is_for_want_of_nodes(result)) return Kind::refused;
  if (proposal.layout.empty()) return Kind::pending;
  const bool preempting =
      !proposal.victims.empty() && (attempt.placed != Placed::no || !select_is_ours());
  // Beside the stock select plugin, Slurm's own loop may simply have been quicker.
  const bool overtaken = !select_is_ours() && (Reader::states_differ(*live_.facts) ||
                                               reader_.site_differs(*live_.facts));
  const bool rearranged = std::max(last_resv_update, last_part_update) >= live_.snapshot.now;
  if (!preempting && !overtaken && !rearranged) note_failed_start(job, proposal);
  return Kind::pending;
}

/// The model and Slurm disagree about this job.
void Launcher::note_failed_start(job_record_t& job, const Proposal& proposal) {
  const std::function<NodeSet()> could_use = [&] {
    const Proposal anywhere{.entry = proposal.entry,
                            .component = proposal.component,
                            .time_limit = proposal.time_limit};
    const JobSetup setup(job, anywhere, live_);
    Bitmap nodes;
    select_job_nodes(job, false, &nodes);
    return node_set(nodes.get());
  };
  const JobFacts facts = reader_.read_job(job);
  const std::string next = proposal.has_whole_nodes
                               ? failed_starts_.note_refused_nodes(facts, could_use)
                               : failed_starts_.note_refused_layout(
                                     facts, worth_waiting_for(job, proposal, entry_of(proposal)));
  wants_another_cycle_ = true;
  log_info(job_name(job) + " would not start where it was planned; " + next);
}

}  // namespace dovetail::host
