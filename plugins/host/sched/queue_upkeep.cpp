#include "host/sched/queue_upkeep.hpp"

#include <string>
#include <utility>

#include "text/options.hpp"

// Last: Slurm's macros have everyday names.
#include "host/release/release.hpp"
#include "host/slurm/records.hpp"

namespace dovetail::host {
namespace {

/// The stock backfill builds the queue this often.
constexpr std::chrono::seconds kUpkeepInterval{30};
constexpr long kDefaultLoopInterval = 60;

bool own_loop_is_rare() {
  const auto given = text::option_value(view(slurm_conf.sched_params), "sched_interval");
  const long seconds = given ? std::strtol(given->c_str(), nullptr, 10) : kDefaultLoopInterval;
  return seconds < 0 || seconds > kDefaultLoopInterval;
}

/// Each task stages its own data in, or waits for its counterpart in another array.
bool is_split_ahead(const job_record_t& job) {
  if (job.array_recs == nullptr || job.array_task_id != NO_VAL || !is_pending(job)) return false;
  return job.burst_buffer != nullptr ||
         (job.details != nullptr && xstrcasestr(job.details->dependency, "aftercorr") != nullptr);
}

/// Zero if there are none.
std::uint64_t arrays_to_split() {
  std::uint64_t hash = 0;
  for (const job_record_t* job : each<job_record_t>(job_list)) {
    if (!is_split_ahead(*job)) continue;
    const auto waiting = static_cast<std::uint32_t>(num_pending_job_array_tasks(job->array_job_id));
    for (const std::uint32_t value : {job->array_job_id, job->array_recs->task_cnt, waiting})
      hash = combine(hash, value);
  }
  return hash;
}

}  // namespace

void QueueUpkeep::run_if_due(BatchLock& lock) {
  const std::uint64_t arrays = arrays_to_split();
  const bool may_split = std::exchange(arrays_, arrays) != arrays && arrays != 0;
  if (!may_split && !(own_loop_is_rare() && Clock::now() - last_run_ >= kUpkeepInterval)) return;
  last_run_ = Clock::now();
  lock.begin_batch();
  for (job_record_t* job : each<job_record_t>(job_list)) mend_priorities(*job);
  OwnedList queue(build_job_queue(false, true));
  // Freeing it needs no locks.
  lock.release();
  queue.reset();
  lock.acquire();
}

}  // namespace dovetail::host
