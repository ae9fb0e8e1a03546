#include "cli/replay_report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "cli/terminal.hpp"

namespace dovetail::cli {
namespace {

using replay::Metrics;

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", format_count(static_cast<std::int64_t>(count)), noun,
                     count == 1 ? "" : "s");
}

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

}  // namespace

std::string replay_headline(const ReplayReport& report) {
  const std::string jobs = counted(report.log.jobs.size(), "job");
  if (report.nodes == 0)
    return fmt::format("{} on a pool of {}", jobs, counted(report.cpus, "processor"));
  return fmt::format("{} on {} with {}", jobs, counted(report.nodes, "node"),
                     counted(report.cpus, "CPU"));
}

std::vector<std::string> replay_remarks(const replay::Log& log) {
  std::vector<std::string> remarks;
  for (const replay::Remark& remark : log.skipped) {
    remarks.push_back(
        fmt::format("Skipped {}: {}", counted(remark.count, "line"), describe(remark)));
  }
  for (const replay::Remark& remark : log.notes) {
    remarks.push_back(
        fmt::format("Note on {}: {}", counted(remark.count, "line"), describe(remark)));
  }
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
  add("Bounded slowdown",
      [](const Metrics& m) { return fmt::format("{:.2f}", m.bounded_slowdown); });
  add("Utilisation", [](const Metrics& m) { return percent(m.utilisation); });
  add("Fairness between accounts",
      [](const Metrics& m) { return fmt::format("{:.2f}", m.fairness); });
  add("Start estimates kept",
      [](const Metrics& m) { return m.estimates ? percent(m.estimates->kept) : "-"; });
  add("Their median error", [](const Metrics& m) {
    return m.estimates ? format_duration(m.estimates->median_error) : "-";
  });
  if (std::ranges::any_of(report.results,
                          [](const auto& result) { return result.metrics.requeues > 0; })) {
    add("Requeues", [](const Metrics& m) { return std::to_string(m.requeues); });
  }
  return rows;
}

Rows replay_accounts(const ReplayReport& report, std::size_t most) {
  Rows rows = {{"Mean wait by account", "Jobs", "CPU time"}};
  const std::vector<replay::AccountMetrics>& accounts = report.results.front().metrics.accounts;
  for (const PolicyResult& result : report.results) rows[0].push_back(result.policy);
  for (std::size_t index = 0; index < std::min(most, accounts.size()); ++index) {
    const replay::AccountMetrics& account = accounts[index];
    rows.push_back({account.name.empty() ? "(none)" : account.name,
                    format_count(static_cast<std::int64_t>(account.jobs)), percent(account.usage)});
    for (const PolicyResult& result : report.results) {
      rows.back().push_back(duration(result.metrics.accounts[index].mean_wait));
    }
  }
  if (accounts.size() > most) rows.push_back({fmt::format("and {} more", accounts.size() - most)});
  return rows;
}

std::string replay_text(const ReplayReport& report) {
  constexpr std::size_t kAccountsShown = 8;
  std::string text = replay_headline(report) + "\n";
  for (const std::string& remark : replay_remarks(report.log)) text += printable(remark) + "\n";
  text += "\n" + table_of(replay_figures(report));
  if (report.results.front().metrics.accounts.size() > 1) {
    text += "\n" + table_of(replay_accounts(report, kAccountsShown));
  }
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

}  // namespace dovetail::cli
