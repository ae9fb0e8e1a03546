// The one sentence on why a job waits, with the resource and the numbers.
#include <fmt/core.h>

#include <algorithm>
#include <string>

#include "cli/live_report.hpp"
#include "cli/terminal.hpp"
#include "model/weights.hpp"
#include "placement/footprint.hpp"
#include "text/hostlist.hpp"
#include "text/words.hpp"

namespace dovetail::cli {
namespace {

using explain::Misfit;

std::string are(std::int64_t count) {
  return count == 0 ? "none is" : format_count(count) + (count == 1 ? " is" : " are");
}

std::string scarcity_words(const explain::Scarcity& scarcity, Seconds now) {
  using enum explain::Scarcity::Resource;
  const std::string tres = scarcity.resource == cores     ? "core"
                           : scarcity.resource == devices ? "gres/" + scarcity.kind
                                                          : "mem";
  std::string text = "needs " + explain::amount_of_tres(tres, scarcity.need);
  if (scarcity.nodes == 0) {
    text += "; " + are(scarcity.free) + " free now";
  } else if (scarcity.nodes > 1) {
    text += fmt::format(" on each of {} nodes; {} that free now", scarcity.nodes,
                        scarcity.free == 0   ? "none has"
                        : scarcity.free == 1 ? "1 has"
                                             : format_count(scarcity.free) + " have");
  } else if (scarcity.free == 0) {
    text += " on one node; none is free now";
  } else {
    text += " on one node; at most " +
            (tres == "mem" ? format_memory(scarcity.free) + " is" : are(scarcity.free)) +
            " free now";
  }
  if (scarcity.enough_at < kNever)
    text += ", and enough from " + format_time(scarcity.enough_at, now);
  return text;
}

/// The builder names a limit as sacctmgr does: "GrpTRES cpu of account physics".
std::string tres_of_pool(const Pool& pool) {
  if (pool.kind == Pool::Kind::licence) return "licence";
  if (pool.kind == Pool::Kind::throttle) return "task";
  if (pool.kind == Pool::Kind::ownership) return "core";
  if (pool.kind == Pool::Kind::gpu_ownership) return "gres/gpu";
  const std::vector<std::string_view> words = text::split(pool.name, " ");
  return words.size() > 1 && words[1] != "of" ? std::string(words[1]) : kJobs;
}

class VerdictWriter {
 public:
  VerdictWriter(const explain::PlannedCluster& cluster, const explain::Why& why)
      : cluster_(cluster),
        snapshot_(cluster.snapshot()),
        why_(why),
        job_(*why.job),
        obstacles_(why.obstacles) {}

  [[nodiscard]] std::string sentence() const {
    if (job_.state != JobFacts::State::pending) return after_start();
    if (why_.omitted) return "It has no place in the plan: " + omission() + ".";
    if (cluster_.facts().hides_the_queue() || !why_.slot || why_.is_dependent)
      return "It waits: " + explain::describe_hold(cluster_, job_) + chain() + ".";
    const Booking& slot = *why_.slot;
    if (!slot.started) return cause(slot) + booting(slot.layout);
    return "It can start now, on " + explain::node_list(snapshot_, slot.layout) +
           (slot.victims.empty()
                ? ""
                : ", once it has preempted " + counted(slot.victims.size(), "job")) +
           "." + booting(slot.layout);
  }

 private:
  [[nodiscard]] std::string at(Seconds time) const { return format_time(time, snapshot_.now); }
  [[nodiscard]] std::uint32_t nodes(Misfit misfit) const {
    return value_or(obstacles_.nodes, misfit, 0);
  }

  [[nodiscard]] std::string after_start() const {
    const bool preempted = job_.preempt_time > 0;
    const auto is_asleep = [&](const Holding& each) {
      return each.node < snapshot_.nodes.size() && snapshot_.nodes[each.node].boot_time > 0;
    };
    switch (job_.state) {
      case JobFacts::State::running:
        if (preempted) return "It has been preempted, and must leave by " + at(job_.end_time) + ".";
        if (std::ranges::any_of(job_.holdings, is_asleep))
          return "It got its nodes at " + at(job_.start_time) + ", and waits for them to power up.";
        return "It has been running since " + at(job_.start_time) + ".";
      case JobFacts::State::suspended:
        return job_.priority == 0
                   ? "It is suspended by an administrator."
                   : "It is suspended for a job that has preempted it or shares its cores.";
      case JobFacts::State::completing:
        return std::string(preempted ? "It was preempted" : "It has stopped") +
               ", and its nodes are cleaning up.";
      default:
        return preempted ? "It was preempted at " + at(job_.preempt_time) + ", and has ended."
                         : "It has ended.";
    }
  }

