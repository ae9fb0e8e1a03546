#include <algorithm>
#include <string>

#include "host/slurm/log.hpp"

#include "host/priority/jobs.hpp"
#include "host/priority/responsive.hpp"
#include "host/priority/shares.hpp"

namespace dovetail::host::prio {
namespace {

// Slurm stores nice and the site factor with an offset, to keep them unsigned.
std::int64_t without_offset(std::uint32_t stored) { return std::int64_t{stored} - NICE_OFFSET; }

std::uint32_t with_offset(std::int64_t value) {
  return static_cast<std::uint32_t>(std::clamp<std::int64_t>(value + NICE_OFFSET, 0, UINT32_MAX));
}

std::uint32_t cpus_of(const job_record_t& job) {
  if (job.total_cpus != 0) return job.total_cpus;
  return job.details->max_cpus != NO_VAL ? job.details->max_cpus : job.details->min_cpus;
}

std::uint32_t time_limit_minutes_of(const job_record_t& job) {
  if (job.time_limit != NO_VAL) return job.time_limit;
  return job.part_ptr != nullptr ? job.part_ptr->max_time : 1;
}

// Puts the job under one partition and QOS.
void choose(const job_record_t& job, const part_record_t* partition, const slurmdb_qos_rec_t* qos,
            priority::JobFacts& facts) {
  facts.partition = {};
  facts.partition_tres = {};
  if (partition != nullptr) {
    facts.partition = {partition->priority_job_factor, partition->norm_priority};
    if (partition->tres_cnt != nullptr) {
      facts.partition_tres = std::span(partition->tres_cnt, slurmctld_tres_cnt);
    }
  }
  // Among several, a QOS without a priority counts as the job's main one, as in Slurm's plugin.
  if (qos == nullptr || qos->priority == 0) qos = job.qos_ptr;
  facts.qos = {};
  if (qos != nullptr && qos->priority != 0) facts.qos = {qos->priority, qos->usage->norm_priority};
}

void store(const priority::Points& points, Factors& factors) {
  factors.priority_age = points.age;
  factors.priority_assoc = points.association;
  factors.priority_fs = points.fairshare;
  factors.priority_js = points.job_size;
  factors.priority_part = points.partition;
  factors.priority_qos = points.qos;
  factors.priority_site = with_offset(points.site);
  factors.nice = with_offset(points.nice);
}

void resize_tres(Factors& factors, std::size_t kinds) {
  if (factors.tres_cnt == kinds) return;
  for (double** array : {&factors.priority_tres, &factors.tres_weights}) {
    xfree(*array);
    if (kinds != 0) *array = static_cast<double*>(xcalloc(kinds, sizeof(double)));
  }
  factors.tres_cnt = static_cast<std::uint32_t>(kinds);
}

// A pass spends most of its time waiting for memory, as a job's data is scattered. This asks for
// that of later jobs, one level of pointers at a time. Unless it is inlined, GCC drops it as a call
// without effect.
[[gnu::always_inline]] inline void fetch_ahead(std::span<job_record_t* const> jobs) {
  constexpr std::size_t kStep = 4;
  if (jobs.size() <= 3 * kStep) return;
  const auto fetch = [](const auto*... addresses) __attribute__((always_inline)) {
    (__builtin_prefetch(addresses), ...);
  };
  const job_record_t& far = *jobs[3 * kStep];
  fetch(&far.assoc_ptr, &far.details, &far.job_state, &far.part_ptr, &far.prio_factors,
        &far.qos_ptr, &far.site_factor, &far.time_limit, &far.total_cpus, &far.tres_req_cnt);
  const job_record_t& middle = *jobs[2 * kStep];
  fetch(middle.prio_factors, middle.tres_req_cnt);
  if (const auto* details = middle.details)
    fetch(&details->accrue_time, &details->max_cpus, &details->min_nodes);
  if (const auto* member = middle.assoc_ptr) fetch(&member->priority, &member->usage);
  const job_record_t& near = *jobs[kStep];
  if (const Factors* factors = near.prio_factors)
    fetch(factors->priority_tres, factors->tres_weights);
  if (near.assoc_ptr != nullptr) fetch(&near.assoc_ptr->usage->fs_factor);
}

void log_points(const job_record_t& job, const priority::Points& points) {
  using std::to_string;
  log_info("JobId=" + to_string(job.job_id) + " priority " + to_string(priority_of(points)) +
           " = age " + to_string(points.age) + " + association " + to_string(points.association) +
           " + fair share " + to_string(points.fairshare) + " + size " +
           to_string(points.job_size) + " + partition " + to_string(points.partition) + " + QOS " +
           to_string(points.qos) + " + TRES " + to_string(points.tres) + " + site " +
           to_string(points.site) + " - nice " + to_string(points.nice));
}

}  // namespace

// What the job holds, or else what it asks for.
std::span<const std::uint64_t> Scorer::tres_of(const job_record_t& job) {
  if (conf_.settings.weights.tres.empty()) return {};
  const std::size_t kinds = slurmctld_tres_cnt;
  const std::span<const std::uint64_t> asked(job.tres_req_cnt,
                                             job.tres_req_cnt != nullptr ? kinds : 0);
  if (job.tres_alloc_cnt == nullptr) return asked;
  tres_.assign(job.tres_alloc_cnt, job.tres_alloc_cnt + kinds);
  for (std::size_t kind = 0; kind < kinds; ++kind) {
    if (tres_[kind] == NO_CONSUME_VAL64) tres_[kind] = asked.empty() ? 0 : asked[kind];
  }
  return tres_;
}

priority::JobFacts Scorer::facts_of(const job_record_t& job) {
  // slurmctld sets accrue_time by ACCRUE_ALWAYS and the limits on how many jobs may accrue.
  const time_t accruing_since = job.details->accrue_time;
  priority::JobFacts facts{
      .age = accruing_since != 0 ? now_ - accruing_since : 0,
      .nodes = job.details->min_nodes,
      .cpus = cpus_of(job),
      .time_limit_minutes = time_limit_minutes_of(job),
      .tres = tres_of(job),
      .site = without_offset(job.site_factor),
      .nice = without_offset(job.details->nice),
  };
  if (conf_.responsive_weight != 0) facts.site += responsive_points_of(job, facts, conf_);
  if (job.assoc_ptr != nullptr) {
    facts.fairshare = fairshare_of(*job.assoc_ptr, conf_.settings);
    facts.association = {job.assoc_ptr->priority, job.assoc_ptr->usage->priority_norm};
  }
  choose(job, job.part_ptr, job.qos_ptr, facts);
  return facts;
}

priority::Points Scorer::points_of(const priority::JobFacts& facts) const {
  return priority::points_of(facts, conf_.cluster, conf_.settings);
}

void Scorer::store_tres(const priority::JobFacts& facts, Factors& factors) const {
  const std::span<const double> weights = conf_.settings.weights.tres;
  resize_tres(factors, weights.size());
  for (std::size_t kind = 0; kind < weights.size(); ++kind) {
    factors.tres_weights[kind] = weights[kind];
    factors.priority_tres[kind] = tres_points(facts, kind, conf_.settings);
  }
}

void Scorer::update(std::uint32_t& stored, std::uint32_t fresh) {
  if (fresh == stored || (conf_.increase_only && fresh < stored)) return;
  stored = fresh;
  changed_ = true;
}

std::uint32_t Scorer::score(job_record_t& job) {
  if (job.details == nullptr || (job.direct_set_prio != 0 && job.priority != 0)) {
    if (job.prio_factors != nullptr) {
      store({}, *job.prio_factors);
      resize_tres(*job.prio_factors, 0);
    }
    return job.priority;
  }
  priority::JobFacts facts = facts_of(job);
  const priority::Points points = points_of(facts);
  if (conf_.log_each_job) log_points(job, points);
  if (job.prio_factors == nullptr)
    job.prio_factors = static_cast<Factors*>(xmalloc(sizeof(Factors)));
  store(points, *job.prio_factors);
  store_tres(facts, *job.prio_factors);

  std::span<std::uint32_t> slots = priority_slots(job);
  if (!slots.empty()) {
    for_each_choice(job, [&](const part_record_t* partition, const slurmdb_qos_rec_t* qos) {
      choose(job, partition, qos, facts);
      update(slots.front(), priority_of(points_of(facts)));
      slots = slots.subspan(1);
    });
  }
  return priority_of(points);
}

bool Scorer::score_all(std::span<job_record_t* const> jobs) {
  bool any_due = false;
  for (; !jobs.empty(); jobs = jobs.subspan(1)) {
    fetch_ahead(jobs);
    job_record_t* job = jobs.front();
    const bool held = job->priority == 0;
    if (held || IS_JOB_POWER_UP_NODE(job) || !(IS_JOB_PENDING(job) || conf_.calculate_running)) {
      continue;
    }
    update(job->priority, score(*job));
    any_due = true;
  }
  if (changed_ || (any_due && !conf_.increase_only)) last_job_update = time(nullptr);
  return changed_;
}

void Scorer::explain(const job_record_t& job, const part_record_t* partition,
                     const slurmdb_qos_rec_t* qos, Factors& factors) {
  store({}, factors);
  const Factors* stored = job.prio_factors;
  if (stored == nullptr || job.direct_set_prio != 0) return;
  store({.age = stored->priority_age,
         .association = stored->priority_assoc,
         .fairshare = stored->priority_fs,
         .job_size = stored->priority_js,
         .partition = stored->priority_part,
         .qos = stored->priority_qos,
         .site = without_offset(stored->priority_site),
         .nice = without_offset(stored->nice)},
        factors);
  resize_tres(factors, stored->tres_cnt);
  std::copy_n(stored->priority_tres, stored->tres_cnt, factors.priority_tres);
  std::copy_n(stored->tres_weights, stored->tres_cnt, factors.tres_weights);
  if (job.part_ptr_list == nullptr && qos_choices(job) == nullptr) return;

  priority::JobFacts facts{.tres = tres_of(job)};
  choose(job, partition, qos, facts);
  const priority::Points points = points_of(facts);
  if (qos_choices(job) != nullptr) factors.priority_qos = points.qos;
  if (job.part_ptr_list != nullptr) {
    factors.priority_part = points.partition;
    store_tres(facts, factors);
  }
}

}  // namespace dovetail::host::prio
