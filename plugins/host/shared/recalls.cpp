#include <algorithm>
#include <csignal>
#include <cstdint>
#include <ctime>
#include <map>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "host/shared/recalls.hpp"

#include "host/release/release.hpp"
#include "host/slurm/log.hpp"
#include "host/slurm/records.hpp"

namespace dovetail::host {
namespace {

struct Grace {
  /// Tells this run of the job from a later one.
  Seconds run_start = 0;
  Seconds end = 0;
  std::string owner;
};

/// A restart forgets them, and a borrower that is still in the way is warned again.
struct Graces {
  std::mutex mutex;  // comes after Slurm's locks
  std::map<JobId, Grace> by_job;
};

// Never destroyed: jobs still end while slurmctld exits.
Graces& graces() {
  static auto* const instance = new Graces;
  return *instance;
}

void requeue_borrower(job_record_t& borrower, const std::string& owner) {
  // Its user may have switched that off since it borrowed the nodes.
  const Override allowed(borrower.details->requeue, 1);
  const std::string line = job_name(borrower) + " gives borrowed capacity back to " + owner;
  log_info(line + (requeue(borrower, true) ? ", and is requeued" : ", but cannot be requeued"));
}

void warn_borrower(job_record_t& borrower) {
  if (borrower.warn_signal != 0) {
    borrower.warn_flags &= ~WARN_SENT;
    send_job_warn_signal(&borrower, true);
    return;
  }
  for (const int signal : {SIGCONT, SIGTERM})
    job_signal(&borrower, static_cast<std::uint16_t>(signal), 0, 0, false);
}

}  // namespace

void recall(job_record_t& borrower, const job_record_t& owner, Seconds grace) {
  {
    const std::scoped_lock lock(graces().mutex);
    if (graces().by_job.contains(borrower.job_id)) return;
    // A suspended job cannot save anything.
    if (is_suspended(borrower)) grace = 0;
    if (grace > 0)
      graces().by_job[borrower.job_id] = {borrower.start_time, time(nullptr) + grace,
                                          job_name(owner)};
  }
  if (grace == 0) {
    requeue_borrower(borrower, job_name(owner));
    return;
  }
  log_info(job_name(borrower) + " has " + std::to_string(grace) +
           " s to give borrowed capacity back to " + job_name(owner));
  warn_borrower(borrower);
}

void requeue_after_grace() {
  std::vector<std::pair<JobId, Grace>> due;
  {
    const std::scoped_lock lock(graces().mutex);
    const Seconds now = time(nullptr);
    std::erase_if(graces().by_job, [&](const auto& each) {
      if (each.second.end <= now) due.emplace_back(each);
      return each.second.end <= now;
    });
  }
  for (const auto& [id, grace] : due) {
    job_record_t* job = find_job_record(id);
    if (job != nullptr && holds_resources(*job) && job->start_time == grace.run_start)
      requeue_borrower(*job, grace.owner);
  }
}

void note_end_of_run(job_record_t& job) noexcept {
  const std::uint32_t state = job.job_state & JOB_STATE_BASE;
  if (state == JOB_RUNNING || state == JOB_SUSPENDED) return;
  const std::scoped_lock lock(graces().mutex);
  const bool was_warned = graces().by_job.erase(job.job_id) > 0;
  // Slurm acts on the flag once the epilog is over, as it does for RequeueExit.
  if (was_warned && (state == JOB_COMPLETE || state == JOB_FAILED)) job.job_state |= JOB_REQUEUE;
}

Seconds show_graces(Snapshot& snapshot) {
  const std::scoped_lock lock(graces().mutex);
  const std::map<JobId, Grace>& by_job = graces().by_job;
  Seconds first_end = kNever;
  for (const auto& [id, grace] : by_job) first_end = std::min(first_end, grace.end);
  for (RunningJob& job : snapshot.running) {
    const auto grace = by_job.find(job.id);
    if (grace == by_job.end()) continue;
    job.leaving = true;
    job.end = std::min(job.end, std::max(grace->second.end, snapshot.now + 1));
  }
  return first_end;
}

}  // namespace dovetail::host
