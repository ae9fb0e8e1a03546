// One self-contained page, with charts in SVG and no script.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>

#include "cli/html.hpp"
#include "cli/replay_report.hpp"
#include "cli/terminal.hpp"

namespace dovetail::cli {
namespace {

constexpr std::string_view kReplayStyle = R"(
:root { color-scheme: light dark }
body { font: 15px/1.45 system-ui, sans-serif; max-width: 60rem; margin: 2rem auto; padding: 0 1rem }
h1 { font-size: 1.5rem; margin-bottom: 0; overflow-wrap: anywhere }
h2 { font-size: 1.1rem; margin: 2rem 0 .3rem }
.table { overflow-x: auto; margin-top: 1.5rem }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; white-space: nowrap }
td, th { padding: .2rem .8rem; text-align: right; border-bottom: 1px solid #8884 }
td:first-child, th:first-child { text-align: left; padding-left: 0 }
svg { width: 100% }
svg text { font-size: 13px; fill: currentColor }
svg line { stroke: #8884 }
polyline { fill: none; stroke-width: 1.6; stroke-linejoin: round }
polyline.twin { stroke-dasharray: 6 }
polyline:hover { stroke-width: 4 }
.legend span { margin-right: 1.2rem; border-left: 1.2rem solid; padding-left: .4rem }
)";

/// The first seven are told apart with the common kinds of colour blindness too.
constexpr std::array<std::string_view, 10> kColours = {"#0072b2", "#e69f00", "#009e73", "#cc79a7",
                                                       "#56b4e9", "#d55e00", "#999999", "#882255",
                                                       "#999933", "#6644cc"};

constexpr double kLeft = 70;
constexpr double kRight = 920;
constexpr double kTop = 12;
constexpr double kBottom = 232;
constexpr std::size_t kSlices = 100;

struct Tick {
  /// From 0 to 1 along the axis.
  double place = 0;
  std::string label;
};

struct Chart {
  std::string title;
  std::vector<Tick> x_ticks;
  std::vector<Tick> y_ticks;
  /// For each policy, heights from 0 to 1 at even distances.
  std::vector<std::vector<double>> lines;
};

std::string_view colour(std::size_t policy) { return kColours.at(policy % kColours.size()); }
double x_at(double place) { return kLeft + place * (kRight - kLeft); }
double y_at(double place) { return kBottom - place * (kBottom - kTop); }

/// The smallest of 1, 2, 5, 10, 20 and so on that crosses the range in five steps.
double round_step(double range) {
  for (double power = 1;; power *= 10) {
    for (const double step : {power, 2 * power, 5 * power}) {
      if (5 * step >= range) return step;
    }
  }
}

std::vector<Tick> even_ticks(double range, std::string_view unit) {
  std::vector<Tick> ticks;
  const auto step = static_cast<std::int64_t>(round_step(range));
  for (std::int64_t value = 0; static_cast<double>(value) <= range; value += step) {
    ticks.push_back({static_cast<double>(value) / range, format_count(value) + std::string(unit)});
  }
  return ticks;
}

std::vector<Tick> time_ticks(Seconds length) {
  const auto seconds = static_cast<double>(length);
  if (length >= 3 * kDay) return even_ticks(seconds / kDay, " d");
  if (length >= 3 * kHour) return even_ticks(seconds / kHour, " h");
  return length >= 3 * kMinute ? even_ticks(seconds / kMinute, " min") : even_ticks(seconds, " s");
}

Chart wait_chart(const ReplayReport& report) {
  Seconds longest = kMinute;
  for (const PolicyResult& result : report.results)
    longest = std::max(longest, result.metrics.max_wait);
  const auto height = [longest](Seconds wait) { return std::log1p(wait) / std::log1p(longest); };
  Chart chart{"Waits, from the luckiest job to the unluckiest", even_ticks(100, "%")};
  for (const Seconds wait : {Seconds{0}, Seconds{10}, kMinute, 10 * kMinute, kHour, 6 * kHour, kDay,
                             7 * kDay, 30 * kDay}) {
    if (wait <= longest) chart.y_ticks.push_back({height(wait), format_duration(wait)});
  }
  for (const PolicyResult& result : report.results) {
    std::ranges::transform(result.metrics.wait_percentiles,
                           std::back_inserter(chart.lines.emplace_back()), height);
  }
  return chart;
}

std::array<Chart, 2> time_charts(const ReplayReport& report) {
  Seconds length = 1;
  for (const PolicyResult& result : report.results)
    length = std::max(length, result.metrics.makespan);
  const Seconds first = report.log.jobs.front().submit;
  Chart waiting{"Jobs waiting, by time since the first submission", time_ticks(length)};
  Chart busy{"Processors in use", time_ticks(length), even_ticks(100, "%")};
  double most = 1;
  for (const PolicyResult& result : report.results) {
    replay::Series series =
        series_of(report.log, result.schedule, {first, first + length}, kSlices);
    most = std::max(most, std::ranges::max(series.waiting_jobs));
    for (double& cpus : series.busy_cpus) cpus /= report.cluster.cpus;
    waiting.lines.push_back(std::move(series.waiting_jobs));
    busy.lines.push_back(std::move(series.busy_cpus));
  }
  most = std::ceil(most / round_step(most)) * round_step(most);
  waiting.y_ticks = even_ticks(most, "");
  for (std::vector<double>& line : waiting.lines) {
    for (double& jobs : line) jobs /= most;
  }
  return {waiting, busy};
}

std::string draw(const Chart& chart, const ReplayReport& report) {
  std::string html = fmt::format("<h2>{}</h2>\n<div class=legend>", chart.title);
  for (std::size_t policy = 0; policy < report.results.size(); ++policy) {
    html += fmt::format("<span style=\"border-color:{}\">{}</span> ", colour(policy),
                        escape_html(report.results[policy].policy));
  }
  html += fmt::format("</div>\n<svg viewBox=\"0 0 950 260\" role=img aria-label=\"{}\">\n",
                      chart.title);
  for (const Tick& tick : chart.y_ticks) {
    html += fmt::format(
        R"(<line x1="{0}" x2="{1}" y1="{2:.1f}" y2="{2:.1f}"/><text x="{3}" y="{2:.1f}" dy="4" text-anchor="end">{4}</text>)",
        kLeft, kRight, y_at(tick.place), kLeft - 8, tick.label);
  }
  for (const Tick& tick : chart.x_ticks) {
    html += fmt::format(
        R"(<line x1="{0:.1f}" x2="{0:.1f}" y1="{1}" y2="{2}"/><text x="{0:.1f}" y="{2}" dy="19" text-anchor="middle">{3}</text>)",
        x_at(tick.place), kTop, kBottom, tick.label);
  }
  for (std::size_t policy = 0; policy < chart.lines.size(); ++policy) {
    const std::vector<double>& line = chart.lines[policy];
    const bool hides_another = &*std::ranges::find(chart.lines, line) != &line;
    html += fmt::format("\n<polyline {}stroke=\"{}\" points=\"", hides_another ? "class=twin " : "",
                        colour(policy));
    for (std::size_t point = 0; point < line.size(); ++point) {
      const double place = static_cast<double>(point) / static_cast<double>(line.size() - 1);
      html += fmt::format("{:.1f},{:.1f} ", x_at(place), y_at(line[point]));
    }
    html +=
        fmt::format("\"><title>{}</title></polyline>", escape_html(report.results[policy].policy));
  }
  return html + "\n</svg>\n";
}

std::string html_table(const Rows& rows) {
  std::string html = "<div class=table><table>\n";
  for (const auto& row : rows) {
    html += "<tr>";
    for (const std::string& cell : row) {
      html += fmt::format("<{0}>{1}</{0}>", &row == &rows.front() ? "th" : "td", escape_html(cell));
    }
    html += "</tr>\n";
  }
  return html + "</table></div>\n";
}

}  // namespace

std::string replay_html(const ReplayReport& report) {
  constexpr std::size_t kNamesShown = 25;
  std::string html = fmt::format(
      "<!DOCTYPE html>\n<html lang=en>\n<meta charset=utf-8>\n"
      "<meta name=viewport content=\"width=device-width, initial-scale=1\">\n"
      "<title>Replay of {0}</title>\n<style>{1}</style>\n<h1>Replay of {0}</h1>\n<p>{2}</p>\n",
      escape_html(report.path.substr(report.path.rfind('/') + 1)), kReplayStyle,
      replay_headline(report));
  for (const std::string& sentence : replay_answer(report))
    html += fmt::format("<p>{}</p>\n", escape_html(sentence));
  html += html_table(replay_figures(report));
  html += draw(wait_chart(report), report);
  for (const Chart& chart : time_charts(report)) html += draw(chart, report);
  for (const Rows& rows : replay_breakdowns(report, kNamesShown)) html += html_table(rows);
  const std::vector<std::string> remarks = replay_remarks(report.log, report.left_out);
  if (!remarks.empty()) html += "<h2>About the log</h2>\n";
  for (const std::string& remark : remarks)
    html += fmt::format("<div>{}</div>\n", escape_html(remark));
  return html + "</html>\n";
}

}  // namespace dovetail::cli
