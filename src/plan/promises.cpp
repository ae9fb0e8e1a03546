#include "plan/promises.hpp"

#include <algorithm>
#include <deque>
#include <optional>
#include <span>
#include <unordered_map>
#include <utility>

#include "plan/booking_budget.hpp"
#include "plan/fallbacks.hpp"
#include "plan/heterogeneous.hpp"
#include "plan/slot_attempt.hpp"

namespace dovetail {
namespace {

/// A node that is gone gets a number that no node has.
void renumber_nodes(const Snapshot& snapshot, Promises& promises) {
  if (std::ranges::equal(snapshot.nodes, promises.nodes, {}, &Node::name)) return;
  const auto gone = static_cast<NodeIndex>(snapshot.nodes.size());
  std::unordered_map<std::string_view, NodeIndex> numbers;
  for (NodeIndex node = 0; node < gone; ++node) numbers.emplace(snapshot.nodes[node].name, node);
  for (auto& [id, fallbacks] : promises.by_job) {
    for (Fallback& fallback : fallbacks) {
      for (Fallback::Part& part : fallback.parts) {
        for (Share& share : part.layout) {
          const auto found = share.node < promises.nodes.size()
                                 ? numbers.find(promises.nodes[share.node])
                                 : numbers.end();
          share.node = found != numbers.end() ? found->second : gone;
        }
        std::ranges::sort(part.layout, {}, &Share::node);
      }
    }
  }
  promises.nodes.clear();
  for (const Node& node : snapshot.nodes) promises.nodes.push_back(node.name);
}

bool lies_within(const Layout& layout, const Layout& other) {
  return std::ranges::all_of(layout, [&](const Share& share) {
    const auto found = std::ranges::lower_bound(other, share.node, {}, &Share::node);
    return found != other.end() && found->node == share.node && found->taken.covers(share.taken);
  });
}

/// For each waiting job, the alternatives that may hold a fallback. Classes leave those that they
/// have replaced out of the queue.
std::vector<std::vector<std::uint32_t>> ways_to_promise(const Snapshot& snapshot) {
  std::vector<std::vector<std::uint32_t>> ways(snapshot.waiting.size());
  for (std::size_t entry = 0; entry < snapshot.queue.size(); ++entry) {
    const Component& lead = snapshot.component_at(entry);
    const QueueEntry& place = snapshot.queue[entry];
    if (lead.protection == Protection::booked && !lead.reclaims &&
        std::ranges::count(ways[place.job], place.alternative) == 0)
      ways[place.job].push_back(place.alternative);
  }
  return ways;
}

class PromiseKeeper {
 public:
  PromiseKeeper(const Snapshot& snapshot, Seconds slack, const NodeSet& silent)
      : snapshot_(snapshot),
        slack_(slack),
        silent_(silent),
        ways_(ways_to_promise(snapshot)),
        finder_(snapshot, policy_),
        budget_(snapshot),
        kept_(snapshot.waiting.size()) {}

  /// The old fallbacks go first and in the order of time, so that none can take another's place.
  /// One that has lost its own looks for another only after all the rest.
  void keep(const Promises& promises) {
    std::vector<std::pair<std::uint32_t, const Fallback*>> old;
    for (std::uint32_t position = 0; position < snapshot_.waiting.size(); ++position) {
      const WaitingJob& job = snapshot_.waiting[position];
      const auto known = promises.by_job.find(job.id);
      if (known == promises.by_job.end() || ways_[position].empty()) continue;
      // Of an array that has lost tasks, the rest have the earliest.
      for (const Fallback& fallback :
           std::span(known->second).first(std::min<std::size_t>(known->second.size(), job.copies)))
        old.emplace_back(position, &fallback);
    }
    std::ranges::stable_sort(old, {}, [](const auto& each) { return each.second->start; });
    std::erase_if(old, [&](const auto& each) { return stay(each.first, *each.second); });
    for (const auto& [job, fallback] : old) move(job, *fallback);
  }

  void add_new() {
    for (const QueueEntry& entry : snapshot_.queue) {
      if (snapshot_.waiting[entry.job].alternatives[entry.alternative].lead().past_queued_limit)
        continue;
      while (kept_[entry.job].size() < entry.copies &&
             budget_.allows(entry.job, count(entry.job))) {
        std::optional<Fallback> fallback = earliest(entry.job, snapshot_.now + slack_, kNever);
        // Its deadline or its reservation may leave no such slack.
        if (!fallback && slack_ > 0) fallback = earliest(entry.job, snapshot_.now, kNever);
        if (!fallback) break;
        book(entry.job, std::move(*fallback), kNever);
      }
    }
  }

