#include "snapshot/preemption.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <utility>

#include "classes/holdings.hpp"
#include "text/options.hpp"

namespace dovetail {
namespace {

/// Where priorities decide who may be preempted, the plan tells so many levels of them apart.
/// Preemptors at any further level are held to the victims of the nearest one below.
constexpr std::size_t kMaxPriorityLevels = 256;

bool has_option(const ConfigFacts& config, const std::string& name) {
  return text::option_value(config.preempt_parameters, name) ||
         text::option_value(config.scheduler_parameters, "preempt_" + name);
}

std::int32_t reorder_count(const ConfigFacts& config) {
  // Each order costs a search, for each job that preempts.
  constexpr std::int64_t kMostOrders = 16;
  std::optional<std::string> count = text::option_value(config.preempt_parameters, "reorder_count");
  if (!count) count = text::option_value(config.scheduler_parameters, "preempt_reorder_count");
  return static_cast<std::int32_t>(
      std::clamp<std::int64_t>(text::whole_number(count.value_or("")).value_or(1), 1, kMostOrders));
}

PreemptMode mode_of(const JobFacts& job, const Terms& terms, const ConfigFacts& config) {
  // A job that offers to leave a reservation is ended for that, whatever its own mode.
  if (job.leaves_within < kNever) return PreemptMode::remove;
  if (config.preempts_by_qos)
    return terms.qos != nullptr ? terms.qos->preemption : config.preemption;
  return config.preempts_by_tier && terms.partition != nullptr ? terms.partition->preemption
                                                               : PreemptMode::off;
}

/// For each QOS that has waiting jobs, the longest chain of such QOS that can preempt it.
std::map<const QosFacts*, std::uint32_t> preemptors_above(const std::set<const QosFacts*>& waiting,
                                                          const Site& site) {
  std::map<const QosFacts*, std::uint32_t> above;
  std::vector<const QosFacts*> by_name(waiting.begin(), waiting.end());
  std::ranges::sort(by_name, {}, &QosFacts::name);
  for (std::size_t round = 1; round < waiting.size(); ++round) {
    const auto before = above;
    for (const QosFacts* qos : by_name) {
      for (const std::string& name : qos->preempts) {
        const QosFacts* victim = site.qos(name);
        if (victim == qos || !waiting.contains(victim)) continue;
        const std::uint32_t depth = above[qos] + 1;
        above[victim] = std::max(above[victim], depth);
      }
    }
    if (above == before) break;
  }
  return above;
}

/// All that decides whom a job may preempt.
struct Preemptor {
  const QosFacts* qos = nullptr;
  std::uint32_t tier = 0;
  /// Only if it has MaxStartDelay.
  std::int32_t reservation = kNoReservation;
  bool within = false;
  bool by_priority = false;
  /// If either of those is set: it may preempt jobs of a priority below this.
  std::uint64_t priority = 0;

  auto operator<=>(const Preemptor&) const = default;
};

/// Whether its QOS or tier lets it preempt jobs of another under these terms.
bool stands_over(const Preemptor& preemptor, const Terms& terms) {
  if (preemptor.qos != nullptr) {
    return terms.qos != nullptr && terms.qos != preemptor.qos &&
           std::ranges::count(preemptor.qos->preempts, terms.qos->name) > 0;
  }
  return terms.partition != nullptr && terms.partition->tier < preemptor.tier &&
         terms.partition->preemption != PreemptMode::off;
}

class VictimLists {
 public:
  VictimLists(Site& site, std::span<const JobFacts* const> running, Snapshot& snapshot)
      : site_(site),
        config_(site.facts.config),
        snapshot_(snapshot),
        sets_(snapshot.victim_sets),
        preemptor_sets_(snapshot.preemptor_sets) {
    const bool youngest_first = has_option(config_, "youngest_first");
    snapshot.strict_victim_order = youngest_first || has_option(config_, "strict_order");
    snapshot.victim_reorders = reorder_count(config_);
    exempt_above_ =
        text::whole_number(
            text::option_value(config_.preempt_parameters, "min_exempt_priority").value_or(""))
            .value_or(std::numeric_limits<std::int64_t>::max());
    for (std::uint32_t position = 0; position < running.size(); ++position) {
      if (running[position] == nullptr) continue;
      const JobFacts& job = *running[position];
      const Terms& terms = site.terms(job);
      const PreemptMode mode = mode_of(job, terms, config_);
      RunningJob& own = snapshot.running[position];
      own.suspends = mode == PreemptMode::suspend;
      own.standing = youngest_first ? 0
                     : config_.preempts_by_qos
                         ? (terms.qos != nullptr ? terms.qos->priority : 0)
                         : (terms.partition != nullptr ? terms.partition->tier : 0);
      const bool exempt = mode == PreemptMode::off || job.priority > exempt_above_;
      if (!exempt || job.group != 0) candidates_.push_back({position, &job, &terms, exempt});
      if (!exempt) priorities_.insert(job.priority);
    }
    std::ranges::stable_sort(candidates_, {}, [&](const Running& each) {
      const RunningJob& job = snapshot.running[each.position];
      return std::pair(job.standing, youngest_first ? -job.start : std::ssize(job.layout));
    });
  }

