#include "explain/advice.hpp"

#include <algorithm>
#include <utility>

#include "explain/changes.hpp"
#include "explain/what_if.hpp"
#include "text/words.hpp"

namespace dovetail::explain {
namespace {

/// Blocks that divide the job, from the largest of the site's down to single tasks.
std::vector<Span> spans_to_try(const Request& request, const PlacementRules& rules) {
  const std::int32_t task = request.footprint.cpus_per_task;
  if (request.left_to_ledger || request.tasks < 2 || request.tasks_per_node > 0) return {};
  std::vector<std::int32_t> sizes = rules.block_cores;
  sizes.insert(sizes.end(), {2 * task, task});
  std::ranges::sort(sizes, std::greater());
  std::vector<Span> spans;
  for (const std::int32_t size : sizes) {
    if (size % task == 0 && request.tasks % (size / task) == 0) spans.push_back({.block = size});
  }
  return spans;
}

/// The job's alternatives that are more than a preference, from before any class narrowed them.
std::vector<Candidate> as_submitted(const PlannedCluster& cluster, const JobFacts& job) {
  const Snapshot& snapshot = cluster.without_classes();
  const auto own = std::ranges::find(snapshot.waiting, job.id, &WaitingJob::id);
  std::vector<Candidate> candidates;
  if (own == snapshot.waiting.end()) return candidates;
  for (const Alternative& each : own->alternatives) {
    if (each.lead().protection != Protection::now_only)
      candidates.push_back({each.lead(), snapshot.requests[each.lead().request]});
  }
  return candidates;
}

/// Tries changed jobs in a queue without the job itself, each no further ahead than it would be.
class Adviser {
 public:
  Adviser(PlannedCluster& cluster, const Why& why)
      : cluster_(cluster),
        facts_(cluster.facts()),
        job_(*why.job),
        own_(as_submitted(cluster, job_)),
        waits_for_nodes_(job_.copies == 1 && why.slot && why.slot->guaranteed &&
                         why.obstacles.lacks_nodes) {}

  Advice advise() {
    for (const Candidate& own : own_) try_in_place(own);
    if (job_.reservations.empty()) try_from_behind();
    if (!own_.empty() && !is_held_unseen_) {
      try_other_requests();
      try_top();
    }
    return advice_;
  }

 private:
  [[nodiscard]] std::string first_partition() const {
    return job_.partitions.empty() ? "" : job_.partitions.front();
  }

  /// A user cannot raise a limit again, so one that would not do the job's work is a trap.
  [[nodiscard]] Seconds least_limit() const {
    Seconds limit = job_.min_time > 0 ? job_.min_time : job_.time_limit;
    if (const PartitionFacts* first = cluster_.partition(first_partition()))
      limit = std::min(limit, cluster_.longest_limit(job_, *first));
    return least_useful_limit(limit);
  }

  template <typename Predicate>
  [[nodiscard]] WhatIf what_if_without(Predicate leaves, const Rank& rank,
                                       std::size_t requests) const {
    Snapshot snapshot = cluster_.without_classes();
    std::erase_if(snapshot.waiting, leaves);
    order_queue(snapshot);
    const std::size_t entries = entries_ahead(snapshot, rank);
    return {std::move(snapshot), cluster_.policy(), &cluster_.published(), entries, requests};
  }

  /// An array's other tasks stay as they are.
  [[nodiscard]] WhatIf what_if_at(const Rank& rank, std::size_t requests) const {
    const auto is_itself = [&](const WaitingJob& each) {
      return each.id == job_.id && job_.copies == 1;
    };
    return what_if_without(is_itself, rank, requests);
  }

  void try_in_place(const Candidate& own) {
    const std::vector<Span> spans = spans_to_try(
        own.request, cluster_.without_classes().partitions[own.request.partition].rules);
    WhatIf what_if = what_if_at(own.job.rank, spans.size() + 1);
    // Something that the calendar does not show holds it back, such as bf_max_job_user.
    if (!waits_for_nodes_ && what_if.start_now(own)) {
      is_held_unseen_ = true;
      return;
    }
    advice_.time_limit = std::max(advice_.time_limit, what_if.shorter_limit(own, least_limit()));
    Candidate changed = own;
    changed.job.not_before = 0;
    // Slurm itself sets the begin time of a job that it has requeued.
    advice_.begin_now |= job_.restarts == 0 && own.job.not_before > facts_.now &&
                         what_if.start_now(changed).has_value();
    if (spans.empty()) return;
    // If the smallest blocks do not fit, no others do.
    changed = own;
    changed.request.span = spans.back();
    if (!what_if.start_now(changed)) return;
    for (const Span& span : spans) {
      changed.request.span = span;
      if (!advice_.span && what_if.start_now(changed)) advice_.span = span;
    }
  }

  /// The job's priority, moved by as many points as the change would move it.
  std::uint32_t priority_after(const JobFacts& changed, const Choice& choice) {
    if (job_.priority_by_hand) return choice.priority;
    if (!facts_.priorities.multifactor) return job_.factors.empty() ? choice.priority : 0;
    const auto score = [&](const JobFacts& job) {
      return std::int64_t{
          priority::priority_of(cluster_.scorer().points(job, choice.partition, job.qos, 0))};
    };
    const std::int64_t moved = choice.priority + score(changed) - score(job_);
    return static_cast<std::uint32_t>(std::clamp<std::int64_t>(moved, 1, UINT32_MAX));
  }

