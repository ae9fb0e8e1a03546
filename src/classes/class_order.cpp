#include "classes/class_order.hpp"

#include <algorithm>
#include <cstddef>
#include <map>
#include <span>
#include <tuple>
#include <utility>

#include "classes/sizes.hpp"
#include "classes/soft_limits.hpp"

namespace dovetail {
namespace {

/// An array takes its turns one task at a time, and later in batches of this part of those before.
constexpr std::uint32_t kBatchesPerDoubling = 32;

/// In cores. Jobs of no class count as one more class, with one share.
struct ClassLoad {
  std::int64_t owned = 0;
  std::int64_t running = 0;
  std::int64_t waiting = 0;
  std::int32_t shares = 1;
};

std::size_t slot_of(const Owner& owner) {
  return owner.service_class == kNoClass ? 0 : static_cast<std::size_t>(owner.service_class) + 1;
}

std::int64_t owned_cores(const ClassNodes& each, const NodeSet& nodes, const Snapshot& snapshot) {
  if (is_pooled(each.settings) && !counts_gpus(each.settings)) return each.settings.own;
  std::int64_t cores = 0;
  std::int64_t gpus = 0;
  for (const NodeIndex node : nodes) {
    cores += snapshot.nodes[node].capacity.cores;
    gpus += snapshot.nodes[node].capacity.gpus();
  }
  if (!is_pooled(each.settings)) return cores;
  return std::max<std::int64_t>(1, each.settings.own * cores / std::max<std::int64_t>(1, gpus));
}

/// Goes through the queue in Slurm's order, counting each job as if those before it had started.
class ClassOrder {
 public:
  ClassOrder(const Snapshot& snapshot, const Holdings& holdings)
      : snapshot_(snapshot),
        limits_(snapshot),
        loads_(snapshot.classes.size() + 1),
        turns_of_job_(snapshot.waiting.size()) {
    for (std::size_t position = 0; position < snapshot.classes.size(); ++position) {
      const ClassNodes& each = snapshot.classes[position];
      loads_[position + 1] = {.owned = owned_cores(each, holdings.share_nodes[position], snapshot),
                              .shares = std::max(1, each.settings.shares)};
      weighs_gpus_ |= counts_gpus(each.settings);
    }
    count_running();
    turns_.reserve(snapshot.queue.size());
    for (std::uint32_t entry = 0; entry < snapshot.queue.size(); ++entry) add(entry);
  }

  std::vector<Turn> turns() && { return std::move(turns_); }

 private:
  [[nodiscard]] std::int64_t weight_of(const JobSize& size) const {
    return weighs_gpus_ ? size.weight : size.cores;
  }

  void count_running() {
    std::vector<bool> counted_whole(snapshot_.nodes.size());
    for (const RunningJob& job : snapshot_.running) {
      std::int64_t& load = loads_[slot_of(job.owner)].running;
      if (!job.owner.excludes_other_classes) {
        load += weight_of(size_of(job.layout, snapshot_));
        continue;
      }
      for (const Share& share : job.layout) {
        if (!counted_whole[share.node]) load += snapshot_.nodes[share.node].capacity.cores;
        counted_whole[share.node] = true;
      }
    }
  }

  /// An overdue array has an entry for its next task, and a later one for all.
  void add(std::uint32_t entry) {
    const QueueEntry& place = snapshot_.queue[entry];
    const std::size_t first = turns_.size();
    std::uint32_t done = follow_earlier_turns(entry);
    if (done < place.copies) {
      while (done < place.copies) done = add_batch(entry, done);
      turns_of_job_[place.job] = {first, turns_.size()};
    }
    for (Turn& turn : std::span(turns_).subspan(first))
      turn.overdue = snapshot_.waiting[place.job].overdue && place.copies == 1;
  }

