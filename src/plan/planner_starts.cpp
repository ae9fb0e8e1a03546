// How the planner makes all starts without planning all of the queue. Bookings only take room
// away, so a job that has none on the calendar as it stands will have none in its turn.
#include <algorithm>
#include <set>
#include <utility>

#include "plan/planner.hpp"

namespace dovetail {
namespace {

/// So many times in one plan, the jobs ahead of one are asked whether they could use its room.
constexpr int kMostContests = 64;

/// What the claim comes to at least, in any layout of the request.
Claim least_of(Claim claim, const Request& request) {
  const Footprint& task = request.footprint;
  const std::int64_t nodes = request.min_nodes;
  const std::int64_t tasks =
      request.tasks > 0 ? request.tasks : nodes * std::max(1, request.tasks_per_node);
  const auto slot = static_cast<std::size_t>(claim.value);
  switch (std::exchange(claim.measure, Claim::Measure::fixed)) {
    case Claim::Measure::fixed:
      break;
    case Claim::Measure::cpus:
      claim.value = cpus_for(task, tasks);
      break;
    case Claim::Measure::memory_mb:
      claim.value = nodes * task.memory_per_node_mb;
      break;
    case Claim::Measure::devices:
      claim.value =
          std::max({nodes * task.devices_per_node[slot], tasks * task.devices_per_task[slot],
                    std::int64_t{request.devices_per_job[slot]}});
      break;
    default:
      claim.value = 0;
  }
  return claim;
}

/// The nodes and pools that a job might take.
class Reach {
 public:
  Reach(const Snapshot& snapshot, std::span<const Alternative* const> alternatives)
      : snapshot_(snapshot), has_node_(snapshot.nodes.size()), meets_(snapshot.node_sets.size()) {
    for (const Alternative* alternative : alternatives) {
      for (const Component& job : alternative->components) {
        const NodeSet& nodes = snapshot.node_sets[snapshot.requests[job.request].node_set];
        for (const NodeIndex node : nodes) has_node_[node] = true;
        for (const Claim& claim : job.claims) pools_.insert(claim.pool);
        Seconds boot = 0;
        for (const NodeIndex node : nodes) boot = std::max(boot, snapshot.nodes[node].boot_time);
        end_ = std::max(end_, snapshot.now + boot + std::max(job.time_limit, job.hard_limit));
      }
    }
  }

  /// If it starts now.
  [[nodiscard]] Seconds end() const { return std::min(end_, kNever); }

  bool meets(const Component& job) {
    const std::uint32_t nodes = snapshot_.requests[job.request].node_set;
    if (!meets_[nodes]) {
      meets_[nodes] = std::ranges::any_of(snapshot_.node_sets[nodes],
                                          [&](NodeIndex node) -> bool { return has_node_[node]; });
    }
    return meets_[nodes].value_or(true) || std::ranges::any_of(job.claims, [&](const Claim& claim) {
             return pools_.contains(claim.pool);
           });
  }

