#include "host/sched/publish.hpp"

#include <algorithm>
#include <string>
#include <unordered_map>

#include "plan/availability.hpp"
// Last: Slurm's macros have everyday names.
#include "host/release/release.hpp"
#include "host/slurm/locks.hpp"
#include "host/slurm/log.hpp"
#include "host/slurm/records.hpp"

namespace dovetail::host {
namespace {

/// Any other reason says more than ours would, or is a hold.
bool is_ours_to_set(std::uint32_t reason) {
  return reason == WAIT_NO_REASON || reason == WAIT_RESOURCES || reason == WAIT_PRIORITY ||
         reason == WAIT_LICENSES;
}

void show_outlook(job_record_t& job, const Outlook& outlook) {
  const std::string comment = with_outlook(view(job.system_comment), outlook);
  if (comment == view(job.system_comment)) return;
  XString text = comment.empty() ? nullptr : make_xstring(comment);
  XString(std::exchange(job.system_comment, text.release())).reset();
  last_job_update = time(nullptr);
}

void show(job_record_t& job, const Notice& notice) {
  if (job.start_time != notice.start || view(job.sched_nodes) != notice.nodes) {
    job.start_time = notice.start;
    XString nodes = notice.nodes.empty() ? nullptr : make_xstring(notice.nodes);
    XString(std::exchange(job.sched_nodes, nodes.release())).reset();
    last_job_update = time(nullptr);
  }
  show_outlook(job, notice.outlook);
  if (notice.reason != WAIT_NO_REASON && is_ours_to_set(job.state_reason))
    set_reason(job, notice.reason);
}

void show_jobs(const Notices& notices, BatchLock& lock) {
  std::vector<JobId> jobs;
  for (const job_record_t* job : each<job_record_t>(job_list)) {
    if (is_pending(*job) || job->system_comment != nullptr) jobs.push_back(job->job_id);
  }
  const Notice nothing;
  for (std::size_t position = 0; position < jobs.size(); ++position) {
    if (position % BatchLock::kJobsInStep == 0) lock.pause_if_due();
    job_record_t* job = find_job_record(jobs[position]);
    if (job == nullptr) continue;
    if (!is_pending(*job) || is_completing(*job) || job->details == nullptr) {
      if (job->system_comment != nullptr) show_outlook(*job, {});
      continue;
    }
    const auto notice = notices.find(job->job_id);
    // A job that has changed since the snapshot brings on another cycle, which corrects this.
    show(*job, notice != notices.end() && wants_to_start(*job) ? notice->second : nothing);
  }
}

void show_nodes(const std::vector<Seconds>& booked_from) {
  for (NodeIndex index = 0; std::cmp_less(index, node_record_count); ++index) {
    node_record_t* node = node_record(index);
    if (node == nullptr) continue;
    const bool wanted =
        index < booked_from.size() && booked_from[index] != kNever && !IS_NODE_ALLOCATED(node);
    if (wanted == ((node->node_state & NODE_STATE_PLANNED) != 0)) continue;
    node->node_state ^= NODE_STATE_PLANNED;
    last_node_update = time(nullptr);
  }
}

/// The most that the waiting jobs have booked of each pool at any one time.
std::unordered_map<std::string, std::int64_t> booked_of_pools(const Plan& plan,
                                                              const Snapshot& snapshot) {
  std::vector<std::tuple<std::uint32_t, Seconds, std::int64_t>> changes;
  for (const Booking& booking : plan.bookings) {
    if (booking.started || !booking.guaranteed) continue;
    for (const Claim& claim : snapshot.component_of(booking).claims) {
      const Pool::Kind kind = snapshot.pools[claim.pool].kind;
      if (kind == Pool::Kind::throttle || snapshot.pools[claim.pool].is_of_classes()) continue;
      const std::int64_t amount = amount_of(claim, booking.layout, snapshot.nodes);
      changes.emplace_back(claim.pool, booking.time.start, amount);
      changes.emplace_back(claim.pool, booking.time.end, -amount);
    }
  }
  std::ranges::sort(changes);
  std::vector<std::int64_t> most(snapshot.pools.size());
  std::int64_t booked = 0;
  for (const auto& [pool, time, amount] : changes)
    most[pool] = std::max(most[pool], booked += amount);
  std::unordered_map<std::string, std::int64_t> by_name;
  for (std::size_t pool = 0; pool < most.size(); ++pool) {
    if (most[pool] > 0) by_name[snapshot.pools[pool].name] = most[pool];
  }
  return by_name;
}

/// Once such a job's partition is up, it is as new to the plan as one that has just come.
void forget_those_in_closed_partitions(const Facts& facts, PlanSummary& summary) {
  std::set<std::string_view> closed;
  for (const PartitionFacts& partition : facts.partitions) {
    if (!partition.up) closed.insert(partition.name);
  }
  if (closed.empty()) return;
  const auto is_closed = [&](const std::string& name) { return closed.contains(name); };
  for (const JobFacts& job : facts.jobs) {
    if (!job.partitions.empty() && std::ranges::all_of(job.partitions, is_closed))
      summary.by_job.erase(job.id);
  }
}

PlanSummary summary_of(std::shared_ptr<const WholePlan> whole, const Facts& facts,
                       std::span<const JobId> waiting) {
  const auto& [snapshot, plan] = *whole;
  PlanSummary summary{.booked_from = std::vector(snapshot.nodes.size(), kNever),
                      .booked_of_pools = booked_of_pools(plan, snapshot)};
  summary.by_job.reserve(waiting.size());
  for (const JobId job : waiting) summary.by_job.emplace(job, Standing::passed_over);
  forget_those_in_closed_partitions(facts, summary);
  for (const Booking& booking : plan.bookings) {
    summary.by_job[booking.job] = Standing::planned;
    if (booking.started || !booking.guaranteed) continue;
    for (const Share& share : booking.layout) {
      Seconds& from = summary.booked_from[share.node];
      from = std::min(from, booking.time.start);
    }
  }
  for (const WaitingJob& job : snapshot.waiting) {
    if (job.overdue) summary.overdue.insert(job.id);
  }
  summary.whole = std::move(whole);
  return summary;
}

std::string cause_of(const Booking& booking, const Snapshot& snapshot) {
  switch (booking.wait) {
    case Wait::begin_time:
      return "its begin time";
    case Wait::reservation:
      return "its reservation";
    case Wait::pool:
      return snapshot.pools[booking.pool].name;
    default:
      return "nodes";
  }
}

const char* cause_of(const Omission& omission) {
  switch (omission.cause) {
    case Omission::Cause::nodes_unusable:
      return "too few of its nodes are up";
    case Omission::Cause::no_slot:
      return "no slot meets its deadline, reservation, licences and limits";
    case Omission::Cause::policy:
      return "it is past a limit of SchedulerParameters or of the planner";
    default:
      return "Slurm would not start it";
  }
}

}  // namespace

void publish(std::shared_ptr<const WholePlan> whole, const Facts& facts,
             std::span<const JobId> waiting) {
  publish_summary(summary_of(std::move(whole), facts, waiting));
}

void show_plan(const Notices& notices) {
  BatchLock lock;
  lock.acquire();
  show_jobs(notices, lock);
  show_nodes(published_summary()->booked_from);
}

void withdraw() {
  BatchLock lock;
  lock.acquire();
  show_jobs({}, lock);
  show_nodes({});
}

void count_cycle(const Plan& plan, const Snapshot& snapshot, Clock::duration duration) {
  const auto microseconds = static_cast<std::uint32_t>(
      std::chrono::duration_cast<std::chrono::microseconds>(duration).count());
  const auto queued = static_cast<std::uint32_t>(snapshot.queue.size());
  const auto booked = static_cast<std::uint32_t>(plan.bookings.size());
  const auto untried = static_cast<std::uint32_t>(std::count_if(
      plan.omissions.begin(), plan.omissions.end(),
      [](const Omission& omission) { return omission.cause == Omission::Cause::policy; }));
  const ControllerLock lock({.job = WRITE_LOCK});
  auto& stats = slurmctld_diag_stats;
  count_complete_cycle();
  ++stats.bf_cycle_counter;
  stats.bf_when_last_cycle = plan.now;
  stats.bf_cycle_max = std::max(stats.bf_cycle_max, microseconds);
  stats.bf_cycle_sum += stats.bf_cycle_last = microseconds;
  stats.bf_queue_len_sum += stats.bf_queue_len = queued;
  stats.bf_depth_sum += stats.bf_last_depth = queued;
  stats.bf_depth_try_sum += stats.bf_last_depth_try = queued - std::min(queued, untried);
  stats.bf_table_size_sum += stats.bf_table_size = booked;
}

void log_plan(const Plan& plan, const Snapshot& snapshot) {
  for (const Booking& booking : plan.bookings) {
    std::string line = "JobId=" + std::to_string(booking.job);
    line += booking.started ? " starts now" : booking.guaranteed ? " is booked" : " is expected";
    if (!booking.started) {
      line += " in " + std::to_string(booking.time.start - plan.now) + " s, after waiting for " +
              cause_of(booking, snapshot) + ",";
    }
    log_info(line + " for " + std::to_string(booking.time.length()) + " s on " +
             node_names(booking.layout, snapshot));
  }
  for (const Omission& omission : plan.omissions) {
    log_info("JobId=" + std::to_string(omission.job) + " is not planned: " + cause_of(omission));
  }
}

}  // namespace dovetail::host