  /// Sets whom the job may preempt.
  void describe_preemptor(Component& job, const Terms& terms) {
    const Preemptor preemptor = preemptor_of(job, terms);
    const auto [known, added] =
        known_.try_emplace(preemptor, Kind{static_cast<std::int32_t>(known_.size())});
    if (added) known->second.victim_set = victims_of(preemptor);
    job.preemptor = known->second.number;
    job.victim_set = known->second.victim_set;
  }

  /// Sets who could end the job as soon as it ran. All preemptors must have been described.
  void describe_victim(Component& component, const JobFacts& job, const Terms& terms) {
    if (job.group != 0 || job.leaves_within < kNever || component.rank.priority > exempt_above_ ||
        mode_of(job, terms, config_) != PreemptMode::remove || has_exempt_time(terms)) {
      return;
    }
    const auto [known, added] = yields_to_.try_emplace({terms.partition, terms.qos}, -1);
    if (added) {
      std::vector<std::int32_t> kinds;
      for (const auto& [preemptor, kind] : known_) {
        // Priorities change, so they promise nothing.
        if (!preemptor.by_priority && stands_over(preemptor, terms)) kinds.push_back(kind.number);
      }
      std::ranges::sort(kinds);
      if (!kinds.empty()) known->second = static_cast<std::int32_t>(preemptor_sets_(kinds));
    }
    component.yields_to = known->second;
  }

 private:
  struct Running {
    std::uint32_t position;
    const JobFacts* job;
    const Terms* terms;
    bool exempt;
  };

  struct Kind {
    std::int32_t number = 0;
    std::int32_t victim_set = -1;
  };

  /// A position in Snapshot::victim_sets, or -1.
  std::int32_t victims_of(const Preemptor& preemptor) {
    // A heterogeneous job is preempted whole or not at all.
    std::set<JobId> protected_groups;
    for (const Running& each : candidates_) {
      if (each.job->group != 0 && !may_preempt(preemptor, each))
        protected_groups.insert(each.job->group);
    }
    std::vector<std::uint32_t> victims;
    for (const Running& each : candidates_) {
      if (may_preempt(preemptor, each) && !protected_groups.contains(each.job->group))
        victims.push_back(each.position);
    }
    return victims.empty() ? -1 : static_cast<std::int32_t>(sets_(victims));
  }

  [[nodiscard]] bool has_exempt_time(const Terms& terms) const {
    const auto sets_one = [](const QosFacts* qos) {
      return qos != nullptr && qos->preempt_exempt_time > 0;
    };
    return config_.preempt_exempt_time > 0 || sets_one(terms.qos) ||
           sets_one(site_.qos(terms.partition->qos));
  }