  /// Another alternative goes with the job's first, unless it is in another class. Returns how
  /// many tasks that covers.
  std::uint32_t follow_earlier_turns(std::uint32_t entry) {
    const Component& job = snapshot_.component_at(entry);
    const auto [first, end] = turns_of_job_[snapshot_.queue[entry].job];
    std::uint32_t done = 0;
    for (std::size_t i = first; i < end && done < snapshot_.queue[entry].copies; ++i) {
      Turn turn = turns_[i];
      if (slot_of(job.owner) != slot_of(snapshot_.component_at(turn.entry).owner)) {
        turn.load = 0;
        turn.behind_share = false;
        place_in_class(turn, job, turn.past_soft_limit ? 0 : turn.copies - done);
      }
      turn.entry = entry;
      done = turn.copies;
      turns_.push_back(turn);
    }
    return done;
  }

  /// A heterogeneous job stands where its least favoured component would.
  std::uint32_t add_batch(std::uint32_t entry, std::uint32_t done) {
    std::int64_t batch = snapshot_.queue[entry].copies - done;
    if (!snapshot_.classes.empty())
      batch = std::min<std::int64_t>(batch, 1 + done / kBatchesPerDoubling);
    Turn& turn = turns_.emplace_back(Turn{.entry = entry});
    const Component& lead = snapshot_.component_at(entry);
    const std::int64_t bookable = limits_.room_to_book(lead.owner);
    turn.past_queued_limit = bookable == 0;
    if (bookable > 0) batch = std::min(batch, bookable);
    for (const Component& job : snapshot_.alternative_at(entry).components) {
      const JobSize& size = size_of_request(job.request);
      const std::int64_t room = limits_.room(job.owner, size);
      if (room > 0) batch = std::min(batch, room);
      turn.past_soft_limit |= room == 0;
      if (room > 0 && job.not_before <= snapshot_.now) limits_.count(job.owner, batch, size);
      place_in_class(turn, job, room > 0 ? batch : 0);
    }
    if (bookable > 0 && lead.not_before <= snapshot_.now) limits_.count_booked(lead.owner, batch);
    return turn.copies = done + static_cast<std::uint32_t>(batch);
  }

  void place_in_class(Turn& turn, const Component& job, std::int64_t tasks) {
    if (snapshot_.classes.empty()) return;
    ClassLoad& load = loads_[slot_of(job.owner)];
    const auto beyond = static_cast<double>(load.running + load.waiting - load.owned);
    turn.behind_share |= load.waiting >= load.owned;
    turn.load = std::max(turn.load, beyond / load.shares);
    // What cannot start yet takes nothing from the jobs behind it.
    if (job.not_before <= snapshot_.now)
      load.waiting += tasks * weight_of(size_of_request(job.request));
  }

  const JobSize& size_of_request(std::uint32_t request) {
    JobSize& size = sizes_[request];
    if (size.nodes == 0) size = estimated_size(snapshot_.requests[request], snapshot_);
    return size;
  }

  const Snapshot& snapshot_;
  SoftLimits limits_;
  std::vector<ClassLoad> loads_;
  /// Where GPUs are owned, a job is as large as the cores that come with its GPUs.
  bool weighs_gpus_ = false;
  std::vector<JobSize> sizes_ = std::vector<JobSize>(snapshot_.requests.size());
  std::vector<Turn> turns_;
  /// Where the turns of one of each job's entries begin and end.
  std::vector<std::pair<std::size_t, std::size_t>> turns_of_job_;
};

/// The work of the classes that have goals, and the turns that those give it.
class GoalWork {
 public:
  GoalWork(const Snapshot& snapshot, const std::vector<Turn>& turns)
      : snapshot_(snapshot), backlogs_(snapshot.classes.size()), tasks_(backlogs_.size()) {
    for (const RunningJob& job : snapshot.running) {
      if (has_goals(job.owner) && !job.layout.empty() && job.start <= snapshot.now)
        backlogs_[slot_of(job.owner) - 1].running.push_back({job.start, job.end});
    }
    for (const Turn& turn : turns) add_waiting(turn);
  }

  std::vector<Backlog> backlogs() && { return std::move(backlogs_); }

