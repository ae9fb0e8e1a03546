#include "host/records/queue.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_set>

#include "host/records/entries.hpp"
#include "host/records/nodes.hpp"
#include "host/records/preemption.hpp"
#include "host/records/reservations.hpp"
#include "host/release/release.hpp"
#include "host/slurm/records.hpp"

namespace dovetail::host {
namespace {

using Candidates = std::vector<Candidate>;

/// How soon a job whose data is being staged in is looked at again.
constexpr Seconds kStagingWait = 5;

Candidates eligible_now() {
  const OwnedList queue(build_job_queue(false, true));
  Candidates candidates;
  candidates.reserve(static_cast<std::size_t>(list_count(queue.get())));
  for (const job_queue_rec_t* record : each<job_queue_rec_t>(queue.get())) {
    job_record_t* job = record->job_ptr;
    candidates.push_back({job, record->part_ptr,
                          record->resv_ptr != nullptr ? record->resv_ptr : job->resv_ptr,
                          record->priority, record->use_prefer, qos_of(*record)});
  }
  return candidates;
}

void add_in_each_partition(job_record_t* job, slurmctld_resv_t* reservation,
                           Candidates& candidates) {
  std::vector<part_record_t*> partitions;
  for (part_record_t* partition : each<part_record_t>(job->part_ptr_list))
    partitions.push_back(partition);
  if (partitions.empty()) partitions.push_back(job->part_ptr);
  for (std::size_t position = 0; position < partitions.size(); ++position) {
    const Override in_partition(job->part_ptr, partitions[position]);
    if (job_limits_check(&job, true) != WAIT_NO_REASON) continue;
    candidates.push_back({job, partitions[position], reservation, priority_in(*job, position),
                          false, qos_choices(*job) != nullptr ? job->qos_ptr : nullptr});
  }
}

/// Slurm's queue leaves out jobs that wait for a known time.
/// Returns all jobs that wait, and are neither held nor dependent.
std::vector<JobId> add_eligible_later(Candidates& candidates) {
  std::unordered_set<const job_record_t*> listed;
  for (const Candidate& candidate : candidates) {
    if (waits_for_a_known_time(*candidate.job)) listed.insert(candidate.job);
  }
  std::vector<JobId> waiting;
  for (job_record_t* job : each<job_record_t>(job_list)) {
    if (looks_eligible(*job)) waiting.push_back(job->job_id);
    if (!waits_for_a_known_time(*job) || listed.contains(job)) continue;
    for (auto* reservation : each<slurmctld_resv_t>(job->resv_list)) {
      add_in_each_partition(job, reservation, candidates);
    }
    const bool lost_reservation = job->resv_name != nullptr && job->resv_ptr == nullptr;
    if (job->resv_list == nullptr && !lost_reservation) {
      add_in_each_partition(job, job->resv_ptr, candidates);
    }
  }
  return waiting;
}

/// A heterogeneous job is planned only as a whole, with one entry for each waiting component.
void keep_whole_groups(std::vector<Component>& queue) {
  std::set<JobId> components;
  std::erase_if(queue, [&](const Component& entry) {
    return entry.group != 0 &&
           (entry.protection == Protection::now_only || !components.insert(entry.id).second);
  });
  if (components.empty()) return;
  std::erase_if(queue, [&](const Component& entry) {
    if (entry.group == 0) return false;
    const job_record_t* leader = find_job_record(entry.group);
    if (leader == nullptr || leader->het_job_list == nullptr) return true;
    for (const job_record_t* component : each<job_record_t>(leader->het_job_list)) {
      if (is_pending(*component) && !components.contains(component->job_id)) return true;
    }
    return false;
  });
}

class QueueReader {
 public:
  QueueReader(LiveSnapshot& live, ClaimReader& claims, OwnerReader& owners,
              const FailedStarts& failed_starts)
      : live_(live),
        claims_(claims),
        owners_(owners),
        failed_starts_(failed_starts),
        requests_(live) {}

  void add(const Candidate& candidate) {
    job_record_t* job = candidate.job;
    const Snapshot& snapshot = live_.snapshot;
    if (!is_pending(*job) || (candidate.partition->state_up & PARTITION_SCHED) == 0) return;
    if (job->deadline != 0 && job->deadline != NO_VAL &&
        !deadline_ok(job, const_cast<char*>("dovetail")))
      return;
    const Override in_partition(job->part_ptr, candidate.partition);
    const InQos in_qos(*job, candidate.qos);
    // This also works out the job's memory and CPUs for this partition.
    if (job->part_ptr_list != nullptr) job_limits_check(&job, true);
    use_features(*job, candidate.preferred_features);

    const auto failed_start = failed_starts_.find(job->job_id);
    const bool has_failed_start = failed_start != failed_starts_.end();
    Component entry = basic_entry(*job, snapshot.now);
    entry.reservation = position_of(candidate.reservation, snapshot);
    const auto [request, kind] =
        requests_.read(*job, entry.reservation, has_failed_start ? &failed_start->second : nullptr);
    if (!request) return;
    entry.request = *request;
    entry.owner = owners_.of(*job);
    entry.rank = rank_of(candidate);
    entry.claims = claims_.of(*job, &snapshot.requests[*request]);
    const Digest limits_kind =
        combine(combine(kind, job->time_limit), std::hash<std::string_view>{}(view(job->licenses)));
    apply_limits(*job, limits_kind, entry);
    if (job->burst_buffer != nullptr) wait_for_staging(*job, entry);

    const bool magnetic = candidate.reservation != nullptr && job->resv_name == nullptr;
    if (magnetic || candidate.preferred_features) entry.protection = Protection::now_only;
    if (has_failed_start && failed_start->second.stage == FailedStart::Stage::resting) {
      entry.not_before = std::max(entry.not_before, failed_start->second.until);
      if (entry.protection == Protection::booked) entry.protection = Protection::estimated;
    }
    job->last_sched_eval = snapshot.now;
    entry.tag = static_cast<std::uint32_t>(live_.sources.size());
    live_.sources.push_back({candidate.preferred_features, magnetic, 0, limits_kind, job->qos_id});
    live_.snapshot.queue.push_back(std::move(entry));
    records_.push_back(job);
  }

