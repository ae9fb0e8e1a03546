#include <algorithm>
#include <array>
#include <span>
#include <unordered_map>
#include <utility>
#include <variant>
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

void reset_usage() {
  for (auto* association : each<slurmdb_assoc_rec_t>(assoc_mgr_assoc_list)) {
    scale_association(*association, 0);
  }
  for (auto* qos : each<slurmdb_qos_rec_t>(assoc_mgr_qos_list)) scale(*qos->usage, 0);
}

// Slurm caches this, and would bill a requeued job at the size of its first run.
double billed(job_record_t& job) {
  return calc_job_billable_tres(&job, job.restart_cnt != 0 ? 0 : job.resize_time + 1, true);
}

// A tariff with its ids looked up. Any of the pointers may be null.
struct Payers {
  slurmdb_assoc_rec_t* association = nullptr;
  std::array<slurmdb_qos_rec_t*, 2> qos{};
  double billed = 0;
  double usage_factor = 1;
};

// for_resources(visit) calls visit(kind, count) for each resource.
template <typename ForResources>
void charge(const Payers& payers, ForResources for_resources, Seconds ran, const Conf& conf) {
  const auto add = [&](auto& usage, double seconds) {
    usage.grp_used_wall += seconds;
    usage.usage_raw += seconds * payers.billed;
    if (!conf.limits_enforced) return;
    for_resources([&](int kind, std::uint64_t count) {
      usage.usage_tres_raw[kind] += static_cast<long double>(seconds) * count;
    });
  };
  const double whole = static_cast<double>(ran) * payers.usage_factor;
  const double decayed =
      priority::decayed_seconds(ran, conf.settings.half_life) * payers.usage_factor;
  for (slurmdb_qos_rec_t* qos : payers.qos) {
    if (qos != nullptr) add(*qos->usage, decays(*qos) ? decayed : whole);
  }
  for (auto* above = payers.association; above != nullptr; above = above->usage->parent_assoc_ptr) {
    add(*above->usage, decayed);
  }
}

void charge(job_record_t& job, Seconds ran, const Conf& conf) {
  charge(
      {job.assoc_ptr, qos_of(job), billed(job), usage_factor(job)},
      [&](auto visit) { for_allocated(job, visit); }, ran, conf);
}

priority::Tariff tariff_of(job_record_t& job) {
  const auto [own, partitions] = qos_of(job);
  priority::Tariff tariff{.association = job.assoc_ptr->id,
                          .qos = own != nullptr ? own->id : 0,
                          .partition_qos = partitions != nullptr ? partitions->id : 0,
                          .billed = billed(job),
                          .usage_factor = usage_factor(job)};
  for_allocated(job, [&](int kind, std::uint64_t count) {
    tariff.resources.emplace_back(assoc_mgr_tres_array[kind]->id, count);
  });
  return tariff;
}

template <typename Record>
std::unordered_map<std::uint32_t, Record*> by_id(list_t* list) {
  std::unordered_map<std::uint32_t, Record*> records;
  for (auto* record : each<Record>(list)) records[record->id] = record;
  return records;
}

