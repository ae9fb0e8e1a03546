#include "explain/openings.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <tuple>
#include <utility>

#include "explain/scarcity.hpp"
#include "explain/what_if.hpp"
#include "placement/footprint.hpp"

namespace dovetail::explain {
namespace {

/// An opening is looked for at each of these, and then stretched to the longest limit that fits.
constexpr std::array kLimits{kMinute, 15 * kMinute, kHour,    4 * kHour, 12 * kHour,
                             kDay,    3 * kDay,     7 * kDay, kYear};

bool is_wanted_by(const Draft& draft, const PartitionFacts& partition) {
  return partition.open_to_viewer &&
         (draft.job.partitions.empty() || is_asked_for(draft, partition));
}

/// The draft in one partition, in any size and with any limit.
class Sizer {
 public:
  Sizer(PlannedCluster& cluster, const Draft& draft, const PartitionFacts& partition)
      : cluster_(cluster), draft_(draft), partition_(partition) {
    const Submission& asked = draft.job.geometry;
    unit_ = std::max(1, asked.tasks_per_node);
    fewest_ = saturated(asked.min_nodes);
    most_ = asked.tasks > 0 ? saturated(asked.tasks / unit_) : kUnlimited;
  }

  /// A size is a number of tasks, or with --ntasks-per-node of nodes.
  [[nodiscard]] std::int32_t tasks_in(std::int32_t size) const { return size * unit_; }
  [[nodiscard]] std::int32_t fewest() const { return fewest_; }

  [[nodiscard]] std::optional<Candidate> sized(std::int32_t size, Seconds limit) const {
    if (size < fewest_) return std::nullopt;
    const NewJob made = submitted(size, limit);
    return made.refusal.empty() ? cluster_.admit(made.job, partition_) : std::nullopt;
  }

  [[nodiscard]] NewJob submitted(std::int32_t size, Seconds limit) const {
    Draft draft = draft_;
    draft.job.geometry.tasks = tasks_in(size);
    draft.job.time_limit = limit;
    return submit_to(cluster_, draft, partition_);
  }

  std::int32_t largest(WhatIf& what_if, Seconds limit) const {
    const auto passes = [&](auto test, std::int32_t size) {
      const std::optional<Candidate> candidate = sized(size, limit);
      return candidate && (what_if.*test)(*candidate);
    };
    const Candidate smallest = sized(fewest_, limit).value();
    const std::int32_t idle =
        what_if.idle_cpus(smallest) / std::max(1, draft_.job.geometry.cpus_per_task) / unit_;
    std::int32_t most = largest_size(
        std::min(idle, most_), [&](std::int32_t size) { return passes(&WhatIf::room_now, size); });
    // Some of the room may be another class's. That is slow to find out, so few sizes are tried.
    std::int32_t least = 0;
    for (std::int32_t size = most; least < most; size = (least + most + 1) / 2) {
      if (passes(&WhatIf::start_now, size)) {
        least = size;
      } else {
        most = size - 1;
      }
    }
    return least;
  }

 private:
  PlannedCluster& cluster_;
  const Draft& draft_;
  const PartitionFacts& partition_;
  std::int32_t unit_ = 1;
  std::int32_t fewest_ = 1;
  std::int32_t most_ = kUnlimited;
};

/// Finds openings, each behind the jobs that would rank ahead of it.
class OpeningFinder {
 public:
  OpeningFinder(PlannedCluster& cluster, std::size_t partitions)
      : cluster_(cluster), requests_(partitions * kLimits.size() * kMostSizesTried) {}

  void add(const Sizer& sizer, const PartitionFacts& partition, Seconds only,
           std::vector<Opening>& openings) {
    const Seconds longest =
        cluster_.longest_limit(sizer.submitted(sizer.fewest(), kMinute).job, partition);
    Seconds covered = 0;
    for (const Seconds step : kLimits) {
      const Seconds limit = only > 0 ? only : std::min(step, longest);
      if (limit <= covered) continue;
      const std::int32_t size = largest(sizer, partition, limit);
      if (size == 0) return;
      Candidate stretched = sizer.sized(size, limit).value();
      stretched.job.time_limit = longest;
      covered = only > 0 ? only : at(stretched.job.rank).longest_limit(stretched).value_or(limit);
      // A longer job may rank lower, or have fewer nodes beside a floating reservation.
      std::optional<Layout> layout = start_now(sizer.sized(size, covered));
      if (!layout) layout = start_now(sizer.sized(size, covered = limit));
      if (layout)
        openings.push_back({partition.name, covered, sizer.tasks_in(size), layout->size()});
    }
  }

