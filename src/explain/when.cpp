#include "explain/when.hpp"

#include <algorithm>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "explain/agenda.hpp"
#include "explain/changes.hpp"
#include "explain/what_if.hpp"
#include "plan/planner.hpp"

namespace dovetail::explain {
namespace {

using Change = Prospect::Change;

Facts with_job(Facts facts, const std::vector<JobFacts>& components) {
  facts.verdicts.clear();
  // To the builder, zero would be a hold.
  for (const JobFacts& each : components)
    facts.jobs.emplace_back(each).priority = std::max(1U, each.priority);
  return facts;
}

/// Plans the queue with the job in it, as the controller will, but only as far as the job.
void plan_with(const Facts& facts, Prospect& prospect) {
  const Submitted submitted(facts, {prospect.job});
  const Snapshot& snapshot = submitted.cluster.snapshot();
  const JobId id = prospect.job.id;
  std::size_t entries = snapshot.queue.size();
  while (entries > 0 && snapshot.component_at(entries - 1).id != id) --entries;
  Planner planner(snapshot, submitted.cluster.policy(), {&submitted.cluster.published()});
  const auto look_in = [&](const Plan& plan) {
    for (const Booking& booking : plan.bookings) {
      if (booking.job == id && booking.time.start < prospect.start()) prospect.slot = booking;
    }
    for (const Omission& omission : plan.omissions) {
      if (omission.job == id) prospect.refusal = describe(omission.cause);
    }
  };
  planner.plan_until(entries);
  look_in(planner.plan());
  if (!prospect.slot) look_in(planner.finish());
  if (prospect.slot) prospect.refusal.clear();
  if (!prospect.slot && prospect.refusal.empty()) prospect.refusal = "Slurm would not queue it";
}

/// A quick look at many forms of a job, all behind the same jobs and without regard to classes.
/// Behind no job at all, it tells whether the nodes could ever hold them.
std::vector<Seconds> rough_starts(PlannedCluster& cluster, const std::vector<JobFacts>& forms,
                                  std::size_t entries) {
  std::vector<std::optional<Candidate>> candidates;
  for (const JobFacts& form : forms)
    candidates.push_back(cluster.admit(form, *cluster.partition(form.partitions.front())));
  Snapshot snapshot = cluster.without_classes();
  for (std::optional<Candidate>& each : candidates) {
    if (!each) continue;
    each->job.request = static_cast<std::uint32_t>(snapshot.requests.size());
    // Slurm has not accepted the request, so one that no shape fits gets no whole nodes instead.
    snapshot.requests.emplace_back(each->request).confined = true;
  }
  Planner planner(snapshot, cluster.policy(), {&cluster.published()});
  planner.plan_until(entries);
  std::vector<Seconds> starts;
  for (const std::optional<Candidate>& each : candidates) {
    const std::optional<Slot> slot = each ? planner.finder().find(each->job, {}) : std::nullopt;
    starts.push_back(slot ? slot->booking.time.start : kNever);
  }
  return starts;
}

/// Without its slot.
Prospect screened(PlannedCluster& cluster, const Draft& draft, const PartitionFacts& partition) {
  NewJob made = submit_to(cluster, draft, partition);
  Prospect prospect{.job = std::move(made.job), .refusal = std::move(made.refusal)};
  if (prospect.refusal.empty() && rough_starts(cluster, {prospect.job}, 0).front() == kNever) {
    prospect.refusal =
        "the nodes that are up cannot hold it, or a limit or its deadline rules it out";
  }
  return prospect;
}

Prospect prospect_in(PlannedCluster& cluster, const Draft& draft, const PartitionFacts& partition) {
  Prospect prospect = screened(cluster, draft, partition);
  if (prospect.refusal.empty()) plan_with(cluster.facts(), prospect);
  return prospect;
}

/// The longest limit that starts now, if there is one, among a few steps down.
std::vector<JobFacts> with_shorter_limits(PlannedCluster& cluster, const JobFacts& job,
                                          const Candidate& own, std::size_t entries) {
  WhatIf what_if(cluster.without_classes(), cluster.policy(), &cluster.published(), entries, 1);
  std::vector<Seconds> limits{what_if.longest_limit(own).value_or(0)};
  for (const Seconds sixteenths : {14, 12, 10, 8, 6, 4, 2, 1}) {
    const Seconds limit = job.time_limit * sixteenths / 16 / kMinute * kMinute;
    if (limit > limits.front() && job.time_limit < kYear) limits.push_back(limit);
  }
  std::ranges::sort(limits, std::greater());
  std::vector<JobFacts> jobs;
  for (const Seconds limit : limits) {
    if (limit >= std::max({kMinute, job.min_time, least_useful_limit(job.time_limit)}))
      jobs.emplace_back(job).time_limit = limit;
  }
  return jobs;
}

/// It at least halves the wait, and saves five minutes or all of it.
bool is_much_sooner(Seconds start, Seconds than, Seconds now) {
  return start < than && start - now <= (than - now) / 2 &&
         (start == now || than - start >= 5 * kMinute);
}

void add_changes(PlannedCluster& cluster, const Draft& draft, When& when) {
  const Facts& facts = cluster.facts();
  const JobFacts& job = when.best.job;
  const Candidate own = cluster.admit(job, *cluster.partition(job.partitions.front())).value();
  const std::size_t entries = entries_ahead(cluster.without_classes(), own.job.rank);
  std::vector<JobFacts> forms;
  std::vector<Change> changes;
  const auto add = [&](Change change, const std::vector<JobFacts>& more) {
    forms.insert(forms.end(), more.begin(), more.end());
    changes.resize(forms.size(), change);
  };
  add(Change::time_limit, with_shorter_limits(cluster, job, own, entries));
  add(Change::memory, with_less_memory(job));
  add(Change::gpu_type, with_other_gpus(facts, job));
  add(Change::nodes, with_fewer_nodes(job));
  const std::vector<Seconds> starts = rough_starts(cluster, forms, entries);

  // A greater change of one kind is listed only if it is much sooner again.
  Seconds to_beat = kNever;
  for (std::size_t i = 0; i < forms.size(); ++i) {
    if (i == 0 || changes[i] != changes[i - 1] || changes[i] == Change::gpu_type)
      to_beat = when.best.start();
    if (!is_much_sooner(starts[i], to_beat, facts.now)) continue;
    Prospect prospect{changes[i], forms[i]};
    prospect.job.priority =
        cluster.scorer().first_priority(prospect.job, job.partitions.front(), draft.nice);
    plan_with(facts, prospect);
    const bool holds = is_much_sooner(prospect.start(), to_beat, facts.now);
    to_beat = starts[i];
    if (holds) when.alternatives.push_back(std::move(prospect));
  }
}

std::string refusals_of(const std::vector<const Prospect*>& prospects) {
  std::string text = "the job would never start";
  for (const Prospect* each : prospects)
    text += "\n  partition " + each->job.partitions.front() + ": " + each->refusal;
  return text;
}

/// One component, in all of its partitions that would take it.
JobFacts component_from(PlannedCluster& cluster, const Draft& draft, std::size_t number) {
  check_draft(cluster.facts(), draft);
  std::optional<JobFacts> job;
  std::string refusals;
  for (const PartitionFacts& partition : cluster.facts().partitions) {
    if (!is_asked_for(draft, partition)) continue;
    Prospect prospect = screened(cluster, draft, partition);
    if (!prospect.refusal.empty()) {
      refusals += "\n  partition " + partition.name + ": " + prospect.refusal;
    } else if (job) {
      job->partitions.push_back(partition.name);
    } else {
      job = std::move(prospect.job);
    }
  }
  if (job) return *job;
  throw std::runtime_error(
      "component " + std::to_string(number) + " of the job would never start" +
      (refusals.empty() ? ": it names no partition, and none is the default" : refusals));
}

When foresee_heterogeneous(PlannedCluster& cluster, const Draft& draft) {
  std::vector<JobFacts> jobs{component_from(cluster, draft, 0)};
  for (const Draft& each : draft.later_components)
    jobs.push_back(component_from(cluster, each, jobs.size()));
  const auto group = static_cast<JobId>(jobs.front().id - draft.later_components.size());
  for (JobId number = 0; number < jobs.size(); ++number) {
    jobs[number].id = group + number;
    jobs[number].group = group;
  }
  When when{.submitted = std::make_unique<Submitted>(cluster.facts(), jobs)};
  PlannedCluster& after = when.submitted->cluster;
  std::vector<NamedJob> named;
  for (const JobFacts& job : jobs) named.push_back({after.job(job.id)});
  const std::vector<Why> whys = survey_jobs(after, named);
  for (const Why& why : whys) {
    if (!why.slot) {
      throw std::runtime_error(
          "the job would never start: its components do not fit together, each on nodes of its "
          "own");
    }
    Prospect& part = when.components.emplace_back(Prospect{.job = *why.job, .slot = why.slot});
    part.job.partitions = {after.choice_of(after.snapshot().component_of(*why.slot)).partition};
  }
  when.best = when.components.front();
  when.why = std::ranges::max(whys, {}, [](const Why& why) {
    return std::tuple(!why.obstacles.pools.empty(), why.obstacles.scarcity.has_value(),
                      why.obstacles.blockers.size());
  });
  if (when.best.slot->started) when.submitted.reset();
  return when;
}

}  // namespace

Submitted::Submitted(Facts cluster_facts, const std::vector<JobFacts>& components)
    : facts(with_job(std::move(cluster_facts), components)), cluster(facts) {}

When foresee(PlannedCluster& cluster, const Draft& draft) {
  if (!draft.later_components.empty()) return foresee_heterogeneous(cluster, draft);
  const Facts& facts = cluster.facts();
  check_draft(facts, draft);
  When when;
  JobFacts as_asked = draft.job;
  as_asked.partitions.clear();
  for (const PartitionFacts& partition : facts.partitions) {
    if (is_asked_for(draft, partition)) as_asked.partitions.push_back(partition.name);
    if (partition.open_to_viewer || is_asked_for(draft, partition))
      when.partitions.push_back(prospect_in(cluster, draft, partition));
  }
  const auto is_asked = [&](const Prospect& each) {
    return std::ranges::count(as_asked.partitions, each.job.partitions.front()) > 0;
  };
  const auto wastes = [&](const Prospect& each) {
    return each.slot && wastes_gpus(facts, as_asked, each.slot->layout);
  };
  std::vector<const Prospect*> choices;
  for (const Prospect& each : when.partitions) {
    if (is_asked(each) || draft.job.partitions.empty()) choices.push_back(&each);
  }
  const auto best = std::ranges::min_element(choices, {}, [&](const Prospect* each) {
    return std::tuple(!each->slot, wastes(*each), each->start(), !is_asked(*each));
  });
  if (best == choices.end() || !(*best)->slot) throw std::runtime_error(refusals_of(choices));
  when.best = **best;
  if (when.best.slot->started) return when;

  when.submitted = std::make_unique<Submitted>(facts, std::vector{when.best.job});
  when.why = survey_jobs(when.submitted->cluster, {{&when.submitted->facts.jobs.back()}}).front();
  add_changes(cluster, draft, when);
  for (const Prospect& each : when.partitions) {
    if (is_much_sooner(each.start(), when.best.start(), facts.now) && !wastes(each))
      when.alternatives.emplace_back(each).change = Change::partition;
  }
  return when;
}

}  // namespace dovetail::explain