  [[nodiscard]] std::string chain() const {
    const JobFacts* first = why_.chain.job;
    if (first == nullptr) return "";
    std::string state = "is suspended or ending";
    if (first->state == JobFacts::State::running) state = "runs until " + at(first->end_time);
    if (first->state == JobFacts::State::pending) {
      state = first->reason == "DependencyNeverSatisfied"
                  ? "can never start, as " + first->dependency + " can no longer come true"
              : first->planned_start() > 0
                  ? "is planned for " + at(first->planned_start())
                  : "waits because " + explain::describe_hold(cluster_, *first);
    }
    return why_.chain.steps == 1 ? fmt::format("; job {} {}", explain::label_of(*first), state)
                                 : fmt::format("; the chain goes back {} steps to job {}, which {}",
                                               why_.chain.steps, explain::label_of(*first), state);
  }

  [[nodiscard]] std::string down_nodes() const {
    constexpr std::size_t kLongestList = 60;
    Names names;
    for (const NodeIndex node : explain::nodes_for(snapshot_, *why_.entry)) {
      if (!snapshot_.nodes[node].usable) names.push_back(snapshot_.nodes[node].name);
    }
    const std::string list = compress_names(names);
    return (list.size() > kLongestList ? counted(names.size(), "node") : list) +
           (names.size() == 1 ? " is" : " are") + " down or drained";
  }

  [[nodiscard]] std::string omission() const {
    if (*why_.omitted != Omission::Cause::policy && nodes(Misfit::down) > 0 &&
        (*why_.omitted == Omission::Cause::nodes_unusable || !job_.required_nodes.empty())) {
      return down_nodes() + ", and it cannot run on the rest";
    }
    for (const explain::PoolShortage& each : obstacles_.pools) {
      if (each.enough_at == kNever) return "it is too large for " + pool_words(snapshot_, each);
    }
    if (*why_.omitted == Omission::Cause::no_slot && job_.deadline > 0)
      return "it cannot end by its deadline, " + at(job_.deadline);
    return explain::describe(*why_.omitted);
  }

  [[nodiscard]] std::string cause(const Booking& slot) const {
    if (why_.entry->not_before > snapshot_.now) {
      const std::string begin = at(why_.entry->not_before);
      return (job_.restarts > 0 ? "It was preempted or requeued, and waits for its begin time, "
                                : "It waits for its begin time, ") +
             begin + (slot.wait == Wait::nodes ? ", and then for nodes." : ".");
    }
    if (slot.wait == Wait::reservation) {
      return "It waits for its reservation, which begins at " + at(slot.time.start) + ".";
    }
    const auto pool = std::ranges::find(obstacles_.pools, slot.pool, &explain::PoolShortage::pool);
    if (slot.wait == Wait::pool && pool != obstacles_.pools.end())
      return "It waits for " + pool_words(snapshot_, *pool) + ".";
    if (slot.wait == Wait::nodes && obstacles_.lacks_nodes) return for_nodes(slot);
    if (!obstacles_.pools.empty())
      return "It waits for " + pool_words(snapshot_, obstacles_.pools.front()) + ".";
    if (why_.tasks_before > 0)
      return "It waits behind " + counted(why_.tasks_before, "earlier task") + " of its array.";
    if (job_.group != 0) return "It waits for another of its components, as they start together.";
    return "It waits for " + explain::waits_for(snapshot_, slot) + ".";
  }

  /// The reservation whose end the job starts at, or else any that is in its way.
  [[nodiscard]] std::string reservation(const Booking* slot) const {
    for (std::size_t position = 0; position < snapshot_.reservations.size(); ++position) {
      const Reservation& each = snapshot_.reservations[position];
      if (std::ranges::count(obstacles_.reservations, position) == 0) continue;
      for (const Interval& window : each.windows) {
        if (slot != nullptr && window.end != slot->time.start) continue;
        return fmt::format("{} {}reservation {}, from {} until {}",
                           window.start > snapshot_.now ? "Its time limit reaches into the"
                                                        : "Its nodes are in the",
                           each.maintenance ? "maintenance " : "", each.name, at(window.start),
                           at(window.end));
      }
    }
    return "";
  }

