// `why A B`.
#include <fmt/core.h>

#include <cmath>
#include <string>
#include <vector>

#include "cli/live_report.hpp"
#include "cli/terminal.hpp"

namespace dovetail::cli {
namespace {

using explain::Comparison;
using explain::Contender;

std::string name_of(const Contender& job) { return explain::label_of(*job.why.job, job.why.task); }

std::string ground_words(const explain::PlannedCluster& cluster, const Comparison& comparison) {
  using enum Comparison::Ground;
  const auto& [ahead, behind, ground] = comparison;
  const auto tier_of = [&](const Contender& job) {
    const PartitionFacts* partition = cluster.partition(job.partition);
    return fmt::format("partition {} has PriorityTier={}", job.partition,
                       partition != nullptr ? partition->tier : 0);
  };
  switch (ground) {
    case eligibility:
      return "the other is not in the queue, as " +
             explain::describe_hold(cluster, *behind.why.job);
    case soft_limit:
      return "the other is past a soft limit";
    case service_class:
      return "its service class has its turn first";
    case expedited:
      return "it was requeued with --requeue=expedite";
    case preemption:
      return "the other's QOS can be preempted";
    case reservation:
      return "it has a reservation";
    case tier:
      return tier_of(ahead) + ", and " + tier_of(behind);
    case priority:
      return fmt::format("its priority is higher by {}",
                         format_count(std::int64_t{ahead.why.priority} - behind.why.priority));
    default:
      return "their priorities are equal, and it was submitted first";
  }
}

/// Why the job of lower rank starts first, if it does.
std::string overtaking_words(const explain::PlannedCluster& cluster, const Comparison& comparison) {
  const auto& [ahead, behind, ground] = comparison;
  const Seconds now = cluster.facts().now;
  if (behind.time.start >= ahead.time.start) return "";
  const std::string starts = fmt::format(" Job {} {} first, at {}", name_of(behind),
                                         behind.time.start < now ? "started" : "starts",
                                         format_time(behind.time.start, now));
  if (behind.time.start <= ahead.why.job->eligible_time)
    return starts + ", before job " + name_of(ahead) + " was in the queue.";
  if (ahead.time.start == kNever)
    return starts + ", as job " + name_of(ahead) + " has no place in the plan.";
  if (behind.time.end > ahead.time.start)
    return starts + ", in room that job " + name_of(ahead) + " does not need.";
  return fmt::format(
      "{}: it is backfilled into a gap, and ends by {}. Job {} cannot start before {}.", starts,
      format_time(behind.time.end, now), name_of(ahead), format_time(ahead.time.start, now));
}

std::string factor_table(const Comparison& comparison) {
  const auto& [ahead, behind, ground] = comparison;
  std::vector<std::vector<std::string>> rows{
      {"POINTS FOR", name_of(ahead), name_of(behind), "DIFFERENCE"}};
  const auto add = [&](std::string_view words, double first, double second) {
    const std::int64_t difference = std::llround(first - second);
    rows.push_back({std::string(words), format_count(std::llround(first)),
                    format_count(std::llround(second)),
                    (difference > 0   ? "+"
                     : difference < 0 ? "-"
                                      : "") +
                        format_count(std::abs(difference))});
  };
  if (ahead.points && behind.points) {
    const std::vector<Factor> ours = factors_of(*ahead.points);
    const std::vector<Factor> theirs = factors_of(*behind.points);
    for (std::size_t i = 0; i < ours.size(); ++i) {
      if (std::llround(ours[i].points) != 0 || std::llround(theirs[i].points) != 0)
        add(ours[i].words, ours[i].points, theirs[i].points);
    }
  }
  add("priority", ahead.why.priority, behind.why.priority);
  return format_table(rows, "lrrr");
}

}  // namespace

std::string comparison_summary(const explain::PlannedCluster& cluster,
                               const Comparison& comparison) {
  if (comparison.ahead.why.entry == nullptr && comparison.behind.why.entry == nullptr &&
      comparison.ahead.time.start == kNever && comparison.behind.time.start == kNever) {
    return "Neither job is in the queue; `dovetail why` says why for each.";
  }
  return fmt::format("Job {} ranks ahead of job {}: {}.{}", name_of(comparison.ahead),
                     name_of(comparison.behind), ground_words(cluster, comparison),
                     overtaking_words(cluster, comparison));
}

std::string comparison_text(const explain::PlannedCluster& cluster, const Comparison& comparison) {
  const auto& [ahead, behind, ground] = comparison;
  std::string text = styled(Style::yellow, printable(comparison_summary(cluster, comparison))) +
                     "\n\n" + factor_table(comparison);
  for (const Contender* job : {&ahead, &behind}) {
    if (job->why.job->priority_by_hand) {
      text += "The priority of job " + name_of(*job) + " was set by hand.\n";
    } else if (job->points && job->why.factors == nullptr) {
      text +=
          "Slurm keeps no factors for job " + name_of(*job) + ", so they are worked out again.\n";
    }
  }
  if (ahead.level && behind.level) {
    std::vector<std::vector<std::string>> rows{{"JOB", "THE TREE PARTS AT", "SHARES", "USAGE"}};
    for (const Contender* job : {&ahead, &behind}) {
      rows.push_back({name_of(*job), job->level->name,
                      fmt::format("{:.1f}%", 100 * job->level->level.shares),
                      fmt::format("{:.1f}%", 100 * job->level->level.usage)});
    }
    text += "\n" + format_table(rows, "llrr");
  }
  return text + caveats_text(cluster.facts());
}

}  // namespace dovetail::cli
