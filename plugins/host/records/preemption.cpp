#include "host/records/preemption.hpp"

#include <algorithm>
#include <map>
#include <tuple>
#include <unordered_map>

#include "host/release/release.hpp"
#include "host/slurm/records.hpp"
#include "model/interner.hpp"
#include "model/job_records.hpp"

namespace dovetail::host {
namespace {

/// Each question walks all jobs under the locks. Past this many, jobs further back get their
/// victims once they have moved up.
constexpr std::size_t kMaxQuestions = 64;

/// For each QOS with waiting jobs, the longest chain of such QOS above it.
std::map<std::uint32_t, std::uint32_t> preemptors_above(const LiveSnapshot& live) {
  const AssocLock lock({.qos = READ_LOCK});
  std::map<std::uint32_t, const slurmdb_qos_rec_t*> waiting;
  for (const Component& entry : live.snapshot.queue) {
    job_record_t& job = *find_job_record(entry.id);
    const InQos in_qos(job, chosen_qos(job, live.sources[entry.tag].qos));
    if (job.qos_ptr != nullptr) waiting[job.qos_ptr->id] = job.qos_ptr;
  }
  std::map<std::uint32_t, std::set<std::uint32_t>> preempts;
  for (const auto& [id, qos] : waiting) {
    std::set<std::uint32_t>& victims = preempts[id];
    for (const auto& other : waiting) {
      if (has_bit(qos->preempt_bitstr, other.first)) victims.insert(other.first);
    }
  }
  return preemption_depths(preempts);
}

bool preempts_within_qos(const job_record_t& job) {
  if (!preempts_by_qos()) return false;
  const AssocLock lock({.qos = READ_LOCK});
  const unsigned own = job.qos_ptr != nullptr ? job.qos_ptr->preempt_mode : 0;
  return ((own | slurm_conf.preempt_mode) & PREEMPT_MODE_WITHIN) != 0;
}

std::vector<std::uint32_t> ask_slurm(job_record_t& job, const Component& entry,
                                     Snapshot& snapshot) {
  Partition& partition = snapshot.partitions[snapshot.requests[entry.request].partition];
  slurmctld_resv_t* reservation = nullptr;
  if (entry.reservation != kNoReservation) {
    reservation = find_resv_name(
        snapshot.reservations[static_cast<std::size_t>(entry.reservation)].name.data());
  }
  const Override in_partition(job.part_ptr, find_part_record(partition.name.data()));
  const Override in_reservation(job.resv_ptr, reservation);
  const OwnedList preemptable(slurm_find_preemptable_jobs(&job));
  return victim_positions(preemptable.get(), snapshot);
}

}  // namespace

std::vector<std::uint32_t> victim_positions(list_t* preemptable, const Snapshot& snapshot) {
  std::vector<std::uint32_t> victims;
  if (preemptable == nullptr) return victims;
  std::unordered_map<JobId, std::uint32_t> positions;
  for (std::uint32_t position = 0; position < snapshot.running.size(); ++position) {
    positions[snapshot.running[position].id] = position;
  }
  const auto add = [&](const job_record_t& job) {
    if (const auto found = positions.find(job.job_id); found != positions.end())
      victims.push_back(found->second);
  };
  for (job_record_t* job : each<job_record_t>(preemptable)) {
    if (slurm_job_preempt_mode(job) == PREEMPT_MODE_OFF) continue;
    if (job->het_job_list == nullptr) add(*job);
    for (const job_record_t* component : each<job_record_t>(job->het_job_list)) add(*component);
  }
  return victims;
}

void read_preemption(LiveSnapshot& live) {
  Snapshot& snapshot = live.snapshot;
  const bool enabled = slurm_preemption_enabled();
  const auto lends = [](const Reservation& reservation) { return reservation.max_start_delay > 0; };
  if (!enabled && std::none_of(snapshot.reservations.begin(), snapshot.reservations.end(), lends))
    return;
  // PreemptExemptTime runs out unannounced.
  live.ages = true;
  if (enabled && preempts_by_qos()) {
    auto above = preemptors_above(live);
    for (Component& entry : snapshot.queue)
      entry.rank.preempted_by = above[live.sources[entry.tag].qos];
  }

  sort_queue(snapshot.queue);
  Interner<std::vector<std::uint32_t>> victim_sets(snapshot.victim_sets);
  std::map<std::tuple<std::uint32_t, std::uint32_t, std::int32_t, std::uint32_t>, std::int32_t>
      answers;
  for (Component& entry : snapshot.queue) {
    job_record_t& job = *find_job_record(entry.id);
    const InQos in_qos(job, chosen_qos(job, live.sources[entry.tag].qos));
    const std::tuple question(snapshot.requests[entry.request].partition, job.qos_id,
                              entry.reservation, preempts_within_qos(job) ? job.priority : 0);
    if (!answers.contains(question)) {
      if (answers.size() >= kMaxQuestions) continue;
      const std::vector<std::uint32_t> victims = ask_slurm(job, entry, snapshot);
      answers[question] = victims.empty() ? -1 : static_cast<std::int32_t>(victim_sets(victims));
    }
    entry.victim_set = answers[question];
  }
}

}  // namespace dovetail::host