  /// Class after class. Tasks of an array that are to start together share a turn.
  void add_turns(std::vector<Turn>& turns) const {
    for (std::size_t own = 0; own < backlogs_.size(); ++own) {
      const std::vector<Turn>& tasks = tasks_[own];
      const std::vector<Seconds> starts =
          starts_for(snapshot_.classes[own].settings.goals, backlogs_[own], snapshot_.now,
                     snapshot_.local_time);
      for (std::size_t task = 0; task < starts.size(); ++task) {
        if (task + 1 < starts.size() && tasks[task + 1].entry == tasks[task].entry &&
            tasks[task + 1].past_queued_limit == tasks[task].past_queued_limit &&
            starts[task + 1] == starts[task]) {
          continue;
        }
        for (const std::uint32_t entry :
             jobs_.at({snapshot_.queue[tasks[task].entry].job, own}).entries) {
          Turn& turn = turns.emplace_back(tasks[task]);
          turn.entry = entry;
          turn.goal_start = starts[task];
        }
      }
    }
  }

 private:
  struct Listed {
    std::vector<std::uint32_t> entries;
    std::uint32_t tasks = 0;
  };

  [[nodiscard]] bool has_goals(const Owner& owner) const {
    return owner.service_class != kNoClass &&
           !snapshot_.classes[slot_of(owner) - 1].settings.goals.empty();
  }

  void add_waiting(const Turn& turn) {
    const Component& job = snapshot_.component_at(turn.entry);
    if (!has_goals(job.owner) || turn.past_soft_limit || job.rank.in_reservation ||
        job.not_before > snapshot_.now) {
      return;
    }
    const std::size_t own = slot_of(job.owner) - 1;
    Listed& listed = jobs_[{snapshot_.queue[turn.entry].job, own}];
    if (std::ranges::count(listed.entries, turn.entry) == 0) listed.entries.push_back(turn.entry);
    if (turn.copies <= listed.tasks) return;
    Backlog& backlog = backlogs_[own];
    backlog.work_waiting += (turn.copies - listed.tasks) * std::min(job.time_limit, kYear);
    while (listed.tasks < turn.copies && backlog.waiting.size() < kMaxGoalJobs) {
      backlog.waiting.push_back(job.time_limit);
      tasks_[own].emplace_back(turn).copies = ++listed.tasks;
    }
    listed.tasks = turn.copies;
  }

  const Snapshot& snapshot_;
  std::vector<Backlog> backlogs_;
  /// Beside each backlog's waiting jobs.
  std::vector<std::vector<Turn>> tasks_;
  /// By job and class.
  std::map<std::pair<std::uint32_t, std::size_t>, Listed> jobs_;
};

}  // namespace

std::vector<Turn> order_by_class(const Snapshot& snapshot, const Holdings& holdings) {
  std::vector<Turn> turns = ClassOrder(snapshot, holdings).turns();
  GoalWork(snapshot, turns).add_turns(turns);
  const auto key_of = [&](std::uint32_t position) {
    const Turn& turn = turns[position];
    const Rank& rank = snapshot.component_at(turn.entry).rank;
    return std::tuple(!rank.in_reservation, turn.past_soft_limit, rank.preempted_by,
                      -std::int64_t{rank.tier},
                      turn.goal_start ? -2
                      : turn.overdue  ? -1
                                      : turn.load,
                      position);
  };
  std::vector<decltype(key_of(0))> keys;
  keys.reserve(turns.size());
  for (std::uint32_t position = 0; position < turns.size(); ++position)
    keys.push_back(key_of(position));
  std::ranges::sort(keys);
  std::vector<Turn> sorted;
  sorted.reserve(turns.size());
  for (const auto& key : keys)
    sorted.push_back(turns[std::get<std::tuple_size_v<decltype(key_of(0))> - 1>(key)]);
  return sorted;
}

std::vector<Backlog> backlogs_of(const Snapshot& snapshot) {
  return GoalWork(snapshot, ClassOrder(snapshot, derive_holdings(snapshot)).turns()).backlogs();
}

}  // namespace dovetail
