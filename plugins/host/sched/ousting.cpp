#include "host/sched/ousting.hpp"

#include <algorithm>
#include <span>

#include "host/records/reader.hpp"
#include "host/shared/recalls.hpp"
#include "host/shared/status.hpp"

namespace dovetail::host {
namespace {

void oust(job_record_t& victim, job_record_t& by, std::optional<Seconds> grace) {
  if (!holds_resources(victim) || is_completing(victim)) return;
  if (grace) {
    if (is_requeueable(victim)) recall(victim, by, *grace);
  } else if (is_ended_by_preemption(victim)) {
    slurm_job_preempt(&victim, &by, slurm_job_preempt_mode(&victim), true);
  }
}

int messages_under_way() { return get_agent_count() + retry_list_size(); }

/// Slurm starts a thread for each message. On a small machine they would take the processor from
/// whoever holds the locks next. Nodes that do not answer must not hold the planner up, though.
void let_messages_leave(int others, std::size_t victims, BatchLock& lock) {
  for (; victims > 0 && messages_under_way() > others && !is_stopping(); --victims) lock.yield();
  lock.yield_if_due();
}

}  // namespace

void carry_out(const Ousting& ousting, BatchLock& lock) {
  constexpr std::size_t kInOneHold = 8;
  const int others = messages_under_way();
  const Clock::duration slept = lock.slept();
  for (std::span left(ousting.victims); !left.empty() && !is_stopping();) {
    const std::span batch = left.first(std::min(left.size(), kInOneHold));
    left = left.subspan(batch.size());
    lock.acquire();
    job_record_t* by = find_job_record(ousting.by);
    if (by == nullptr || !wants_to_start(*by)) break;
    for (const JobId id : batch) {
      if (job_record_t* victim = find_job_record(id)) oust(*victim, *by, ousting.grace);
    }
    note_alive(Clock::now());
    let_messages_leave(others, batch.size(), lock);
  }
  // Whoever takes them anew checks what has changed meanwhile.
  if (lock.slept() != slept) lock.release();
}

}  // namespace dovetail::host