 private:
  /// The size decides the rank, so it is looked for behind the lower and the higher of the ranks
  /// that the smallest and the largest job would have.
  std::int32_t largest(const Sizer& sizer, const PartitionFacts& partition, Seconds limit) {
    const std::optional<Candidate> smallest = sizer.sized(sizer.fewest(), limit);
    if (!smallest) return 0;
    std::int64_t cores = 0;
    for (const NodeIndex node : partition.nodes) cores += cluster_.facts().nodes[node].cores;
    Rank low = smallest->job.rank;
    Rank high = low;
    high.priority = sizer.submitted(saturated(cores / sizer.tasks_in(1)), limit).job.priority;
    if (ahead_of(low, high)) std::swap(low, high);
    const std::int32_t hopeful = sizer.largest(at(high), limit);
    if (hopeful == 0 || start_now(sizer.sized(hopeful, limit))) return hopeful;
    return sizer.largest(at(low), limit);
  }

  std::optional<Layout> start_now(const std::optional<Candidate>& candidate) {
    return candidate ? at(candidate->job.rank).start_now(*candidate) : std::nullopt;
  }

  /// The reference lasts until the next call.
  WhatIf& at(const Rank& rank) {
    constexpr std::size_t kMostKept = 4;
    const Snapshot& snapshot = cluster_.without_classes();
    const std::size_t entries = entries_ahead(snapshot, rank);
    if (!plans_.contains(entries) && plans_.size() == kMostKept) plans_.clear();
    return plans_
        .try_emplace(entries, snapshot, cluster_.policy(), &cluster_.published(), entries,
                     requests_)
        .first->second;
  }

  PlannedCluster& cluster_;
  std::size_t requests_;
  std::map<std::size_t, WhatIf> plans_;
};

void add_gpus(const PlannedCluster& cluster, NodeIndex node, const Resources& free, Counts& gpus) {
  for (const auto& [name, count] : cluster.facts().nodes[node].devices) {
    const DeviceCatalog::Kind* kind = cluster.catalog().find(name);
    if ((name == "gpu" || name.starts_with("gpu:")) && kind != nullptr && kind->slot)
      gpus[name] += std::min(free.gpus(), free.devices[*kind->slot]);
  }
}

}  // namespace

std::vector<Opening> find_openings(PlannedCluster& cluster, const Draft& draft) {
  const Facts& facts = cluster.facts();
  check_draft(facts, draft);
  std::vector<std::pair<const PartitionFacts*, Sizer>> sizers;
  for (const PartitionFacts& partition : facts.partitions) {
    if (!is_wanted_by(draft, partition)) continue;
    const Sizer& sizer = sizers.emplace_back(&partition, Sizer(cluster, draft, partition)).second;
    // This puts the job's nodes and limits into the snapshot before it is copied.
    for (const Seconds limit : kLimits) std::ignore = sizer.sized(sizer.fewest(), limit);
    std::ignore = sizer.sized(sizer.fewest(), std::max(kMinute, draft.job.time_limit));
  }
  OpeningFinder finder(cluster, sizers.size());
  std::vector<Opening> openings;
  for (const auto& [partition, sizer] : sizers)
    finder.add(sizer, *partition, draft.job.time_limit, openings);
  return openings;
}

std::vector<Vacancy> find_vacancies(const PlannedCluster& cluster, const Draft& draft) {
  const std::vector<Resources> free = free_now(cluster.snapshot());
  std::vector<Vacancy> vacancies;
  for (const PartitionFacts& partition : cluster.facts().partitions) {
    if (!is_wanted_by(draft, partition)) continue;
    Vacancy& sum = vacancies.emplace_back(Vacancy{partition.name});
    for (const NodeIndex node : partition.nodes) {
      if (!cluster.snapshot().nodes[node].usable || free[node].cores == 0) continue;
      sum.cores += free[node].cores;
      add_gpus(cluster, node, free[node], sum.gpus);
      sum.gpus_on_a_node = std::max<std::int64_t>(sum.gpus_on_a_node, free[node].gpus());
      sum.memory_on_a_node_mb =
          std::max<std::int64_t>(sum.memory_on_a_node_mb, free[node].memory_mb);
    }
  }
  return vacancies;
}

}  // namespace dovetail::explain
