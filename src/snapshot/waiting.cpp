// Waiting jobs, each with its alternatives.
#include <algorithm>
#include <limits>
#include <numeric>
#include <optional>
#include <utility>

#include "snapshot/builder.hpp"
#include "snapshot/choices.hpp"
#include "snapshot/dependencies.hpp"
#include "snapshot/heterogeneous.hpp"
#include "text/options.hpp"

namespace dovetail {
namespace {

/// How long a job waits for nodes before it preempts: enough for a node that is completing.
constexpr Seconds kLeastPatience = 5;

void set_times(const JobFacts& job, const Verdict& verdict, const Terms& terms, const Facts& facts,
               Component& component) {
  const Seconds now = facts.now;
  const PartitionFacts& partition = *terms.partition;
  Seconds limit = job.time_limit > 0           ? job.time_limit
                  : partition.default_time > 0 ? partition.default_time
                                               : partition.max_time;
  if (job.min_time > 0) limit = std::max(job.min_time, std::min(limit, terms.longest));
  // Without a limit of its own, a job has until its deadline.
  const bool has_own_limit = job.time_limit > 0 && job.time_limit != kYear;
  if (job.deadline > 0 && !has_own_limit)
    limit = std::min(limit, (job.deadline - now) / kMinute * kMinute);
  if (job.deadline > 0 && (has_own_limit || job.min_time > 0)) component.deadline = job.deadline;
  component.time_limit = std::max(kMinute, limit);
  component.min_time = job.min_time;
  if (job.min_time > 0 &&
      text::option_value(facts.config.scheduler_parameters, "time_min_as_soft_limit")) {
    // The user counts on running past --time-min, and a deadline must hold even then.
    if (job.deadline > 0) {
      component.min_time = component.time_limit;
    } else {
      component.hard_limit =
          std::exchange(component.time_limit, std::exchange(component.min_time, 0));
    }
  }
  component.not_before = std::max(job.eligible_time, verdict.not_before);
  component.eligible_since = job.eligible_time != 0 ? job.eligible_time : now;
  component.max_switches = job.max_switches;
  component.switches_until = component.eligible_since + job.switch_wait;
  component.leaves_within = job.leaves_within;
  component.refused_until = verdict.refused_until;
  component.patience = std::max(kLeastPatience, verdict.patience);
}

Rank rank_of(const Application& application) {
  const JobFacts& job = application.job;
  const bool is_task = job.array_id != 0 && job.copies == 1;
  return {.expedited = job.expedited,
          .in_reservation = application.reservation != kNoReservation,
          .tier = application.terms.partition->tier,
          .priority = application.choice.priority,
          .submit_time = job.submit_time,
          .id = is_task ? job.array_id : job.id,
          .array_task = is_task ? job.array_task : std::numeric_limits<std::uint32_t>::max()};
}

Protection protection_of(const Application& application, const Facts& facts) {
  if (application.choice.preferred) return Protection::now_only;
  if (application.choice.magnetic) {
    // A slot outside the reservation's nodes must not be booked at the reservation's rank.
    const ReservationFacts& own =
        facts.reservations[static_cast<std::size_t>(application.reservation)];
    if (own.flex || own.any_nodes) return Protection::now_only;
  }
  // Its owner could move a job's begin time on for ever, and keep booked nodes idle.
  const QosFacts* qos = application.terms.qos;
  const bool books = application.job.eligible_time <= facts.now && !application.verdict.resting &&
                     (qos == nullptr || !qos->books_nothing);
  return books ? Protection::booked : Protection::estimated;
}

}  // namespace

const Verdict& SnapshotBuilder::verdict_on(const JobFacts& job) const {
  static const Verdict kNone;
  const auto position = static_cast<std::size_t>(&job - facts_.jobs.data());
  return position < facts_.verdicts.size() ? facts_.verdicts[position] : kNone;
}

std::optional<Candidate> SnapshotBuilder::candidate(const JobFacts& job, const Choice& choice,
                                                    const Verdict& verdict) {
  const Terms& terms = site_.terms(job, choice.partition, choice.qos);
  const std::int32_t reservation = site_.reservation(choice.reservation);
  const bool lost_reservation =
      reservation == kNoReservation && (choice.magnetic || !choice.reservation.empty());
  if (terms.partition == nullptr || lost_reservation || job.bad_span) return std::nullopt;
  Component component;
  set_times(job, verdict, terms, facts_, component);
  const Application application{
      job,   verdict,     choice,
      terms, reservation, component.min_time > 0 ? component.min_time : component.time_limit};
  std::optional<Request> request = requests_.of(application);
  if (!request) return std::nullopt;
  const PartitionFacts& partition = *terms.partition;
  component.id = job.id;
  const Admission& admission = admission_of(job, terms);
  component.owner = owner_of(job, terms, admission);
  enrolment_.enrol(component, *request, admission.classes);
  component.association = job.association;
  component.rank = rank_of(application);
  component.reservation = reservation;
  component.may_oversubscribe =
      partition.may_oversubscribe && (partition.must_oversubscribe || job.oversubscribes);
  component.requeueable = job.requeueable;
  component.protection = protection_of(application, facts_);
  component.min_priority_to_book = terms.min_priority_to_book;
  component.claims =
      claims_.of(job, verdict.licences.empty() ? job.licences : verdict.licences, terms, &*request);
  return Candidate{std::move(component), std::move(*request)};
}

std::map<Exclusion, std::uint32_t> SnapshotBuilder::exclusions(const Component& component) {
  const auto& [job, choice] = source_of(component);
  return requests_.exclusions(
      {*job, verdict_on(*job), choice, site_.terms(*job, choice.partition, choice.qos),
       component.reservation, component.min_time > 0 ? component.min_time : component.time_limit});
}

std::vector<Alternative> SnapshotBuilder::alternatives_of(const JobFacts& job) {
  const Verdict& verdict = verdict_on(job);
  const std::vector<Choice> derived =
      facts_.verdicts.empty() ? choices_of(job, site_) : std::vector<Choice>();
  std::vector<Alternative> alternatives;
  for (const Choice& choice : facts_.verdicts.empty() ? derived : verdict.choices) {
    std::optional<Candidate> found = candidate(job, choice, verdict);
    if (!found) continue;
    const NodeSet& excluded = found->request.excluded_nodes;
    const std::uint64_t hash =
        std::accumulate(excluded.begin(), excluded.end(), hash_of_needs(found->request), combine);
    found->job.request = request_positions_(found->request, hash);
    found->job.tag = static_cast<std::uint32_t>(sources_.size());
    sources_.push_back({&job, choice});
    alternatives.emplace_back().components.push_back(std::move(found->job));
  }
  return alternatives;
}

void SnapshotBuilder::add_waiting() {
  std::map<JobId, std::vector<WaitingJob>> groups;
  std::optional<DependencyReader> dependencies;
  snapshot_.waiting.reserve(facts_.jobs.size() -
                            std::min(facts_.jobs.size(), snapshot_.running.size()));
  sources_.reserve(snapshot_.waiting.capacity());
  for (const JobFacts& job : facts_.jobs) {
    if (job.state != JobFacts::State::pending) continue;
    WaitingJob waiting{job.id, job.copies, alternatives_of(job), job.outlook.overdue};
    if (facts_.verdicts.empty() ? has_open_dependency(job) : verdict_on(job).dependent) {
      if (!dependencies) dependencies.emplace(facts_, snapshot_.job_sets);
      std::optional<DependentJob> dependent = dependencies->of(job);
      if (job.group != 0) groups[job.group].push_back({job.id});
      if (!dependent || job.group != 0 || waiting.alternatives.empty()) continue;
      dependent->job = std::move(waiting);
      snapshot_.dependent.push_back(std::move(*dependent));
    } else if (job.group != 0) {
      groups[job.group].push_back(std::move(waiting));
    } else if (!waiting.alternatives.empty()) {
      snapshot_.waiting.push_back(std::move(waiting));
    }
  }
  for (auto& [group, components] : groups) {
    WaitingJob whole = join_components(std::move(components));
    if (!whole.alternatives.empty()) snapshot_.waiting.push_back(std::move(whole));
  }
}

}  // namespace dovetail