  [[nodiscard]] std::string for_nodes(const Booking& slot) const {
    if (const std::string text = reservation(&slot); !text.empty()) return text + ".";
    const std::size_t ahead = obstacles_.jobs_ahead + why_.tasks_before;
    const std::string behind =
        ahead > 0 ? "is behind " + counted(ahead, "job") + " on its nodes" : "";
    const std::string down = nodes(Misfit::down) > 0 ? " Also, " + down_nodes() + "." : "";
    if (obstacles_.scarcity) {
      return "It " + behind + (ahead > 0 ? ", and " : "") +
             scarcity_words(*obstacles_.scarcity, snapshot_.now) + "." + down;
    }
    const auto first = std::ranges::min_element(obstacles_.blockers, {}, [](const auto& each) {
      return each.running ? kNever : each.time.start;
    });
    if (first != obstacles_.blockers.end() && !first->running && nodes(Misfit::promised) > 0) {
      return fmt::format("It {}: the room that is free now is kept for job {} from {}.{}",
                         behind.empty() ? "would delay a job ahead" : behind,
                         explain::label_of(*cluster_.job(first->job)), at(first->time.start), down);
    }
    if (nodes(Misfit::reserved) > 0 && !obstacles_.reservations.empty())
      return reservation(nullptr) + "." + down;
    return "It " + behind + (ahead > 0 ? ", and " : "") + "waits for " + scattered() + "." + down;
  }

  /// There is enough of everything, but not as the job needs it.
  [[nodiscard]] std::string scattered() const {
    if (nodes(Misfit::not_ready) > 0)
      return counted(nodes(Misfit::not_ready), "node") + " to finish cleaning up or powering down";
    if (nodes(Misfit::not_shared) > 0)
      return "a node that it need not share with another user or class";
    const std::uint32_t lacking = nodes(Misfit::memory_in_use) + nodes(Misfit::devices_in_use);
    if (lacking > 0) {
      return fmt::format("{}, which is in use on {} with free cores",
                         nodes(Misfit::memory_in_use) > 0 ? "memory" : "a GPU or other device",
                         counted(lacking, "node"));
    }
    if (obstacles_.block_cpus > 0)
      return fmt::format("a layout in blocks of {}, as the free cores are scattered",
                         obstacles_.block_cpus);
    return "nodes that stay free for its whole time limit";
  }

  [[nodiscard]] std::string booting(const Layout& layout) const {
    Seconds longest = 0;
    for (const Share& share : layout)
      longest = std::max(longest, snapshot_.nodes[share.node].boot_time);
    if (longest == 0) return "";
    return " Its nodes are powered down, and may take " + format_duration(longest) + " to boot.";
  }

  const explain::PlannedCluster& cluster_;
  const Snapshot& snapshot_;
  const explain::Why& why_;
  const JobFacts& job_;
  const explain::Obstacles& obstacles_;
};

}  // namespace

std::string format_memory(std::int64_t megabytes) {
  const std::string words = explain::amount_of_tres("mem", megabytes);
  return words.substr(0, words.rfind(" of "));
}

std::string pool_words(const Snapshot& snapshot, const explain::PoolShortage& shortage) {
  const Pool& pool = snapshot.pools[shortage.pool];
  const std::string tres = tres_of_pool(pool);
  const bool by_time = pool.kind == Pool::Kind::time_to_run;
  const std::int64_t parts = pool.kind == Pool::Kind::gpu_ownership ? kPartsOfGpu
                             : tres == "node"                       ? kNodeParts
                                                                    : 1;
  const std::int64_t unit = parts * (by_time ? kMinute : 1);
  const auto number = [&](std::int64_t amount) {
    const std::int64_t units = divide_up(amount, unit);
    return tres == "mem" ? format_memory(units) : std::to_string(units);
  };
  // A job's nodes are known only once it has a slot.
  const std::string need = shortage.need > 0 ? ", and it needs " + number(shortage.need) : "";
  const bool has_room = shortage.used + shortage.need <= pool.capacity;
  return fmt::format("{}: running jobs have {} of the {}{}{}{}", explain::describe(pool),
                     number(shortage.used), explain::amount_of_tres(tres, pool.capacity / unit),
                     by_time ? " times minutes" : "",
                     has_room ? ", jobs ahead or reservations have booked more" : "", need);
}

std::string verdict_of(const explain::PlannedCluster& cluster, const explain::Why& why) {
  return VerdictWriter(cluster, why).sentence();
}

}  // namespace dovetail::cli