// For runs that Slurm has forgotten. Whoever has been deleted since pays nothing.
void charge_by_tariff(std::span<const priority::Charge> charges, const Conf& conf) {
  if (charges.empty()) return;
  auto associations = by_id<slurmdb_assoc_rec_t>(assoc_mgr_assoc_list);
  auto qos = by_id<slurmdb_qos_rec_t>(assoc_mgr_qos_list);
  for (const priority::Charge& owed : charges) {
    const priority::Tariff& tariff = owed.tariff;
    const auto for_resources = [&](auto visit) {
      for (const auto& [id, count] : tariff.resources) {
        for (int kind = 0; kind < slurmctld_tres_cnt; ++kind) {
          if (assoc_mgr_tres_array[kind]->id == id) visit(kind, count);
        }
      }
    };
    charge({associations[tariff.association],
            {qos[tariff.qos], qos[tariff.partition_qos]},
            tariff.billed,
            tariff.usage_factor},
           for_resources, owed.seconds, conf);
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

priority::Settlement settlement_of(job_record_t& job, const priority::MeteredJob& run,
                                   Seconds now) {
  return {.job = run.id,
          .run = run.run,
          .until = run.end != 0 ? std::min(run.end, now) : now,
          .ended = run.end != 0,
          .tariff = tariff_of(job)};
}

}  // namespace

Charger::Charger(const Conf& conf, Seconds now)
    : journal_(slurm_conf.state_save_location),
      meter_(std::get<priority::Checkpoint>(journal_.recovered().front()),
             journal_.usage_saved_at(), now) {
  charge_by_tariff(meter_.replay(journal_.recovered(), journal_.latest_save()), conf);
}

void Charger::charge_all(std::span<job_record_t* const> all_jobs, const Conf& conf, Seconds now) {
  std::vector<job_record_t*> jobs;
  std::vector<priority::MeteredJob> runs;
  for (job_record_t* job : all_jobs) {
    if (!has_run(*job) || job->assoc_ptr == nullptr) continue;
    jobs.push_back(job);
    runs.push_back(metered(*job, conf, now));
  }
  const Seconds last_pass = meter_.checkpoint().last_pass;
  const std::vector<priority::Reading> readings = meter_.read_all(runs, now);

  // Nothing in this block throws, so a pass is charged in full or not at all.
  open_books(last_pass != 0 ? priority::decay_over(now - last_pass, conf.settings.half_life) : 1);
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    job_record_t& job = *jobs[i];
    if (readings[i].to_charge != 0) charge(job, readings[i].to_charge, conf);
    if (!conf.limits_enforced || !holds_resources(job)) continue;
    for_time_still_to_run(job, readings[i].counted_off,
                          [](std::uint64_t& counter, std::uint64_t part) { counter += part; });
  }

  journal_.add(meter_.checkpoint());
}

void Charger::settle(job_record_t& job, const Conf& conf, Seconds now) {
  if (job.end_time_exp == kEndReported || job.assoc_ptr == nullptr) return;
  const priority::MeteredJob run = metered(job, conf, now);
  priority::Settlement part = settlement_of(job, run, now);
  const priority::Reading reading = meter_.settle(run, now);
  job.end_time_exp = kEndReported;
  charge(job, reading.to_charge, conf);
  if (conf.limits_enforced) {
    for_time_still_to_run(job, reading.counted_off, [](std::uint64_t& counter, std::uint64_t part) {
      counter -= std::min(counter, part);
    });
  }
  // Even if a pass has just charged all of it: a crash may undo that pass.
  if (seconds_run(part.run, part.until) > 0) journal_.add(std::move(part));
}

priority::Charge Charger::settle_part(const priority::Settlement& part) {
  journal_.add(part);
  return {part.tariff, meter_.settle(part)};
}

void Charger::look_for_ends(std::span<job_record_t* const> all_jobs, const Conf& conf,
                            Seconds now) {
  std::unordered_map<std::uint32_t, Seen> running;
  std::vector<priority::Charge> charges;
  for (job_record_t* job : all_jobs) {
    if (const auto found = seen_.find(job->job_id); found != seen_.end()) {
      auto& [part, restarts, resized_at] = found->second;
      // A requeued job counts as submitted when it left its nodes.
      const bool leaving = has_run(*job) && job->start_time == part.run.start;
      if (job->restart_cnt != restarts && job->details != nullptr) {
        part.until = leaving ? job->end_time : std::min(job->details->submit_time, now);
        part.ended = true;
        charges.push_back(settle_part(part));
        if (leaving) job->end_time_exp = kEndReported;
      } else if (job->resize_time != resized_at) {
        part.until = job->resize_time;
        charges.push_back(settle_part(part));
      }
    }
    if (!has_run(*job) || job->assoc_ptr == nullptr) continue;
    if (holds_resources(*job)) {
      running[job->job_id] = {settlement_of(*job, metered(*job, conf, now), now), job->restart_cnt,
                              job->resize_time};
    } else {
      settle(*job, conf, now);
    }
  }
  seen_ = std::move(running);
  charge_by_tariff(charges, conf);
}

bool Charger::reset_if_due(bool asked, const Conf& conf, Seconds now) {
  const Seconds stored = meter_.checkpoint().last_reset;
  const Seconds last_reset = stored != 0 ? std::min(stored, now) : now;
  const bool due = asked || last_reset < start_of_period(now, conf.settings.reset_period);
  meter_.note_reset(due ? now : last_reset);
  if (due) reset_usage();
  return due;
}

}  // namespace dovetail::host::prio