 private:
  const Snapshot& snapshot_;
  std::vector<bool> has_node_;
  std::set<std::uint32_t> pools_;
  Seconds end_ = 0;
  /// By node set, once it is known.
  std::vector<std::optional<bool>> meets_;
};

}  // namespace

struct Planner::Contenders {
  /// The jobs that are not planned yet, and not known to lack room now. In the queue's order.
  std::vector<Entries> open;
  /// By entry: it is known to have no slot that begins before this.
  std::vector<Seconds> not_before;
  int contests_left = 0;
};

void Planner::plan_starts(std::size_t in_order) {
  const std::size_t entries = snapshot_.queue.size();
  // A start gives up its fallback, and that is room for others.
  plan_until(fallbacks_.empty() ? std::min(entries, in_order) : entries);
  Contenders contenders = unplanned_jobs();
  for (sift(contenders); plan_.complete && !contenders.open.empty(); sift(contenders)) {
    const Entries last = contenders.open.back();
    const std::size_t step = entries_at(next_entry_).count + next_entry_ / 8;
    plan_until(std::min<std::size_t>(next_entry_ + step, last.first + last.count));
  }
  if (burst_ && fallbacks_.empty()) start_beside_burst(*burst_);
  starts_are_over_ = true;
  starter_ = nullptr;
}

Planner::Contenders Planner::unplanned_jobs() const {
  const std::size_t entries = snapshot_.queue.size();
  Contenders contenders{.not_before = std::vector(entries, snapshot_.now),
                        .contests_left = counters_.limits_starts() ? 0 : kMostContests};
  for (std::size_t entry = next_entry_; entry < entries; entry += contenders.open.back().count)
    contenders.open.push_back(entries_at(entry));
  return contenders;
}

/// Thousands of starts take many cycles, and a job in another partition need not wait for them.
void Planner::start_beside_burst(std::uint32_t entry) {
  Contenders contenders = unplanned_jobs();
  plan_.complete = true;
  sift(contenders, snapshot_.requests[snapshot_.component_at(entry).request].node_set);
  plan_.complete = false;
}

/// Drops the jobs that have no room now, and starts those whose room no job ahead could use.
/// Behind a job that stays, those with the same nodes are not looked at.
void Planner::sift(Contenders& contenders, std::optional<std::uint32_t> held_up_nodes) {
  std::vector<bool> is_held_up(snapshot_.node_sets.size());
  if (held_up_nodes) is_held_up[*held_up_nodes] = true;
  std::erase_if(contenders.open, [&](const Entries& entries) {
    if (entries.first < next_entry_ || !plan_.complete) return true;
    const Component& lead = snapshot_.component_at(entries.first);
    const std::uint32_t nodes = snapshot_.requests[lead.request].node_set;
    if (is_held_up[nodes]) return false;
    if (!could_start_by(entries, snapshot_.now, contenders)) return true;
    if (is_contested(entries, contenders) || !plan_.complete) {
      is_held_up[nodes] = true;
      return false;
    }
    has_started_out_of_turn_ = true;
    const QueueEntry& place = snapshot_.queue[entries.first];
    Progress& progress = progress_[place.job];
    const auto is_open = [&](std::uint32_t entry, const Component& /*lead*/) {
      return !refused_.contains(entry);
    };
    while (progress.served() < place.copies && any_lead(entries, is_open) && carry_on() &&
           try_sooner(entries, Pass::starts, progress) != Step::none) {
    }
    // One that has room and lets it pass, as for RuleWait, may decide otherwise in its turn.
    is_held_up[nodes] = progress.served() < place.copies;
    return !is_held_up[nodes];
  });
}

/// It errs towards yes.
bool Planner::could_start_by(Entries entries, Seconds time, Contenders& contenders) {
  const QueueEntry& place = snapshot_.queue[entries.first];
  const Progress& progress = progress_[place.job];
  Seconds& not_before = contenders.not_before[entries.first];
  if (time < not_before || progress.started >= place.copies) return false;
  if (!carry_on()) return true;
  // A job may keep nodes of the last plan that a search would not give it.
  if (!progress.previous.empty() && progress.previous.front().time.start <= time) return true;
  const auto has_room = [&](std::uint32_t entry, Component job) {
    if (is_for_the_host(entry) && (time > snapshot_.now || !finder_.unpromised_nodes(job).empty()))
      return true;
    // Its own slot, under an entry further ahead, is not in its way.
    if (progress.planned > 0) job.claims.clear();
    // In its turn it may get another layout, which takes less under a limit.
    for (Claim& claim : job.claims) claim = least_of(claim, snapshot_.requests[job.request]);
    if (finder_.find(job, {.until = time, .takes_any = true})) return true;
    if (job.yields_to < 0 || preemptors_.empty() || !has_room_now(entries, 1)) return false;
    const Calendar::Without without(finder_.calendar(), {bookings_of_preemptors(job), {}});
    return finder_.find(job, {.until = snapshot_.now, .takes_any = true}).has_value();
  };
  if (any_lead(entries, has_room)) return true;
  not_before = std::min(time + 1, kNever);
  return false;
}

/// Whether a job ahead that is not planned yet might want its nodes or pools while it would run.
bool Planner::is_contested(Entries entries, Contenders& contenders) {
  const QueueEntry& place = snapshot_.queue[entries.first];
  if (!has_blocked_job_ || progress_[place.job].planned > 0) return true;
  if (contenders.contests_left-- <= 0) return true;
  std::vector<const Alternative*> own;
  for (std::uint32_t entry = entries.first; entry < entries.first + entries.count; ++entry)
    own.push_back(&snapshot_.alternative_at(entry));
  Reach reach(snapshot_, own);
  const auto meets = [&](std::uint32_t entry, const Component& /*lead*/) {
    return std::ranges::any_of(snapshot_.alternative_at(entry).components,
                               [&](const Component& job) { return reach.meets(job); });
  };
  for (std::size_t entry = next_entry_; entry < entries.first;) {
    const Entries ahead = entries_at(entry);
    if (snapshot_.queue[entry].job == place.job) return true;
    if (any_lead(ahead, meets) && could_start_by(ahead, reach.end() - 1, contenders)) return true;
    entry += ahead.count;
  }
  return false;
}

/// Puts the starts that were made out of turn in their places.
void Planner::restore_order() {
  const auto estimates = std::ranges::find(plan_.bookings, false, &Booking::guaranteed);
  std::ranges::stable_sort(plan_.bookings.begin(), estimates, {}, [&](const Booking& booking) {
    std::uint32_t first = booking.entry;
    while (first > 0 && snapshot_.queue[first - 1].job == snapshot_.queue[first].job) --first;
    return first;
  });
}

}  // namespace dovetail