  Preemptor preemptor_of(const Component& job, const Terms& terms) {
    Preemptor preemptor;
    PreemptFlags own;
    if (config_.preempts_by_qos && terms.qos != nullptr) {
      preemptor.qos = terms.qos;
      own = terms.qos->preempt_flags;
      preemptor.within = own.within || config_.preempt_flags.within;
    } else if (config_.preempts_by_tier) {
      preemptor.tier = terms.partition->tier;
      own = terms.partition->preempt_flags;
    }
    preemptor.by_priority = own.by_priority || config_.preempt_flags.by_priority;
    // Between tiers, an equal priority is enough.
    if (preemptor.within || preemptor.by_priority) {
      preemptor.priority =
          level_of(std::uint64_t{job.rank.priority} + (config_.preempts_by_qos ? 0 : 1));
    }
    const Reservation* reservation = snapshot_.reservation_at(job.reservation);
    if (reservation != nullptr && reservation->max_start_delay > 0)
      preemptor.reservation = job.reservation;
    return preemptor;
  }

  /// The lowest bound that lets the same running jobs be preempted as this one.
  std::uint64_t level_of(std::uint64_t bound) {
    const auto first_spared = priorities_.lower_bound(bound);
    const std::uint64_t level =
        first_spared == priorities_.begin() ? 0 : *std::prev(first_spared) + 1;
    if (levels_.size() < kMaxPriorityLevels) levels_.insert(level);
    return *std::prev(levels_.upper_bound(level));
  }

  [[nodiscard]] bool may_preempt(const Preemptor& preemptor, const Running& other) const {
    if (other.exempt) return false;
    if (preemptor.reservation != kNoReservation && other.job->leaves_within < kNever &&
        cores_on(snapshot_.running[other.position].layout,
                 snapshot_.reservation_at(preemptor.reservation)->nodes) > 0) {
      return true;
    }
    const bool outranks = other.job->priority < preemptor.priority;
    const Terms& terms = *other.terms;
    if (preemptor.qos != nullptr && preemptor.qos == terms.qos) return preemptor.within && outranks;
    if (preemptor.by_priority && !outranks) return false;
    return stands_over(preemptor, terms);
  }

  const Site& site_;
  const ConfigFacts& config_;
  const Snapshot& snapshot_;
  Interner<std::vector<std::uint32_t>> sets_;
  Interner<std::vector<std::int32_t>> preemptor_sets_;
  std::int64_t exempt_above_ = 0;
  /// In the order in which Slurm would preempt them.
  std::vector<Running> candidates_;
  std::set<std::uint64_t> priorities_;
  std::set<std::uint64_t> levels_{0};
  std::map<Preemptor, Kind> known_;
  std::map<std::pair<const PartitionFacts*, const QosFacts*>, std::int32_t> yields_to_;
};

}  // namespace

void add_preemption(Site& site, std::span<const Source> sources,
                    std::span<const JobFacts* const> running, Snapshot& snapshot) {
  const ConfigFacts& config = site.facts.config;
  const bool lends = std::ranges::any_of(snapshot.reservations, &Reservation::max_start_delay);
  if (!config.preempts_by_qos && !config.preempts_by_tier && !lends) return;
  if (text::option_value(config.preempt_parameters, "reclaim_licenses")) {
    for (Pool& pool : snapshot.pools) pool.reclaimable = pool.kind == Pool::Kind::licence;
  }
  VictimLists victims(site, running, snapshot);
  std::set<const QosFacts*> waiting;
  for (const Source& source : sources) waiting.insert(site.qos(source.choice.qos));
  waiting.erase(nullptr);
  auto above = preemptors_above(config.preempts_by_qos ? waiting : decltype(waiting)(), site);
  for_each_component(snapshot, [&](Component& component) {
    const auto& [job, choice] = sources[component.tag];
    const Terms& terms = site.terms(*job, choice.partition, choice.qos);
    victims.describe_preemptor(component, terms);
    component.rank.preempted_by = above[terms.qos];
  });
  for_each_component(snapshot, [&](Component& component) {
    const auto& [job, choice] = sources[component.tag];
    victims.describe_victim(component, *job, site.terms(*job, choice.partition, choice.qos));
  });
}

}  // namespace dovetail