  /// The first of these forms of the job that would start now, in any of its partitions.
  std::optional<JobFacts> first_that_starts(const std::vector<JobFacts>& forms,
                                            bool submitted_anew = false) {
    for (const Candidate& own : own_) {
      const Choice& choice = cluster_.choice_of(own.job);
      std::vector<std::pair<const JobFacts*, Candidate>> tried;
      Rank last;
      for (const JobFacts& form : forms) {
        std::optional<Candidate> each = cluster_.admit(form, *cluster_.partition(choice.partition));
        if (!each) continue;
        each->job.rank.priority = priority_after(form, choice);
        if (submitted_anew) {
          each->job.rank.priority = cluster_.scorer().first_priority(form, choice.partition, 0);
          each->job.rank.submit_time = kNever;
        }
        each->job.rank.preempted_by = own.job.rank.preempted_by;
        if (tried.empty() || ahead_of(last, each->job.rank)) last = each->job.rank;
        tried.emplace_back(&form, std::move(*each));
      }
      if (tried.empty()) continue;
      WhatIf what_if = what_if_at(last, tried.size());
      for (const auto& [form, candidate] : tried) {
        if (what_if.start_now(candidate)) return *form;
      }
    }
    return std::nullopt;
  }

  void try_other_requests() {
    if (const std::vector<JobFacts> forms = with_less_memory(job_);
        !forms.empty() && first_that_starts({forms.back()}))
      advice_.memory_mb = first_that_starts(forms).value_or(forms.back()).geometry.memory_mb;
    // It takes a new job: in Slurm 22.05, scontrol adds the new type to the old one.
    const DeviceRequest* gpus = gpus_of(job_);
    if (gpus != nullptr && gpus->per_job == 0 && gpus->per_task == 0) {
      if (const auto found = first_that_starts(with_other_gpus(facts_, job_), true))
        advice_.gpu_type = gpus_of(*found)->type;
    }
    const auto own =
        std::ranges::find(facts_.associations, job_.association, &AssociationFacts::id);
    // Where a QOS may preempt another, the whole queue decides their order.
    if (own == facts_.associations.end() || facts_.config.preempts_by_qos) return;
    for (const std::string& qos : own->allowed_qos) {
      JobFacts changed = job_;
      changed.qos = qos;
      if (!advice_.qos && qos != job_.qos && first_that_starts({changed})) advice_.qos = qos;
    }
  }

  /// `scontrol top` gives a job the highest priority among its owner's like jobs, and them less.
  void try_top() {
    const bool allowed = text::lower(facts_.config.scheduler_parameters).find("enable_user_top") !=
                         std::string::npos;
    if (!allowed || own_.size() != 1 || job_.factors.empty() || job_.copies > 1) return;
    const auto is_alike = [&](const WaitingJob& each) {
      const JobFacts& other = *cluster_.job(each.id);
      return other.uid == job_.uid && other.partitions == job_.partitions &&
             other.association == job_.association && other.qos == job_.qos &&
             !other.priority_by_hand && !each.overdue;
    };
    Candidate moved = own_.front();
    std::uint32_t alike = 0;
    for (const WaitingJob& each : cluster_.without_classes().waiting) {
      if (!is_alike(each)) continue;
      ++alike;
      moved.job.rank.priority = std::max(moved.job.rank.priority, cluster_.job(each.id)->priority);
    }
    if (alike < 2 || moved.job.rank.priority <= alike) return;
    advice_.top = what_if_without(is_alike, moved.job.rank, 1).start_now(moved).has_value();
  }

  /// These changes may move the job anywhere in the queue, so they are tried behind all others.
  void try_from_behind() {
    const bool held = job_.reason == "JobHeldUser" && job_.dependency.empty();
    const bool too_long =
        job_.priority != 0 && job_.dependency.empty() && cluster_.is_too_long(job_);
    const bool may_move = !own_.empty() || too_long || job_.reason.starts_with("Partition");
    std::vector<std::pair<const PartitionFacts*, Candidate>> tried;
    for (const PartitionFacts& partition : facts_.partitions) {
      const bool own = is_own(partition);
      // Whether another user may use a partition depends on groups that are not recorded.
      const bool open = partition.open_to_viewer && job_.uid == facts_.viewer_uid;
      JobFacts changed = job_;
      changed.priority = 0;
      if (own && too_long) changed.time_limit = cluster_.longest_limit(job_, partition);
      if (!(own ? held || too_long : may_move && open)) continue;
      if (std::optional<Candidate> candidate = cluster_.admit(changed, partition))
        tried.emplace_back(&partition, std::move(*candidate));
    }
    if (tried.empty()) return;
    WhatIf what_if = what_if_at({.preempted_by = UINT32_MAX}, tried.size());
    for (const auto& [partition, candidate] : tried) {
      if (!is_own(*partition)) {
        const std::optional<Layout> layout = what_if.start_now(candidate);
        if (!advice_.partition && layout && !wastes_gpus(facts_, job_, *layout))
          advice_.partition = partition->name;
      } else if (held) {
        advice_.release |= what_if.start_now(candidate).has_value();
      } else {
        advice_.time_limit =
            std::max(advice_.time_limit, what_if.longest_limit(candidate, least_limit()));
      }
    }
  }

  [[nodiscard]] bool is_own(const PartitionFacts& partition) const {
    return std::ranges::count(job_.partitions, partition.name) > 0;
  }

  PlannedCluster& cluster_;
  const Facts& facts_;
  const JobFacts& job_;
  std::vector<Candidate> own_;
  /// The plan has shown that it cannot start as it is.
  bool waits_for_nodes_;
  bool is_held_unseen_ = false;
  Advice advice_;
};

}  // namespace

Advice advise(PlannedCluster& cluster, const Why& why) {
  // The components of a heterogeneous job start together, whatever is done to one of them.
  return why.job->group != 0 ? Advice() : Adviser(cluster, why).advise();
}

}  // namespace dovetail::explain
