#include "host/records/verdicts.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "host/records/attempts.hpp"
#include "host/records/limits.hpp"
#include "host/slurm/span_request.hpp"

namespace dovetail::host {
namespace {

/// How soon a job whose data is being staged in is looked at again.
constexpr Seconds kStagingWait = 5;
/// Or reservations that keep coming and going would keep the queue from being read.
constexpr int kTriesWithPauses = 3;

Seconds time_for_victims() { return slurm_conf.kill_wait + slurm_conf.msg_timeout; }

bool waits_for_other_jobs(const job_record_t& job) {
  return job.state_reason == WAIT_DEPENDENCY && wants_to_start(job) && !is_completing(job) &&
         job.part_ptr != nullptr;
}

/// Slurm does not try it yet, and its reason says why.
bool is_for_later(const job_record_t& job) {
  return waits_for_a_known_time(job) || waits_for_other_jobs(job);
}

bool needs_a_reboot(const JobDetails& details) {
  for (const job_feature_t* feature : each<job_feature_t>(details.feature_list_use)) {
    if (feature->changeable) return true;
  }
  return false;
}

/// As the record points.
Choice choice_of(job_record_t& job, const slurmctld_resv_t* reservation, Reader& reader) {
  const JobDetails& details = *job.details;
  Choice choice{job.part_ptr->name, reader.qos_name(job.qos_id),
                reservation != nullptr ? reservation->name : "", job.priority};
  choice.preferred = details.prefer != nullptr && details.features_use == details.prefer;
  choice.beyond_model = (job.mcs_label != nullptr && slurm_mcs_get_select(&job) == 1) ||
                        needs_a_reboot(details) || topology_is_beyond_model(job) ||
                        options_are_beyond_model(job);
  choice.cpus_per_task = std::max(1, records::set_or_zero(details.cpus_per_task));
  choice.min_cpus = details.min_cpus;
  choice.min_cpus_per_node = details.pn_min_cpus;
  choice.memory = records::memory_of(details.pn_min_memory);
  choice.memory.mb = std::min<std::int64_t>(choice.memory.mb, kUnlimited);
  return choice;
}

void add_choice(job_record_t& job, const Attempt& attempt, Reader& reader, LimitVerdicts& limits,
                Verdict& verdict) {
  if ((job.part_ptr->state_up & PARTITION_SCHED) == 0) return;
  const std::uint32_t objection = reader.access().objection(job);
  if (objection != WAIT_NO_REASON) {
    if (verdict.choices.empty() && !is_for_later(job)) set_reason(job, objection);
    return;
  }
  if (job.state_reason == WAIT_QOS || job.state_reason == WAIT_ACCOUNT)
    set_reason(job, WAIT_NO_REASON);
  use_features(job, attempt.preferred_features);
  if (!limits.can_be_planned(job, !is_for_later(job))) return;
  Choice& choice = verdict.choices.emplace_back(choice_of(job, attempt.reservation, reader));
  choice.priority = attempt.priority;
  choice.magnetic = attempt.reservation != nullptr && job.resv_name == nullptr;
}

void wait_for_staging(job_record_t& job, Seconds now, Verdict& verdict) {
  const int staged = bb_g_job_test_stage_in(&job, true);
  if (staged == 1) return;
  verdict.not_before = std::max(
      {verdict.not_before, now + kStagingWait, staged < 0 ? bb_g_job_get_est_start(&job) : 0});
  if (job.state_reason == WAIT_NO_REASON)
    set_reason(job, staged < 0 ? WAIT_BURST_BUFFER_RESOURCE : WAIT_BURST_BUFFER_STAGING);
}

/// What holds for all of the job's choices.
void complete(job_record_t& job, Seconds now, Verdict& verdict) {
  job.last_sched_eval = now;
  verdict.unfit_nodes = unfit_nodes(job);
  verdict.not_before = unsettled_until(job);
  if (const licenses_t* free = free_alternative(job))
    verdict.licences = {{free->name, free->total}};
  // A job that has just preempted gives its victims the time that Slurm gives them.
  if (has_just_preempted(job, now)) verdict.patience = time_for_victims();
  if (job.burst_buffer != nullptr) wait_for_staging(job, now, verdict);
}

/// The verdicts may name a licence that no job lists first.
void add_chosen_licences(Facts& facts) {
  for (const Verdict& verdict : facts.verdicts) {
    for (const auto& [name, count] : verdict.licences) {
      if (std::ranges::count(facts.licences, name, &LicenceFacts::name) > 0) continue;
      facts.licences.push_back({name, get_total_license_cnt(const_cast<char*>(name.c_str()))});
    }
  }
}

/// Asking may end the job.
Verdict verdict_on(job_record_t& job, Seconds now, Reader& reader, LimitVerdicts& limits,
                   Attempts& attempts) {
  mend_priorities(job);
  // This moves --span into the comment, where a held job should show it too.
  if (job.spank_job_env != nullptr) span_of(job);
  if (last_run_lingers(job)) return {};
  const bool is_ready = is_ready_to_try(job);
  if (job.deadline != 0 && job.deadline != NO_VAL && looks_eligible(job) &&
      !deadline_ok(&job, const_cast<char*>("dovetail"))) {
    return {};
  }
  if (!is_ready && !is_for_later(job)) return {};
  Verdict verdict{.dependent = !is_ready && waits_for_other_jobs(job)};
  attempts.for_each(job, is_ready, [&](const Attempt& attempt) {
    add_choice(job, attempt, reader, limits, verdict);
  });
  if (!verdict.choices.empty() && !verdict.dependent) complete(job, now, verdict);
  return verdict;
}

/// A hash of what the verdicts refer to. Slurm's stamps count whole seconds, and would hide a
/// change.
std::uint64_t arrangement() {
  std::uint64_t hash = combine(static_cast<std::uint64_t>(slurm_conf.last_update),
                               static_cast<std::uint64_t>(node_record_count));
  for (const auto* partition : each<part_record_t>(part_list))
    hash = combine(hash, partition->name);
  for (const auto* reservation : each<slurmctld_resv_t>(resv_list))
    hash = combine(hash, reservation->name);
  return hash;
}

/// Nothing if the cluster was rearranged in a pause.
std::optional<JudgedFacts> try_reading(Reader& reader, BatchLock& lock, bool may_pause) {
  lock.begin_batch();
  const std::uint64_t arranged = arrangement();
  const auto carry_on = [&] {
    if (!may_pause || !lock.has_had_its_time()) return true;
    lock.pause_if_due();
    return arrangement() == arranged;
  };
  JudgedFacts read{.facts = reader.read_site()};
  if (!carry_on()) return std::nullopt;
  const std::vector<JobId> ids = list_jobs();
  Facts& facts = read.facts;
  facts.jobs.reserve(ids.size());
  facts.verdicts.reserve(ids.size());
  JobCollector jobs(reader, facts);
  LimitVerdicts limits;
  Attempts attempts;
  for (const JobId id : ids) {
    if (!carry_on()) return std::nullopt;
    job_record_t* job = find_job_record(id);
    if (job == nullptr || !is_relevant(*job)) continue;
    Verdict verdict =
        is_pending(*job) ? verdict_on(*job, facts.now, reader, limits, attempts) : Verdict();
    if (!is_relevant(*job)) continue;
    if (looks_eligible(*job)) read.waiting.push_back(id);
    jobs.add(*job);
    facts.verdicts.push_back(std::move(verdict));
  }
  jobs.finish();
  // Or a job that has become eligible as it was read would lie in the future.
  facts.now = time(nullptr);
  add_chosen_licences(facts);
  return read;
}

}  // namespace

bool looks_eligible(const job_record_t& job) {
  return wants_to_start(job) && job.details != nullptr && job.state_reason != WAIT_DEPENDENCY &&
         job.state_reason != WAIT_DEP_INVALID;
}

bool has_just_preempted(const job_record_t& job, Seconds now) {
  return now - job.details->preempt_start_time < time_for_victims();
}

bool waits_for_a_known_time(const job_record_t& job) {
  return (job.state_reason == WAIT_TIME || job.state_reason == WAIT_RESERVATION ||
          job.state_reason == WAIT_ARRAY_TASK_LIMIT) &&
         looks_eligible(job) && !is_completing(job) && job.part_ptr != nullptr;
}

JudgedFacts read_with_verdicts(Reader& reader, BatchLock& lock) {
  std::optional<JudgedFacts> read;
  for (int tries = 0; !read; ++tries) read = try_reading(reader, lock, tries < kTriesWithPauses);
  return std::move(*read);
}

Facts read_around(Reader& reader, job_record_t& job) {
  span_of(job);
  Facts facts = reader.read_all_beside(job);
  facts.verdicts.resize(facts.jobs.size());
  facts.verdicts.back() = {.choices = {choice_of(job, job.resv_ptr, reader)},
                           .unfit_nodes = unfit_nodes(job)};
  // The caller has seen to these, and starts the job by itself and with its whole limit.
  JobFacts& own = facts.jobs.back();
  own.group = 0;
  own.copies = 1;
  own.eligible_time = std::min(own.eligible_time, facts.now);
  own.min_time = own.deadline = 0;
  return facts;
}

}  // namespace dovetail::host
