#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <unordered_set>
#include <utility>

#include "cli/class_words.hpp"
#include "cli/live_report.hpp"
#include "cli/terminal.hpp"
#include "explain/changes.hpp"
#include "placement/span.hpp"

namespace dovetail::cli {
namespace {

using explain::Why;
using Rows = std::vector<std::vector<std::string>>;

constexpr std::size_t kBlockersShown = 8;

/// In the order of Exclusion, and of explain::Misfit.
constexpr auto kExclusions = std::to_array<NodeCount>({
    {"outside_partition", "outside its partition"},
    {"outside_reservation", "outside its reservation"},
    {"lack_features", "without the features that it asks for"},
    {"lack_devices", "without the devices that it asks for"},
    {"excluded", "excluded with -x"},
    {"owned_by_others", "outside its class's share, or owned by a class that cannot lend to it"},
});
constexpr auto kMisfits = std::to_array<NodeCount>({
    {"down", "down or drained"},
    {"too_small", "too small, or of the wrong size for its layout"},
    {"not_ready", "completing a job, or powering down"},
    {"reserved", "reserved before it would end"},
    {"cores_in_use", "with too few free cores"},
    {"memory_in_use", "with too little free memory"},
    {"devices_in_use", "with too few free GPUs or other devices"},
    {"not_shared", "kept for the jobs of another user or class"},
    {"promised", "free now, but promised to a job ahead before it would end"},
    {"fit", "with room for it, or for a part of it"},
});
static_assert(kExclusions.size() == static_cast<std::size_t>(Exclusion::none));
static_assert(kMisfits.size() == static_cast<std::size_t>(explain::Misfit::none) + 1);

std::string section(std::string_view title, std::string_view body) {
  if (body.empty()) return "";
  std::string text = "\n" + styled(Style::bold, printable(title)) + "\n";
  for (std::size_t end = 0; (end = body.find('\n')) != std::string_view::npos;
       body.remove_prefix(end + 1)) {
    text.append(end > 0 ? "  " : "").append(body.substr(0, end + 1));
  }
  return text;
}

std::string heading(const Why& why) {
  const JobFacts& job = *why.job;
  const auto cpus = job.tres.find("cpu");
  std::string text =
      fmt::format("Job {} \"{}\" of {}", explain::label_of(job, why.task), job.name, job.user);
  if (!job.account.empty()) text += " in account " + job.account;
  if (cpus != job.tres.end()) text += ": " + counted(static_cast<std::size_t>(cpus->second), "CPU");
  if (const auto gpus = job.tres.find("gres/gpu"); gpus != job.tres.end())
    text += " and " + counted(static_cast<std::size_t>(gpus->second), "GPU");
  if (cpus != job.tres.end() && job.time_limit > 0 && job.time_limit != kYear)
    text += " for " + format_duration(job.time_limit);
  return styled(Style::bold, printable(text)) + "\n";
}

std::string outlook_text(const Why& why, const Facts& facts) {
  if (why.tasks_before > 0) return "";
  const auto at = [&](Seconds time) { return format_time(time, facts.now); };
  const Outlook& outlook = why.job->outlook;
  const explain::LikelyStart likely =
      explain::likely_start(*why.job, true, why.slot->time.start, facts.now);
  std::string text =
      likely.is_forecast
          ? fmt::format("Likely start: {}, in {}; four times in five between {} and {}.\n",
                        at(likely.start), format_duration(likely.start - facts.now),
                        at(likely.earliest), at(likely.latest))
          : "Likely start: the same, as there is no forecast from a history of run times yet.\n";
  if (outlook.promised != 0) text += "It is promised a start by " + at(outlook.promised) + ".\n";
  if (outlook.overdue) {
    text += "Later arrivals have pushed it back by " +
            format_duration(facts.settings.promise_slack) +
            " (PromiseSlack), so it now goes first in its tier.\n";
  }
  return text;
}

std::string start_text(const explain::PlannedCluster& cluster, const Why& why) {
  if (!why.slot || why.slot->started) return "";
  const Seconds now = cluster.snapshot().now;
  const Seconds start = why.slot->time.start;
  std::string text =
      fmt::format("{} start: {}, in {}", why.slot->guaranteed ? "Planned" : "Estimated",
                  format_time(start, now), format_duration(std::max<Seconds>(0, start - now)));
  if (!why.slot->layout.empty())
    text += ", on " + printable(explain::node_list(cluster.snapshot(), why.slot->layout));
  text += why.slot->guaranteed ? ".\n"
          : why.is_dependent   ? ". It books nothing until its dependencies are met.\n"
                               : ". Jobs behind it may overtake it.\n";
  const Seconds published = why.job->planned_start();
  if (published > 0 && why.tasks_before == 0 && std::abs(published - start) > kMinute) {
    text += fmt::format("The controller has published {}.\n", format_time(published, now));
  }
  return text + outlook_text(why, cluster.facts());
}

std::string blockers_text(const explain::PlannedCluster& cluster, const Why& why) {
  const Seconds now = cluster.snapshot().now;
  // Those that end last on its planned nodes are the ones that decide its start.
  std::vector<explain::Blocker> blockers = why.obstacles.blockers;
  std::ranges::stable_sort(blockers, {}, [](const explain::Blocker& each) {
    return std::pair(!each.direct, each.direct ? -each.time.end : 0);
  });
  Rows rows{{"JOB", "USER", "STATE", "FROM", "UNTIL", ""}};
  const auto time = [&](Seconds when) { return when > 0 ? format_time(when, now) : "-"; };
  for (const explain::Blocker& blocker :
       std::span(blockers).first(std::min(blockers.size(), kBlockersShown))) {
    const JobFacts& job = *cluster.job(blocker.job);
    rows.push_back({explain::label_of(job), job.user, blocker.running ? "running" : "waiting",
                    time(blocker.time.start), time(blocker.time.end),
                    blocker.decides  ? "decides its start"
                    : blocker.direct ? "goes first"
                                     : ""});
  }
  std::string text = blockers.empty() ? "" : format_table(rows, "llllll");
  if (blockers.size() > kBlockersShown) {
    text += fmt::format("and {} more; --json lists all\n",
                        format_count(static_cast<std::int64_t>(blockers.size() - kBlockersShown)));
  }
  return text;
}

std::string shortages_text(const Snapshot& snapshot, const explain::Obstacles& obstacles) {
  std::string text;
  for (const explain::PoolShortage& shortage : obstacles.pools) {
    text += printable(pool_words(snapshot, shortage)) +
            (shortage.enough_at < kNever
                 ? "; there is enough from " + format_time(shortage.enough_at, snapshot.now)
                 : "; there is never enough") +
            "\n";
  }
  for (const std::uint32_t position : obstacles.reservations) {
    const Reservation& reservation = snapshot.reservations[position];
    const Interval& window = reservation.windows.front();
    text += printable(fmt::format("reservation {}: from {} until {}", reservation.name,
                                  format_time(window.start, snapshot.now),
                                  format_time(window.end, snapshot.now))) +
            "\n";
  }
  return text;
}

std::string nodes_text(const Why& why) {
  std::string text;
  for (const NodeCount& each : node_counts(why)) {
    text += fmt::format("{:>6}  {}\n", format_count(each.count), each.words);
  }
  return text;
}

std::string priority_text(const Why& why) {
  std::string text = "Priority " + format_count(why.priority);
  if (why.job->priority_by_hand) text += ", set by hand";
  std::string_view sign = " = ";
  for (const Factor& factor :
       why.factors != nullptr ? factors_of(why.factors->points) : std::vector<Factor>()) {
    if (std::llround(factor.points) == 0) continue;
    text += fmt::format("{}{} {}", sign, factor.words, format_count(std::llround(factor.points)));
    sign = " + ";
  }
  text += "\n";
  if (why.entry != nullptr && why.entry->rank.priority != why.priority) {
    text +=
        "All its components queue with priority " + format_count(why.entry->rank.priority) + ".\n";
  }
  if (why.levels.empty()) return text;
  Rows rows{{"FAIR SHARE OF", "SHARES", "USAGE", "USERS AHEAD", ""}};
  for (const auto& [name, level] : why.levels) {
    rows.push_back({name, fmt::format("{:.1f}%", 100 * level.shares),
                    fmt::format("{:.1f}%", 100 * level.usage),
                    format_count(static_cast<std::int64_t>(level.users_ahead)),
                    level.costliest ? "costs it most" : ""});
  }
  return text + format_table(rows, "lrrrl");
}

std::string advice_text(const explain::PlannedCluster& cluster, const Why& why) {
  std::string text;
  for (const Remedy& remedy : remedies_of(why)) {
    text += printable(remedy.words) + "\n";
    if (!remedy.command.empty())
      text += "  " + styled(Style::green, printable(remedy.command)) + "\n";
  }
  const bool starts = why.slot && why.slot->started;
  if (!text.empty() || why.entry == nullptr || starts || cluster.facts().hides_the_queue()) {
    return section("It would start now with", text);
  }
  return "\nNo modest change would start it now. `dovetail free` shows what could.\n";
}

}  // namespace

const std::string* class_of(const explain::PlannedCluster& cluster, const Why& why) {
  if (why.entry == nullptr || why.entry->owner.service_class == kNoClass) return nullptr;
  return &cluster.snapshot()
              .classes[static_cast<std::size_t>(why.entry->owner.service_class)]
              .settings.name;
}

std::vector<NodeCount> node_counts(const Why& why) {
  std::vector<NodeCount> counts;
  const auto add = [&](const auto& names, const auto& found) {
    for (const auto& [reason, count] : found) {
      counts.push_back(names.at(static_cast<std::size_t>(reason)));
      counts.back().count = count;
    }
  };
  add(kExclusions, why.excluded_nodes);
  if (why.nodes_in_other_partitions > 0) {
    counts.push_back({"in_other_partitions",
                      "in its other partitions, where it would start no sooner",
                      why.nodes_in_other_partitions});
  }
  add(kMisfits, why.obstacles.nodes);
  return counts;
}

std::vector<Factor> factors_of(const priority::Points& points) {
  return {{"age", "age", points.age},
          {"association", "association", points.association},
          {"fairshare", "fair share", points.fairshare},
          {"job_size", "job size", points.job_size},
          {"partition", "partition", points.partition},
          {"qos", "QOS", points.qos},
          {"tres", "TRES", points.tres},
          {"site", "site", static_cast<double>(points.site)},
          {"nice", "nice", static_cast<double>(-points.nice)}};
}

std::vector<Remedy> remedies_of(const Why& why) {
  const JobFacts& job = *why.job;
  const explain::Advice& advice = why.advice;
  // The id of an array's waiting tasks would name those that run, too.
  const std::string id = job.array_id != 0
                             ? fmt::format("{}_{}", job.array_id, why.task.value_or(job.array_task))
                             : std::to_string(job.id);
  const std::string scontrol = why.cluster.empty() ? "scontrol" : "scontrol -M " + why.cluster;
  const std::string update = scontrol + " update JobId=" + id;
  std::vector<Remedy> remedies;
  if (advice.time_limit) {
    const bool flexible = job.min_time > *advice.time_limit;
    remedies.push_back({"a time limit of " + format_duration(*advice.time_limit) +
                            ", which only an administrator can raise again",
                        fmt::format("{} {}={}", update, flexible ? "TimeMin" : "TimeLimit",
                                    *advice.time_limit / kMinute)});
  }
  if (advice.span) {
    remedies.push_back(
        {fmt::format("blocks of {}, if it can run on more nodes (this replaces its comment)",
                     counted(static_cast<std::size_t>(advice.span->block), "core")),
         fmt::format("{} Comment='{}'", update, to_string(*advice.span))});
  }
  if (advice.partition) {
    remedies.push_back(
        {"partition " + *advice.partition, update + " Partition=" + *advice.partition});
  }
  if (advice.memory_mb) {
    const bool per_cpu = job.geometry.memory_is_per_cpu;
    remedies.push_back(
        {format_memory(*advice.memory_mb) + " of memory for each " + (per_cpu ? "CPU" : "node"),
         fmt::format("{} MinMemory{}={}", update, per_cpu ? "CPU" : "Node", *advice.memory_mb)});
  }
  if (advice.gpu_type) {
    remedies.push_back({fmt::format("--gres=gpu:{}:{}, if it is cancelled and submitted again",
                                    *advice.gpu_type, explain::gpus_of(job)->per_node),
                        ""});
  }
  if (advice.qos) remedies.push_back({"QOS " + *advice.qos, update + " QOS=" + *advice.qos});
  if (advice.top)
    remedies.push_back({"the first place among its owner's jobs", scontrol + " top " + id});
  if (advice.begin_now) remedies.push_back({"no begin time", update + " StartTime=now"});
  if (advice.release) remedies.push_back({"its hold lifted", scontrol + " release " + id});
  return remedies;
}

std::vector<JobLine> lines_for(explain::PlannedCluster& cluster, const std::string& user) {
  // Each sentence takes a look at all nodes and all jobs ahead.
  constexpr std::size_t kMostSentences = 200;
  const explain::Agenda agenda = explain::agenda_of(cluster, {.users = user});
  std::vector<JobLine> lines;
  std::unordered_set<JobId> listed;
  for (const explain::Item& item : agenda.waiting) {
    if (listed.insert(item.job->id).second)
      lines.push_back({item.job, item.time.start, "It waits for " + item.waits_for + "."});
  }
  for (const explain::Unplanned& each : agenda.unplanned)
    lines.push_back({each.job, 0, "It waits: " + each.cause + "."});
  std::vector<explain::NamedJob> jobs;
  for (std::size_t i = 0; i < std::min(lines.size(), kMostSentences); ++i)
    jobs.push_back({lines[i].job});
  const std::vector<Why> whys = explain::survey_jobs(cluster, jobs);
  for (std::size_t i = 0; i < whys.size(); ++i) lines[i].summary = verdict_of(cluster, whys[i]);
  return lines;
}

std::string lines_text(const Facts& facts, const std::string& user,
                       const std::vector<JobLine>& lines) {
  if (lines.empty()) return printable("No job of " + user + " waits.") + "\n" + caveats_text(facts);
  Rows rows{{"JOB", "NAME", "START", "WHY"}};
  for (const JobLine& line : lines) {
    rows.push_back({explain::label_of(*line.job), line.job->name,
                    line.start > 0 ? format_time(line.start, facts.now) : "-", line.summary});
  }
  return format_table(rows, "llll") +
         "\n`dovetail why JOB` says more, and what would start the job now.\n" +
         caveats_text(facts);
}

std::string why_text(const explain::PlannedCluster& cluster, const Why& why) {
  std::string text =
      heading(why) + styled(Style::yellow, printable(verdict_of(cluster, why))) + "\n";
  if (why.job->state != JobFacts::State::pending) return text;
  if (why.job->copies > 1 && !why.task) text += "This is about the first of its tasks that wait.\n";
  if (why.job->restarts > 0) {
    text += "It has been requeued " + counted(why.job->restarts, "time") +
            ", after preemption, a failure or a command.\n";
  }
  text += class_lines(cluster.snapshot(), why.entry);
  text += start_text(cluster, why);
  text += section("In its way",
                  shortages_text(cluster.snapshot(), why.obstacles) + blockers_text(cluster, why));
  text += section("Nodes", nodes_text(why));
  const std::string rank =
      why.rank == 0 ? "Rank"
                    : fmt::format("Rank {} of {} in the queue, {} of {} in its partition", why.rank,
                                  why.waiting, why.rank_in_partition, why.waiting_in_partition);
  if (why.job->priority > 0) text += section(rank, priority_text(why));
  return text + advice_text(cluster, why) + caveats_text(cluster.facts());
}

}  // namespace dovetail::cli
