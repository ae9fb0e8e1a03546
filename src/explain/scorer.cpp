#include "explain/scorer.hpp"

#include <algorithm>
#include <array>

#include "explain/share_levels.hpp"
#include "placement/footprint.hpp"
#include "priority/fair_share.hpp"
#include "priority/responsive.hpp"
#include "snapshot/site.hpp"
#include "text/words.hpp"

namespace dovetail::explain {
namespace {

template <typename Key, typename Record, typename Levels>
void fill_levels(const std::vector<Record>& records, Key Record::*key, std::uint32_t Record::*value,
                 Levels& levels) {
  std::uint32_t highest = 0;
  for (const Record& each : records) highest = std::max(highest, each.*value);
  for (const Record& each : records) levels[each.*key] = priority::level_of(each.*value, highest);
}

Counts tres_of_partition(const Facts& facts, const PartitionFacts& partition) {
  Counts tres{{"node", std::ssize(partition.nodes)}};
  for (const NodeIndex index : partition.nodes) {
    const NodeFacts& node = facts.nodes[index];
    tres["cpu"] += std::int64_t{node.cores} * node.threads_per_core;
    tres["mem"] += node.memory_mb;
    for (const auto& [kind, count] : node.devices) tres["gres/" + kind] += count;
  }
  return tres;
}

/// Slurm's limits on accruing decide a job's age, and only its points for age show the result.
Seconds age_of(const Facts& facts, const JobFacts& job, const priority::Points& points) {
  const priority::Settings& settings = facts.priorities.settings;
  if (settings.weights.age == 0 || points.age >= settings.weights.age)
    return job.eligible_time > 0 ? facts.now - job.eligible_time : 0;
  return static_cast<Seconds>(points.age / settings.weights.age *
                              static_cast<double>(settings.max_age));
}

/// The controller's factors are as old as its last calculation, and hold for its own shares only.
Facts with_fresh_fairshare(const Facts& facts) {
  Facts fresh{.now = facts.now, .config = facts.config, .nodes = facts.nodes};
  fresh.partitions = facts.partitions;
  fresh.associations = facts.associations;
  fresh.qos = facts.qos;
  fresh.priorities = facts.priorities;
  for (AssociationFacts& each : fresh.associations) each.fairshare = 0;
  return fresh;
}

}  // namespace

Scorer::Scorer(const Facts& facts) : facts_(facts) {
  for (const auto& [name, weight] : facts.priorities.tres_weights) tres_weights_.push_back(weight);
  for (const NodeFacts& node : facts.nodes) {
    ++size_.nodes;
    size_.cpus += static_cast<std::uint32_t>(node.cores * node.threads_per_core);
  }
  fill_levels(facts.partitions, &PartitionFacts::name, &PartitionFacts::job_factor, partitions_);
  fill_levels(facts.qos, &QosFacts::name, &QosFacts::priority, qos_);
  fill_levels(facts.associations, &AssociationFacts::id, &AssociationFacts::priority,
              associations_);
  for (const PartitionFacts& partition : facts.partitions) {
    if (!tres_weights_.empty())
      partition_tres_[partition.name] = weighted_tres(tres_of_partition(facts, partition));
  }
  const NamedTree named = tree_of(facts);
  if (named.tree.empty()) return;
  const auto standings = priority::standings_of(named.tree, facts.priorities.settings);
  for (std::size_t i = 0; i < standings.size(); ++i)
    fairshare_[named.associations[i]->id] = standings[i].factor;
  for (const AssociationFacts& each : facts.associations) {
    if (each.fairshare > 0) fairshare_[each.id] = each.fairshare;
  }
}

std::vector<std::uint64_t> Scorer::weighted_tres(const Counts& tres) const {
  std::vector<std::uint64_t> amounts;
  for (const auto& weighted : facts_.priorities.tres_weights) {
    const auto found = std::ranges::find_if(
        tres, [&](const auto& each) { return text::same_word(each.first, weighted.first); });
    amounts.push_back(found != tres.end() ? static_cast<std::uint64_t>(found->second) : 0);
  }
  return amounts;
}

priority::Points Scorer::points(const JobFacts& job, const std::string& partition,
                                const std::string& qos, Seconds age) const {
  priority::Settings settings = facts_.priorities.settings;
  settings.weights.tres = tres_weights_;
  const auto count = [&](const char* tres) {
    return static_cast<std::uint32_t>(saturated(value_or(job.tres, tres, 1)));
  };
  const std::vector<std::uint64_t> tres = weighted_tres(job.tres);
  const std::vector<std::uint64_t> all_tres = value_or(partition_tres_, partition, {});
  return priority::points_of(
      {.age = age,
       .fairshare = value_or(fairshare_, job.association, 0),
       .association = value_or(associations_, job.association, {}),
       .partition = value_or(partitions_, partition, {}),
       .qos = value_or(qos_, qos, {}),
       .nodes = count("node"),
       .cpus = count("cpu"),
       .time_limit_minutes = static_cast<std::uint32_t>(saturated(job.time_limit / kMinute)),
       .tres = tres,
       .partition_tres = all_tres},
      size_, settings);
}

std::uint32_t Scorer::first_priority(const JobFacts& job, const std::string& partition,
                                     std::int64_t nice) const {
  if (!facts_.priorities.multifactor) return 0;
  priority::Points sum = points(job, partition, job.qos, 0);
  sum.nice = nice;
  if (facts_.settings.orders_responsively()) {
    // Only the controller knows how much of their limits the user's jobs tend to use.
    sum.site = priority::responsive_points(
        {.cpus = static_cast<std::uint32_t>(saturated(value_or(job.tres, "cpu", 1))),
         .cluster_cpus = std::max(1U, size_.cpus),
         .expected_run = static_cast<double>(job.time_limit)},
        facts_.settings.responsive_weight.value_or(
            priority::default_responsive_weight(facts_.priorities.settings.weights)));
  }
  return priority::priority_of(sum);
}

const FactorFacts* factors_in(const JobFacts& job, const std::string& partition) {
  const auto found = std::ranges::find(job.factors, partition, &FactorFacts::partition);
  if (found != job.factors.end()) return &*found;
  return job.factors.empty() ? nullptr : &job.factors.front();
}

void score_again(const Facts& before, Facts& after) {
  using priority::Points;
  constexpr std::array kScored{&Points::age,      &Points::association, &Points::fairshare,
                               &Points::job_size, &Points::partition,   &Points::qos,
                               &Points::tres};
  const Facts old_facts = with_fresh_fairshare(before);
  const Facts new_facts = with_fresh_fairshare(after);
  const Scorer old_scorer(old_facts);
  const Scorer new_scorer(new_facts);
  for (JobFacts& job : after.jobs) {
    if (job.state != JobFacts::State::pending || job.priority == 0 || job.priority_by_hand)
      continue;
    // Under priority/basic, and before its begin time, a job has no factors.
    const bool scored = !job.factors.empty();
    for (const std::string& name : scored ? Names() : job.partitions)
      job.factors.push_back({name, {}});
    std::int64_t gain = 0;
    for (FactorFacts& row : job.factors) {
      const std::string& qos = row.qos.empty() ? job.qos : row.qos;
      const Seconds age = age_of(before, job, row.points);
      const Points old_points = old_scorer.points(job, row.partition, qos, age);
      const Points new_points = new_scorer.points(job, row.partition, qos, age);
      if (!scored) row.points = old_points;
      const std::int64_t was = priority::priority_of(row.points);
      for (const auto factor : kScored)
        row.points.*factor += new_points.*factor - old_points.*factor;
      if (&row == &job.factors.front()) gain = priority::priority_of(row.points) - was;
    }
    const std::int64_t base = before.priorities.multifactor ? job.priority : 1;
    job.priority = static_cast<std::uint32_t>(std::clamp<std::int64_t>(base + gain, 1, UINT32_MAX));
  }
}

}  // namespace dovetail::explain