  /// The tasks of an array are alike, so the next to start has the earliest.
  [[nodiscard]] std::vector<Fallback> fallbacks_of(std::uint32_t job) const {
    std::vector<Fallback> fallbacks;
    for (const Fallback* each : kept_[job]) fallbacks.push_back(*each);
    std::ranges::stable_sort(fallbacks, {}, &Fallback::start);
    return fallbacks;
  }

  std::vector<BrokenPromise> broken;

 private:
  [[nodiscard]] std::uint32_t count(std::uint32_t job) const {
    return static_cast<std::uint32_t>(kept_[job].size());
  }

  enum class Nodes : std::uint8_t { up, silent, lost };

  [[nodiscard]] Nodes nodes_of(const Fallback& fallback) const {
    Nodes worst = Nodes::up;
    for (const Fallback::Part& part : fallback.parts) {
      for (const Share& share : part.layout) {
        if (share.node < snapshot_.nodes.size() && snapshot_.nodes[share.node].usable) continue;
        worst = std::max(worst, contains(silent_, share.node) ? Nodes::silent : Nodes::lost);
      }
    }
    return worst;
  }

  /// The first time from `from` on at which the fallback's own nodes and the pools hold it.
  Seconds next_time_in_place(const Alternative& alternative, const Fallback& old, Seconds from,
                             Seconds margin) {
    Seconds start = std::max(snapshot_.now, from);
    for (Seconds tried = -1; std::exchange(tried, start) != start && start <= old.promised;) {
      for (std::size_t part = 0; part < old.parts.size(); ++part) {
        const Component& job = alternative.components[part];
        Availability& availability = finder_.calendar().availability(plain_view(job));
        const Layout& layout = old.parts[part].layout;
        const Seconds length =
            std::min(shortest_run(job) + margin, old.parts[part].end - old.start + margin);
        start = earliest_in_pools(availability, job, layout, start, length).start;
        for (const Share& share : layout) {
          const Timeline& timeline = availability.timeline(share.node);
          const Seconds until =
              timeline.holds_until({start, start + length}, share.taken, Tenancy::of(job.owner));
          if (until < start + length) start = timeline.steps().end_of(timeline.steps().at(until));
          if (start > old.promised) return start;
        }
      }
    }
    return start;
  }

  /// Whether the job keeps its nodes. It moves up on them until just the slack is left: all later
  /// fallbacks begin after its old start, so it cannot get in their way.
  bool stay(std::uint32_t position, const Fallback& old) {
    const Nodes nodes = nodes_of(old);
    if (nodes == Nodes::lost) return false;
    const WaitingJob& job = snapshot_.waiting[position];
    for (const std::uint32_t way : ways_[position]) {
      const Alternative& alternative = job.alternatives[way];
      if (alternative.components.size() != old.parts.size()) continue;
      if (nodes == Nodes::silent && old.promised >= snapshot_.now) {
        book(position, {.start = old.start, .alternative = way, .parts = old.parts}, old.promised);
        return true;
      }
      Seconds soonest = alternative.lead().eligible_since + slack_;
      for (const Component& each : alternative.components)
        soonest = std::max(soonest, each.not_before);
      if (soonest < old.start && stay_from(position, way, old, soonest, kPromiseMargin))
        return true;
      // A start that is late uses up the margin, so that short overruns do not add up.
      if (stay_from(position, way, old, old.start, 0)) return true;
    }
    return false;
  }

  /// The job may have been changed, so it is asked what it would take. That must be no more than it
  /// had.
  bool stay_from(std::uint32_t position, std::uint32_t way, const Fallback& old, Seconds from,
                 Seconds margin) {
    const WaitingJob& job = snapshot_.waiting[position];
    const Seconds start = next_time_in_place(job.alternatives[way], old, from, margin);
    if (start > (margin > 0 ? old.start - 1 : old.promised)) return false;
    std::optional<Fallback> found = find(job, way, {start, start}, margin, &old);
    if (!found) return false;
    for (std::size_t part = 0; part < old.parts.size(); ++part) {
      Fallback::Part& own = found->parts[part];
      const Fallback::Part& before = old.parts[part];
      // A job that starts now is offered better nodes if there are any, but those may be another's.
      if (start == snapshot_.now) own.layout = before.layout;
      if (own.end > before.end + std::max<Seconds>(0, start - old.start) ||
          !lies_within(own.layout, before.layout))
        return false;
      own.end = std::clamp(before.end, own.end, own.end + kPromiseMargin - margin);
    }
    book(position, std::move(*found), old.promised);
    return true;
  }

