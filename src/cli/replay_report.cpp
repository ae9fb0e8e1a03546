#include "cli/replay_report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "cli/live_report.hpp"
#include "cli/terminal.hpp"

namespace dovetail::cli {
namespace {

using replay::Metrics;

std::string duration(double seconds) { return format_duration(std::llround(seconds)); }
std::string percent(double part) { return fmt::format("{:.1f}%", 100 * part); }

std::string table_of(const Rows& rows) {
  return format_table(rows, "l" + std::string(rows.front().size() - 1, 'r'));
}

/// A spreadsheet runs a cell that begins with one of = + - @, and may begin a cell after any of its
/// separators. No id of Slurm's has those, except for the plus in "7+1".
std::string as_plain_cell(std::string_view id) {
  std::string cell = printable(id);
  std::ranges::replace_if(
      cell, [](char c) { return c == ' ' || c == ',' || c == ';' || c == '|' || c == '"'; }, '_');
  return cell.find_first_of("=+-@") == 0 ? "'" + cell : cell;
}

const PolicyResult* result_of(const std::vector<PolicyResult>& results, std::string_view policy) {
  const auto found = std::ranges::find(results, policy, &PolicyResult::policy);
  return found != results.end() ? &*found : nullptr;
}

std::string describe(const replay::Cluster& cluster) {
  const std::size_t nodes = cluster.facts.nodes.size();
  if (cluster.flat) return "a pool of " + counted(cluster.cpus, "processor");
  if (cluster.component > 0)
    return counted(nodes, "cluster") + " with " + counted(cluster.cpus, "processor");
  return counted(nodes, "node") + " with " + counted(cluster.cpus, "CPU") +
         (cluster.gpus > 0 ? " and " + counted(cluster.gpus, "GPU") : "");
}

/// Logged waits have causes that a replay lacks, and under gang a start does not end the waiting.
bool is_comparable(const PolicyResult& result) {
  return result.policy != "logged" && result.policy != "gang";
}

std::string name_of(const std::string& name) { return name.empty() ? "(none)" : name; }

Rows waits_by(const char* title, std::vector<replay::GroupMetrics> Metrics::*member,
              const ReplayReport& report, std::size_t most) {
  Rows rows = {{fmt::format("Mean wait by {}", title), "Jobs", "CPU time"}};
  const std::vector<replay::GroupMetrics>& groups = report.results.front().metrics.*member;
  if (groups.size() < 2) return {};
  for (const PolicyResult& result : report.results) rows[0].push_back(result.policy);
  for (std::size_t index = 0; index < std::min(most, groups.size()); ++index) {
    const replay::GroupMetrics& group = groups[index];
    rows.push_back({name_of(group.name), format_count(static_cast<std::int64_t>(group.jobs)),
                    percent(group.usage)});
    for (const PolicyResult& result : report.results) {
      rows.back().push_back(duration((result.metrics.*member)[index].mean_wait));
    }
  }
  if (groups.size() > most) rows.push_back({fmt::format("and {} more", groups.size() - most)});
  return rows;
}

Rows losers(const std::optional<Answer>& answer, std::size_t most) {
  if (!answer || answer->comparison.losses.empty()) return {};
  const std::vector<replay::Loss>& losses = answer->comparison.losses;
  Rows rows = {
      {"Who would wait longer", "Jobs", answer->baseline->policy, answer->subject->policy}};
  for (std::size_t index = 0; index < std::min(most, losses.size()); ++index) {
    const replay::Loss& loss = losses[index];
    const bool is_range = loss.kind == "size" || loss.kind == "gpus";
    rows.push_back(
        {is_range ? fmt::format("jobs of {} {}", loss.name, loss.kind == "size" ? "CPUs" : "GPUs")
                  : loss.kind + " " + name_of(loss.name),
         format_count(static_cast<std::int64_t>(loss.jobs)), duration(loss.baseline_wait),
         duration(loss.mean_wait)});
  }
  if (losses.size() > most) rows.push_back({fmt::format("and {} more", losses.size() - most)});
  return rows;
}

}  // namespace

std::optional<Answer> answer_from(const std::vector<PolicyResult>& results) {
  const PolicyResult* baseline = result_of(results, "stock");
  const PolicyResult* subject = nullptr;
  for (const char* own : {"default", "responsive", "gs-backfill"}) {
    if (subject == nullptr) subject = result_of(results, own);
  }
  for (const PolicyResult& result : results) {
    if (baseline == nullptr && &result != subject && is_comparable(result)) baseline = &result;
  }
  for (const PolicyResult& result : results | std::views::reverse) {
    if (subject == nullptr && &result != baseline && is_comparable(result)) subject = &result;
  }
  if (subject == nullptr || baseline == nullptr) return std::nullopt;
  return Answer{
      subject, baseline,
      replay::compare(subject->schedule, subject->metrics, baseline->schedule, baseline->metrics)};
}

std::vector<std::string> replay_answer(const ReplayReport& report) {
  std::vector<std::string> sentences;
  if (report.answer) {
    const auto& [subject, baseline, comparison] = *report.answer;
    const double wait = subject->metrics.mean_wait;
    const double before = baseline->metrics.mean_wait;
    sentences.push_back(fmt::format(
        "The mean wait is {} under {}, and {} under {}{}.", duration(wait), subject->policy,
        duration(before), baseline->policy,
        before > 0 && wait != before ? fmt::format(": {} {}", percent(std::abs(1 - wait / before)),
                                                   wait < before ? "shorter" : "longer")
                                     : ""));
    sentences.push_back(fmt::format("Of all jobs, {} start at least a minute sooner, and {} later.",
                                    percent(comparison.sooner), percent(comparison.later)));
  }
  if (result_of(report.results, "stock") != nullptr) {
    sentences.emplace_back(
        "The policy stock is a model of Slurm's own backfill, not Slurm itself.");
  }
  if (result_of(report.results, "logged") != nullptr) {
    sentences.emplace_back(
        "Logged waits include holds, limits and outages that a replay lacks, so a shorter wait "
        "beside them is no gain of a policy.");
  }
  if (result_of(report.results, "gang") != nullptr) {
    sentences.emplace_back(
        "Under gang a job waits again between its slices, so compare the response times.");
  }
  return sentences;
}

std::string replay_headline(const ReplayReport& report) {
  return counted(report.log.jobs.size(), "job") + " on " + describe(report.cluster);
}

std::vector<std::string> replay_remarks(const replay::Log& log,
                                        const std::vector<std::string>& left_out) {
  std::vector<std::string> remarks;
  for (const replay::Remark& remark : log.skipped) {
    remarks.push_back(
        fmt::format("Skipped {}: {}", counted(remark.count, "line"), describe(remark)));
  }
  for (const replay::Remark& remark : log.notes) {
    remarks.push_back(
        fmt::format("Note on {}: {}", counted(remark.count, "line"), describe(remark)));
  }
  for (const std::string& what : left_out) remarks.push_back("Left out: " + what);
  return remarks;
}

Rows replay_figures(const ReplayReport& report) {
  Rows rows = {{"Policy"}};
  for (const PolicyResult& result : report.results) rows[0].push_back(result.policy);
  const auto add = [&](const char* name, auto figure) {
    rows.push_back({name});
    for (const PolicyResult& result : report.results) rows.back().push_back(figure(result.metrics));
  };
  add("Mean wait", [](const Metrics& m) { return duration(m.mean_wait); });
  add("Median wait", [](const Metrics& m) { return format_duration(m.wait_percentiles[50]); });
  add("95% wait at most", [](const Metrics& m) { return format_duration(m.wait_percentiles[95]); });
  add("Longest wait", [](const Metrics& m) { return format_duration(m.max_wait); });
  add("Mean response time", [](const Metrics& m) { return duration(m.mean_response); });
  add("Bounded slowdown",
      [](const Metrics& m) { return fmt::format("{:.2f}", m.bounded_slowdown); });
  add("Utilisation", [](const Metrics& m) { return percent(m.utilisation); });
  if (report.results.front().metrics.gpu_utilisation) {
    add("GPU utilisation", [](const Metrics& m) { return percent(m.gpu_utilisation.value_or(0)); });
  }
  add("Fairness between accounts",
      [](const Metrics& m) { return fmt::format("{:.2f}", m.fairness); });
  add("Start estimates kept",
      [](const Metrics& m) { return m.estimates ? percent(m.estimates->kept) : "-"; });
  add("Their median error", [](const Metrics& m) {
    return m.estimates ? format_duration(m.estimates->median_error) : "-";
  });
  const auto any_has = [&](auto field) {
    return std::ranges::any_of(report.results, [&](const PolicyResult& result) {
      return static_cast<bool>(result.metrics.*field);
    });
  };
  if (any_has(&Metrics::forecasts)) {
    add("Median error of the likely start", [](const Metrics& m) {
      return m.forecasts ? format_duration(m.forecasts->median_error) : "-";
    });
    add("Starts within its range",
        [](const Metrics& m) { return m.forecasts ? percent(m.forecasts->in_range) : "-"; });
  }
  if (any_has(&Metrics::broken_promises)) {
    add("Promises broken", [](const Metrics& m) {
      return m.broken_promises ? std::to_string(*m.broken_promises) : "-";
    });
  }
  if (any_has(&Metrics::requeues)) {
    add("Requeues", [](const Metrics& m) { return std::to_string(m.requeues); });
  }
  return rows;
}

std::vector<Rows> replay_breakdowns(const ReplayReport& report, std::size_t most) {
  constexpr std::size_t kAll = 20;
  std::vector<Rows> tables = {losers(report.answer, most),
                              waits_by("CPUs", &Metrics::sizes, report, kAll),
                              waits_by("GPUs", &Metrics::gpus, report, kAll),
                              waits_by("partition", &Metrics::partitions, report, most),
                              waits_by("account", &Metrics::accounts, report, most)};
  std::erase(tables, Rows());
  return tables;
}

std::string replay_text(const ReplayReport& report) {
  constexpr std::size_t kNamesShown = 8;
  std::string text = replay_headline(report) + "\n";
  for (const std::string& sentence : replay_answer(report)) text += sentence + "\n";
  text += "\n" + table_of(replay_figures(report));
  for (const Rows& rows : replay_breakdowns(report, kNamesShown)) text += "\n" + table_of(rows);
  const std::vector<std::string> remarks = replay_remarks(report.log, report.left_out);
  if (!remarks.empty()) text += "\n";
  for (const std::string& remark : remarks) text += printable(remark) + "\n";
  return text;
}

std::string replay_starts(const ReplayReport& report) {
  std::string text;
  for (std::size_t job = 0; job < report.log.jobs.size(); ++job) {
    text += as_plain_cell(report.log.jobs[job].id);
    for (const PolicyResult& result : report.results) {
      text.append(" ").append(std::to_string(result.schedule.starts[job]));
    }
    text += '\n';
  }
  return text;
}

std::string replay_forecasts(const ReplayReport& report) {
  const replay::Schedule& schedule = report.results.front().schedule;
  std::string text = "job,arrival,start,planned,likely,earliest,latest\n";
  for (const auto& [job, planned, forecast] : schedule.estimates) {
    if (!forecast) continue;
    std::string id = as_plain_cell(report.log.jobs[job].id);
    std::ranges::replace_if(
        id, [](char c) { return c == ',' || c == '"'; }, '_');
    text +=
        fmt::format("{},{},{},{},{},{},{}\n", id, report.log.jobs[job].submit, schedule.starts[job],
                    planned, forecast->likely, forecast->earliest, forecast->latest);
  }
  return text;
}

}  // namespace dovetail::cli
