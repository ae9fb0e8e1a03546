// `when` and `free`: the answers about a job that is not submitted yet.
#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <vector>

#include "cli/class_words.hpp"
#include "cli/live_report.hpp"
#include "cli/terminal.hpp"
#include "explain/changes.hpp"

namespace dovetail::cli {
namespace {

using explain::Prospect;

std::string start_words(const Prospect& prospect, Seconds now) {
  if (!prospect.slot) return "never";
  if (prospect.slot->started) return "now";
  return fmt::format("{}{}, in {}", prospect.slot->guaranteed ? "" : "about ",
                     format_time(prospect.start(), now), format_duration(prospect.start() - now));
}

std::string gpu_options(const DeviceRequest& gpus) {
  std::string options;
  const auto add = [&](const char* option, std::int64_t count) {
    if (count > 0) options += fmt::format(" {}{}:{}", option, gpus.type, count);
  };
  add("--gres=gpu:", gpus.per_node);
  add("--gpus=", gpus.per_job);
  add("--gpus-per-task=", gpus.per_task);
  return options.substr(std::min<std::size_t>(1, options.size()));
}

std::string gpu_words(const Counts& gpus) {
  std::string types;
  for (const auto& [kind, count] : gpus) {
    if (kind != "gpu")
      types +=
          fmt::format("{}{} {}", types.empty() ? "" : ", ", count, kind.substr(kind.find(':') + 1));
  }
  return types.empty() ? format_count(value_or(gpus, "gpu", 0)) : types;
}

std::string vacancies_text(const Facts& facts, const std::vector<explain::Vacancy>& vacancies) {
  const bool has_gpus = std::ranges::any_of(
      facts.nodes, [](const NodeFacts& node) { return node.devices.contains("gpu"); });
  std::vector<std::vector<std::string>> rows{{"IDLE IN", "CORES", "MEMORY ON ONE NODE"}};
  if (has_gpus) rows[0].insert(rows[0].end(), {"GPUS", "ON ONE NODE"});
  for (const explain::Vacancy& each : vacancies) {
    if (each.cores == 0) continue;
    rows.push_back(
        {each.partition, format_count(each.cores), format_memory(each.memory_on_a_node_mb)});
    if (has_gpus)
      rows.back().insert(rows.back().end(),
                         {gpu_words(each.gpus), format_count(each.gpus_on_a_node)});
  }
  return rows.size() == 1 ? "" : "\n" + format_table(rows, has_gpus ? "lrrrr" : "lrr");
}

std::string components_text(const Snapshot& snapshot, const explain::When& when) {
  std::vector<std::vector<std::string>> rows{{"COMPONENT", "PARTITION", "NODES"}};
  for (const Prospect& each : when.components) {
    rows.push_back({std::to_string(rows.size() - 1), each.job.partitions.front(),
                    explain::node_list(snapshot, each.slot->layout)});
  }
  return "\n" + format_table(rows, "lll");
}

}  // namespace

std::string options_of(const Prospect& prospect) {
  const JobFacts& job = prospect.job;
  const Submission& geometry = job.geometry;
  switch (prospect.change) {
    case Prospect::Change::time_limit:
      return fmt::format("--time={}", job.time_limit / kMinute);
    case Prospect::Change::memory:
      return fmt::format("--mem{}={}M", geometry.memory_is_per_cpu ? "-per-cpu" : "",
                         geometry.memory_mb);
    case Prospect::Change::gpu_type:
      return gpu_options(*explain::gpus_of(job));
    case Prospect::Change::nodes:
      return fmt::format("--nodes={}", geometry.min_nodes) +
             (geometry.tasks > 0 ? fmt::format(" --ntasks={}", geometry.tasks) : "");
    default:
      return "--partition=" + job.partitions.front();
  }
}

std::string when_text(const explain::PlannedCluster& cluster, const explain::Draft& draft,
                      const explain::When& when) {
  const Snapshot& snapshot = cluster.snapshot();
  const Prospect& best = when.best;
  const std::string& partition = best.job.partitions.front();
  const bool is_named = explain::is_asked_for(draft, *cluster.partition(partition));
  const std::string place = fmt::format(", in partition {}, on {}", partition,
                                        explain::node_list(snapshot, best.slot->layout));
  std::string text =
      styled(Style::bold,
             printable(fmt::format("{} would start {}{}{}.",
                                   is_named ? "It" : "With -p " + partition + " it",
                                   best.slot->started ? "" : "at ", start_words(best, snapshot.now),
                                   when.components.empty() ? place : ""))) +
      "\n";
  if (when.submitted) {
    text += printable(verdict_of(when.submitted->cluster, when.why)) + "\n" +
            class_lines(when.submitted->cluster.snapshot(), when.why.entry);
  }
  if (!when.components.empty()) text += components_text(snapshot, when);
  const auto nodes_or_refusal = [&](const Prospect& each) {
    return each.slot ? explain::node_list(snapshot, each.slot->layout) : each.refusal;
  };
  std::vector<std::vector<std::string>> rows{{"PARTITION", "START", "NODES"}};
  for (const Prospect& each : when.partitions)
    rows.push_back(
        {each.job.partitions.front(), start_words(each, snapshot.now), nodes_or_refusal(each)});
  if (when.partitions.size() > 1) text += "\n" + format_table(rows, "lll");
  rows = {{"SOONER WITH", "START", "NODES"}};
  for (const Prospect& each : when.alternatives)
    rows.push_back({options_of(each), start_words(each, snapshot.now), nodes_or_refusal(each)});
  if (!when.alternatives.empty()) text += "\n" + format_table(rows, "lll");
  return text + caveats_text(cluster.facts());
}

std::string openings_text(const Facts& facts, const std::vector<explain::Opening>& openings,
                          const std::vector<explain::Vacancy>& vacancies) {
  std::vector<std::vector<std::string>> rows{{"PARTITION", "UP TO", "TASKS", "NODES", "ASK FOR"}};
  for (const explain::Opening& opening : openings) {
    const bool limited = opening.time_limit < kYear;
    rows.push_back(
        {opening.partition, limited ? format_duration(opening.time_limit) : "any time",
         format_count(opening.tasks), format_count(static_cast<std::int64_t>(opening.nodes)),
         fmt::format("-p {} -n {}{}", opening.partition, opening.tasks,
                     limited ? fmt::format(" -t {}", opening.time_limit / kMinute) : "")});
  }
  return (openings.empty() ? "No job of yours could start now.\n" : format_table(rows, "lrrrl")) +
         vacancies_text(facts, vacancies) + caveats_text(facts);
}

}  // namespace dovetail::cli
