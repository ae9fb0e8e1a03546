#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "priority/usage.hpp"

#include "host/priority/charging.hpp"
#include "host/release/priority.hpp"

namespace dovetail::host::prio {
namespace {

using priority::Seconds;

// Slurm ends a job for the limits only once, and knows by this value of end_time_exp.
constexpr time_t kEndReported = NO_VAL;

// Calls visit(kind, count) for each resource that the job holds and that is counted over time.
template <typename Visit>
void for_allocated(const job_record_t& job, Visit visit) {
  if (job.tres_alloc_cnt == nullptr) return;
  for (int kind = 0; kind < slurmctld_tres_cnt; ++kind) {
    const std::uint64_t count = job.tres_alloc_cnt[kind];
    if (count != 0 && count != NO_CONSUME_VAL64 && kind != TRES_ARRAY_ENERGY) visit(kind, count);
  }
}

// The job's QOS and its partition's. Either may be null.
std::array<slurmdb_qos_rec_t*, 2> qos_of(const job_record_t& job) {
  slurmdb_qos_rec_t* partitions = job.part_ptr != nullptr ? job.part_ptr->qos_ptr : nullptr;
  return {job.qos_ptr, partitions != job.qos_ptr ? partitions : nullptr};
}

double usage_factor(const job_record_t& job) {
  return job.qos_ptr != nullptr && job.qos_ptr->usage_factor >= 0 ? job.qos_ptr->usage_factor : 1;
}

bool holds_resources(const job_record_t& job) {
  return IS_JOB_RUNNING((&job)) || IS_JOB_SUSPENDED((&job));
}

priority::MeteredJob metered(const job_record_t& job, const Conf& conf, Seconds now) {
  // A job's time starts over once its nodes have booted.
  const bool started = job.start_time != 0 && !IS_JOB_POWER_UP_NODE((&job));
  return {
      .id = job.job_id,
      .run = {.start = started ? job.start_time : now,
              .last_switch = job.suspend_time,
              .ran_before_suspension = job.pre_sus_time,
              .suspended = IS_JOB_SUSPENDED((&job))},
      .end = holds_resources(job) ? 0 : std::max(job.end_time, job.start_time),
      .end_reported = job.end_time_exp == kEndReported && !holds_resources(job),
      .resize_reported_at = conf.limits_enforced ? job.resize_time : 0,
  };
}

template <typename Usage>
void scale(Usage& usage, double fraction) {
  const auto shrink = [&](auto& value) { value = fraction != 0 ? value * fraction : 0; };
  shrink(usage.usage_raw);
  shrink(usage.grp_used_wall);
  for (long double& used : std::span(usage.usage_tres_raw, usage.tres_cnt)) shrink(used);
}

// An account's leaf usage is what its deleted members have left behind.
void scale_association(slurmdb_assoc_rec_t& association, double fraction) {
  scale(*association.usage, fraction);
  if (association.leaf_usage != nullptr && association.leaf_usage != association.usage) {
    scale(*association.leaf_usage, fraction);
  }
}

bool decays(const slurmdb_qos_rec_t& qos) { return (qos.flags & QOS_FLAG_NO_DECAY) == 0; }

// Decays the usage, and clears the counters of time still to run.
void open_books(double fraction) {
  const auto clear = [](std::uint64_t* counters) {
    // Slurm does not lengthen all of them when it learns of a new TRES.
    if (counters != nullptr) std::fill_n(counters, xsize(counters) / sizeof *counters, 0);
  };
  for (auto* association : each<slurmdb_assoc_rec_t>(assoc_mgr_assoc_list)) {
    if (fraction != 1) scale_association(*association, fraction);
    clear(association->usage->grp_used_tres_run_secs);
  }
  for (auto* qos : each<slurmdb_qos_rec_t>(assoc_mgr_qos_list)) {
    if (decays(*qos)) scale(*qos->usage, fraction);
    clear(qos->usage->grp_used_tres_run_secs);
    for_all_member_counters(*qos->usage, clear);
  }
}

void charge(job_record_t& job, Seconds ran, const Conf& conf, Seconds now) {
  if (ran == 0) return;
  const double billed = calc_job_billable_tres(&job, now - ran, true);
  const auto add = [&](auto& usage, double seconds) {
    usage.grp_used_wall += seconds;
    usage.usage_raw += seconds * billed;
    if (!conf.limits_enforced) return;
    for_allocated(job, [&](int kind, std::uint64_t count) {
      usage.usage_tres_raw[kind] += static_cast<long double>(seconds) * count;
    });
  };
  const double whole = static_cast<double>(ran) * usage_factor(job);
  const double decayed =
      priority::decayed_seconds(ran, conf.settings.half_life) * usage_factor(job);
  for (slurmdb_qos_rec_t* qos : qos_of(job)) {
    if (qos != nullptr) add(*qos->usage, decays(*qos) ? decayed : whole);
  }
  for (auto* above = job.assoc_ptr; above != nullptr; above = above->usage->parent_assoc_ptr) {
    add(*above->usage, decayed);
  }
}

// Calls change(counter, amount) for each counter behind a limit such as GrpTRESRunMins, with the
// job's part of it. The rounding is that with which Slurm counts a job in when it starts.
template <typename Change>
void for_time_still_to_run(const job_record_t& job, Seconds counted_off, Change change) {
  const auto weighed = [&](Seconds seconds) {
    return static_cast<std::uint64_t>(static_cast<double>(seconds) * usage_factor(job));
  };
  const Seconds limit = Seconds{job.time_limit} * 60;
  const std::uint64_t left = weighed(limit) - weighed(std::min(counted_off, limit));
  const auto visit = [&](std::uint64_t* counters) {
    for_allocated(job,
                  [&](int kind, std::uint64_t count) { change(counters[kind], count * left); });
  };
  for (slurmdb_qos_rec_t* qos : qos_of(job)) {
    if (qos == nullptr) continue;
    visit(limit_books(*qos).grp_used_tres_run_secs);
    for_member_counters(limit_books(*qos), job, visit);
  }
  for (auto* above = job.assoc_ptr; above != nullptr; above = above->usage->parent_assoc_ptr) {
    visit(limit_books(*above).grp_used_tres_run_secs);
  }
}

// A waiting job's start_time is a forecast, unless it is still leaving the nodes after a requeue.
bool has_run(const job_record_t& job) {
  return (!IS_JOB_PENDING((&job)) || IS_JOB_COMPLETING((&job))) && !IS_JOB_REVOKED((&job)) &&
         job.start_time != 0;
}

}  // namespace

void charge_all(std::span<job_record_t* const> all_jobs, priority::Meter& meter, const Conf& conf,
                Seconds now) {
  std::vector<job_record_t*> jobs;
  std::vector<priority::MeteredJob> runs;
  for (job_record_t* job : all_jobs) {
    if (!has_run(*job) || job->assoc_ptr == nullptr) continue;
    jobs.push_back(job);
    runs.push_back(metered(*job, conf, now));
  }
  const Seconds last_pass = meter.checkpoint().last_pass;
  const std::vector<priority::Reading> readings = meter.read_all(runs, now);

  // Nothing below throws, so a pass is charged in full or not at all.
  open_books(last_pass != 0 ? priority::decay_over(now - last_pass, conf.settings.half_life) : 1);
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    charge(*jobs[i], readings[i].to_charge, conf, now);
    if (!conf.limits_enforced || !holds_resources(*jobs[i])) continue;
    for_time_still_to_run(*jobs[i], readings[i].counted_off,
                          [](std::uint64_t& counter, std::uint64_t part) { counter += part; });
  }
}

void settle(job_record_t& job, priority::Meter& meter, const Conf& conf, Seconds now) {
  if (job.end_time_exp == kEndReported || job.assoc_ptr == nullptr) return;
  const priority::MeteredJob run = metered(job, conf, now);
  job.end_time_exp = kEndReported;
  const priority::Reading reading = meter.settle(run, now);
  charge(job, reading.to_charge, conf, now);
  for_time_still_to_run(job, reading.counted_off, [](std::uint64_t& counter, std::uint64_t part) {
    counter -= std::min(counter, part);
  });
}

void reset_usage() {
  for (auto* association : each<slurmdb_assoc_rec_t>(assoc_mgr_assoc_list)) {
    scale_association(*association, 0);
  }
  for (auto* qos : each<slurmdb_qos_rec_t>(assoc_mgr_qos_list)) scale(*qos->usage, 0);
}

}  // namespace dovetail::host::prio