  /// Reading an entry may change the record, and the launcher will see it as it is left.
  void finish() {
    for (std::size_t tag = 0; tag < records_.size(); ++tag) {
      live_.sources[tag].job = job_digest(*records_[tag]);
    }
  }

 private:
  struct Verdict {
    bool can_be_planned = true;
    /// WAIT_NO_REASON unless a limit holds the job back now.
    std::uint32_t reason = WAIT_NO_REASON;
    bool books = true;
    std::uint32_t min_priority_to_book = 0;
  };

  static Verdict judge(job_record_t& job) {
    Verdict verdict;
    const Override keep_reason(job.state_reason, WAIT_NO_REASON);
    const Override keep_text(job.state_desc, nullptr);
    verdict.can_be_planned = limits_can_be_planned(job);
    verdict.reason = job.state_reason;
    XString(job.state_desc).reset();
    verdict.min_priority_to_book = acct_policy_get_prio_thresh(&job, false);
    const AssocLock lock({.qos = READ_LOCK});
    verdict.books = job.qos_ptr == nullptr || (job.qos_ptr->flags & QOS_FLAG_NO_RESERVE) == 0;
    return verdict;
  }

  void apply_limits(job_record_t& job, Digest kind, Component& entry) {
    if (job.assoc_id == 0 && job.qos_id == 0 && accounting_enforce == 0) return;
    const auto [known, added] = verdicts_.try_emplace(kind);
    if (added) known->second = judge(job);
    const Verdict& verdict = known->second;
    if (verdict.reason != WAIT_NO_REASON && !waits_for_a_known_time(job)) {
      set_reason(job, verdict.reason);
    } else if (waits_for_a_limit(job)) {
      set_reason(job, WAIT_NO_REASON);
    }
    entry.min_priority_to_book = verdict.min_priority_to_book;
    if (!verdict.books) entry.protection = Protection::estimated;
    if (!verdict.can_be_planned) {
      entry.protection = Protection::now_only;
      live_.ages = true;
    }
  }

  void wait_for_staging(job_record_t& job, Component& entry) const {
    const int staged = bb_g_job_test_stage_in(&job, true);
    if (staged == 1) return;
    const Seconds soon = live_.snapshot.now + kStagingWait;
    entry.not_before =
        std::max({entry.not_before, soon, staged < 0 ? bb_g_job_get_est_start(&job) : 0});
    if (job.state_reason == WAIT_NO_REASON) {
      set_reason(job, staged < 0 ? WAIT_BURST_BUFFER_RESOURCE : WAIT_BURST_BUFFER_STAGING);
    }
  }

  LiveSnapshot& live_;
  ClaimReader& claims_;
  OwnerReader& owners_;
  const FailedStarts& failed_starts_;
  RequestReader requests_;
  std::unordered_map<Digest, Verdict> verdicts_;
  /// By Component::tag.
  std::vector<const job_record_t*> records_;
};

void forget_outdated(FailedStarts& failed_starts, Seconds now) {
  std::erase_if(failed_starts, [&](const auto& entry) {
    const job_record_t* job = find_job_record(entry.first);
    const FailedStart& failed_start = entry.second;
    const auto is_lost = [](NodeIndex node) { return !has_bit(avail_node_bitmap, node); };
    return job == nullptr || !is_pending(*job) || job_digest(*job) != failed_start.job ||
           std::ranges::any_of(failed_start.nodes, is_lost) ||
           (failed_start.stage == FailedStart::Stage::resting && failed_start.until <= now);
  });
}

/// A node can be out of Slurm's reach for reasons that its state does not show.
void drop_unavailable_nodes(Snapshot& snapshot) {
  for (NodeIndex index = 0; index < snapshot.nodes.size(); ++index) {
    Node& node = snapshot.nodes[index];
    if (node.ready_at <= snapshot.now && !has_bit(avail_node_bitmap, index)) node.usable = false;
  }
}

}  // namespace

LiveSnapshot capture_cluster(FailedStarts& failed_starts) {
  prepare_cycle();
  Candidates candidates = eligible_now();
  std::vector<JobId> waiting = add_eligible_later(candidates);
  LiveSnapshot live = capture_nodes();
  live.waiting_jobs = std::move(waiting);
  forget_outdated(failed_starts, live.snapshot.now);
  if (candidates.empty()) return live;

  ClaimReader claims(live);
  OwnerReader owners(live);
  read_reservations(live, claims);
  read_running(live, claims, owners);
  drop_unavailable_nodes(live.snapshot);
  QueueReader queue(live, claims, owners, failed_starts);
  live.snapshot.queue.reserve(candidates.size());
  for (const Candidate& candidate : candidates) queue.add(candidate);
  queue.finish();
  keep_whole_groups(live.snapshot.queue);
  read_preemption(live);
  return live;
}

}  // namespace dovetail::host
