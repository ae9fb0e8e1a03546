#include "host/select/victims.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "host/slurm/records.hpp"

namespace dovetail::host {
namespace {

/// On 1,000 nodes the ledger takes 0.4 ms for each.
constexpr std::size_t kMostVictimsTried = 16;

/// Slurm lists only the leader of a heterogeneous job.
JobId listed_id(const job_record_t& job) {
  return job.het_job_id != 0 ? job.het_job_id : job.job_id;
}

/// Of those that are still there.
std::set<JobId> listed_ids(std::span<const JobId> victims) {
  std::set<JobId> ids;
  for (const JobId id : victims) {
    const job_record_t* job = find_job_record(id);
    if (job != nullptr && holds_resources(*job)) ids.insert(listed_id(*job));
  }
  return ids;
}

std::size_t count_leaving(list_t* victims) {
  std::size_t count = 0;
  for (job_record_t* victim : each<job_record_t>(victims))
    count += is_ended_by_preemption(*victim) ? 1 : 0;
  return count;
}

}  // namespace

OwnedList chosen_victims(list_t* preemptable, std::span<const JobId> victims) {
  const std::set<JobId> ids = listed_ids(victims);
  OwnedList chosen;
  for (job_record_t* job : each<job_record_t>(ids.empty() ? nullptr : preemptable)) {
    if (!ids.contains(job->job_id)) continue;
    if (!chosen) chosen.reset(list_create(nullptr));
    list_append(chosen.get(), job);
  }
  return chosen;
}

bool victims_go_untried(const JobTest& test, std::span<const JobId> victims, bool has_whole_nodes) {
  if (test.job->license_list != nullptr || (test.job->gres_list_req != nullptr && !has_whole_nodes))
    return false;
  const std::size_t leaving = count_leaving(test.preemptable);
  return leaving > kMostVictimsTried && leaving == listed_ids(victims).size();
}

bool preempt_all(const JobTest& test) {
  if (count_leaving(test.preemptable) == 0 || test.preempted == nullptr) return false;
  free_job_resources(&test.job->job_resrcs);
  OwnedList(std::exchange(*test.preempted, list_shallow_copy(test.preemptable))).reset();
  return true;
}

std::vector<JobId> hold_back_victims(const JobTest& test) {
  std::vector<JobId> held_back;
  // In a reservation, a victim's grace time depends on the one that the job is tried in.
  if (test.preempted == nullptr || *test.preempted == nullptr || test.job->resv_ptr != nullptr)
    return held_back;
  const OwnedList all(std::exchange(*test.preempted, list_create(nullptr)));
  bool has_one = false;
  for (job_record_t* victim : each<job_record_t>(all.get())) {
    if (is_ended_by_preemption(*victim) && std::exchange(has_one, true)) {
      held_back.push_back(victim->job_id);
    } else {
      list_append(*test.preempted, victim);
    }
  }
  return held_back;
}

}  // namespace dovetail::host