  void move(std::uint32_t position, const Fallback& old) {
    std::optional<Fallback> found = earliest(position, old.start, old.promised);
    if (!found) found = earliest(position, snapshot_.now, kNever);
    const bool holds = found && found->start <= old.promised;
    if (!holds) {
      const WaitingJob& job = snapshot_.waiting[position];
      const bool is_longer = !old.parts.empty() && shortest_run(job.alternatives.front().lead()) >
                                                       old.parts.front().end - old.start;
      using enum BrokenPromise::Cause;
      broken.push_back({job.id, old.promised, found ? found->start + kPromiseMargin : kNever,
                        nodes_of(old) != Nodes::up ? node_is_down
                        : is_longer                ? job_has_changed
                                                   : room_is_taken});
    }
    if (found) book(position, std::move(*found), holds ? old.promised : kNever);
  }

  std::optional<Fallback> earliest(std::uint32_t position, Seconds from, Seconds until) {
    const WaitingJob& job = snapshot_.waiting[position];
    std::optional<Fallback> best;
    for (const std::uint32_t way : ways_[position]) {
      if (auto found =
              find(job, way, {from, best ? best->start - 1 : until}, kPromiseMargin, nullptr))
        best = std::move(found);
    }
    return best;
  }

  /// A fallback counts on nobody being preempted, and on no more than --time-min. It may start at
  /// either end of `starts`.
  std::optional<Fallback> find(const WaitingJob& job, std::uint32_t way, Interval starts,
                               Seconds margin, const Fallback* old) {
    const auto [from, until] = starts;
    std::vector<Component> components = job.alternatives[way].components;
    for (Component& component : components) {
      component.not_before = std::max(component.not_before, from);
      component.time_limit = shortest_run(component) + margin;
      component.min_time = 0;
      if (component.deadline < kNever) component.deadline += margin;
      component.victim_set = -1;
    }
    const std::vector<Booking> before =
        old != nullptr ? as_previous(*old, from) : std::vector<Booking>();
    std::vector<const Booking*> previous;
    for (const Booking& each : before) previous.push_back(&each);
    std::vector<Slot> slots = find_heterogeneous(finder_, components, until, previous);
    if (slots.empty()) return std::nullopt;
    Fallback fallback{.start = slots.front().booking.time.start, .alternative = way};
    for (Slot& slot : slots)
      fallback.parts.push_back({slot.booking.time.end, std::move(slot.booking.layout)});
    return fallback;
  }

  void book(std::uint32_t job, Fallback fallback, Seconds promised) {
    fallback.promised = std::min(promised, fallback.start + kPromiseMargin);
    const Fallback& kept = all_.emplace_back(std::move(fallback));
    std::size_t nodes = 0;
    for (std::size_t part = 0; part < kept.parts.size(); ++part) {
      finder_.calendar().book(occupation_of(snapshot_.waiting[job], kept, part));
      nodes += kept.parts[part].layout.size();
    }
    budget_.count(job, count(job), nodes);
    kept_[job].push_back(&kept);
  }

  const Snapshot& snapshot_;
  Seconds slack_;
  const NodeSet& silent_;
  /// Beside Snapshot::waiting.
  std::vector<std::vector<std::uint32_t>> ways_;
  BackfillPolicy policy_;
  SlotFinder finder_;
  BookingBudget budget_;
  /// The calendar points into these.
  std::deque<Fallback> all_;
  /// Beside Snapshot::waiting.
  std::vector<std::vector<const Fallback*>> kept_;
};

}  // namespace

void Promises::note_starts(const Plan& plan) {
  for (const Booking& booking : plan.bookings) {
    const auto job = booking.started ? by_job.find(booking.job) : by_job.end();
    if (job == by_job.end()) continue;
    job->second.erase(job->second.begin() + booking.fallback);
    if (job->second.empty()) by_job.erase(job);
  }
}

std::vector<BrokenPromise> keep_promises(Snapshot& snapshot, Seconds slack, Promises& promises,
                                         const NodeSet& silent) {
  renumber_nodes(snapshot, promises);
  PromiseKeeper keeper(snapshot, slack, silent);
  keeper.keep(promises);
  keeper.add_new();
  promises.by_job.clear();
  for (std::uint32_t position = 0; position < snapshot.waiting.size(); ++position) {
    WaitingJob& job = snapshot.waiting[position];
    job.fallbacks = keeper.fallbacks_of(position);
    if (!job.fallbacks.empty()) promises.by_job[job.id] = job.fallbacks;
  }
  promises.broken += keeper.broken.size();
  return std::move(keeper.broken);
}

}  // namespace dovetail
