#include "replay/pruning.hpp"

#include <algorithm>
#include <limits>

namespace dovetail::replay {
namespace {

/// How far into the queue the protected jobs can reach. Of any jobs that together need more than
/// is free, at least one is blocked.
std::size_t protected_reach(const State& state, std::uint32_t depth) {
  if (depth == 0) return state.queue.size();
  std::int64_t needed = 0;
  for (std::size_t position = 0; position < state.queue.size(); ++position) {
    needed += state.queue[position].cpus;
    if (needed <= state.free_cpus) continue;
    if (--depth == 0) return position + 1;
    needed = 0;
  }
  return state.queue.size();
}

/// Of neighbours that are alike, a later one starts only if all before it do.
class Lookalikes {
 public:
  /// What the job and those like it just ahead of it need together.
  std::int64_t cpus_with(const Waiting& job) {
    if (last_ == nullptr || last_->cpus != job.cpus || last_->limit != job.limit) cpus_ = 0;
    last_ = &job;
    return cpus_ += job.cpus;
  }

 private:
  const Waiting* last_ = nullptr;
  std::int64_t cpus_ = 0;
};

}  // namespace

bool changes_with_time(const Snapshot& idle) {
  const auto counts_time = [](const Pool& pool) { return pool.kind == Pool::Kind::time_to_run; };
  const auto runs_out = [](const Partition& each) {
    return each.rules.wait > 0 && each.rules.wait < kNever;
  };
  return std::ranges::any_of(idle.pools, counts_time) ||
         std::ranges::any_of(idle.partitions, runs_out);
}

void select_jobs(const State& state, const BackfillPolicy& policy, const Shortcuts& shortcuts,
                 Selection& selection) {
  selection.entries.clear();
  selection.candidates.clear();
  selection.bookable = 0;
  selection.lone_booking = policy.first_come_first_served || policy.reservation_depth == 1;
  if (state.free_cpus == 0) return;
  const std::size_t reach =
      protected_reach(state, policy.first_come_first_served ? 1 : policy.reservation_depth);
  const std::size_t end = policy.first_come_first_served ? reach : state.queue.size();

  // A job that could not start at the last pass still cannot, unless the bookings ahead of it have
  // changed.
  bool changed = state.disturbed || shortcuts.changes_with_time;
  Lookalikes lookalikes;
  for (std::uint32_t position = 0; position < end; ++position) {
    const Waiting& job = state.queue[position];
    const bool fresh = job.job >= state.first_fresh_job;
    changed = changed || (fresh && position < reach);
    if (job.cpus > state.free_cpus || !(changed || fresh)) continue;
    if (shortcuts.flat && lookalikes.cpus_with(job) > state.free_cpus) continue;
    while (selection.bookable < std::min<std::size_t>(reach, position + 1)) {
      selection.entries.push_back(static_cast<std::uint32_t>(selection.bookable++));
    }
    if (position >= reach) selection.entries.push_back(position);
    selection.candidates.push_back(static_cast<std::uint32_t>(selection.entries.size() - 1));
  }
}

void merge_running(const State& state, const Selection& selection, std::vector<Running>& merged) {
  // No booking can begin while less than `least` is free, and from `most` on everything fits. In
  // between, each end of a job may matter. A lone booking only needs room for itself.
  std::int64_t least = std::numeric_limits<std::int64_t>::max();
  std::int64_t most = 0;
  for (std::size_t entry = 0; entry < selection.bookable; ++entry) {
    const std::int64_t cpus = state.queue[selection.entries[entry]].cpus;
    most += cpus;
    if (most > state.free_cpus) least = std::min(least, cpus);
  }
  if (!selection.lone_booking) most += state.free_cpus;

  merged.clear();
  std::int64_t free = state.free_cpus;
  auto job = state.running.begin();
  while (job != state.running.end() && free < most) {
    Running group;
    do {
      group.limit_ends = job->limit_ends;
      group.cpus += job->cpus;
      ++job;
    } while (job != state.running.end() &&
             (free + group.cpus < least || job->limit_ends == group.limit_ends));
    free += group.cpus;
    merged.push_back(group);
  }
  if (job == state.running.end()) return;
  merged.push_back({.limit_ends = state.running.back().limit_ends,
                    .cpus = static_cast<std::int32_t>(state.all_cpus - free)});
}

}  // namespace dovetail::replay
