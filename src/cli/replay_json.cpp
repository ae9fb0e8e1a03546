#include <optional>
#include <string>
#include <vector>

#include "cli/replay_report.hpp"
#include "text/json_writer.hpp"

namespace dovetail::cli {
namespace {

void write_remarks(const char* name, const std::vector<replay::Remark>& remarks,
                   text::JsonWriter& json) {
  json.list(name, remarks, [&](const replay::Remark& remark) {
    json.field("cause", remark.cause);
    json.field("count", remark.count);
    json.field("first_line", remark.first_line);
    if (!remark.example.empty()) json.field("example", remark.example);
  });
}

void write_groups(const char* name, const std::vector<replay::GroupMetrics>& groups,
                  text::JsonWriter& json) {
  json.list(name, groups, [&](const replay::GroupMetrics& group) {
    json.field("name", group.name);
    json.field("jobs", group.jobs);
    json.field("usage", group.usage);
    json.field("mean_wait", group.mean_wait);
    json.field("bounded_slowdown", group.bounded_slowdown);
  });
}

void write_estimates(const std::optional<replay::EstimateMetrics>& estimates,
                     text::JsonWriter& json) {
  if (!estimates) return json.field("estimates", nullptr);
  json.object("estimates", [&] {
    json.field("jobs", estimates->jobs);
    json.field("kept", estimates->kept);
    json.field("mean_error", estimates->mean_error);
    json.field("median_error", estimates->median_error);
  });
}

void write_forecasts(const std::optional<replay::ForecastMetrics>& forecasts,
                     text::JsonWriter& json) {
  if (!forecasts) return json.field("forecasts", nullptr);
  json.object("forecasts", [&] {
    json.field("jobs", forecasts->jobs);
    json.field("mean_error", forecasts->mean_error);
    json.field("median_error", forecasts->median_error);
    json.field("in_range", forecasts->in_range);
    json.field("median_range", forecasts->median_range);
  });
}

void write_comparison(const Answer& answer, text::JsonWriter& json) {
  json.object("comparison", [&] {
    json.field("baseline", answer.baseline->policy);
    json.field("sooner", answer.comparison.sooner);
    json.field("later", answer.comparison.later);
    json.list("losses", answer.comparison.losses, [&](const replay::Loss& loss) {
      json.field("kind", loss.kind);
      json.field("name", loss.name);
      json.field("jobs", loss.jobs);
      json.field("mean_wait", loss.mean_wait);
      json.field("baseline_wait", loss.baseline_wait);
    });
  });
}

void write_policy(const PolicyResult& result, const ReplayReport& report, text::JsonWriter& json) {
  const replay::Metrics& metrics = result.metrics;
  json.field("policy", result.policy);
  json.field("processors", report.cluster.cpus);
  json.field("jobs", metrics.jobs);
  json.field("mean_wait", metrics.mean_wait);
  json.field("median_wait", metrics.wait_percentiles[50]);
  json.field("p95_wait", metrics.wait_percentiles[95]);
  json.field("max_wait", metrics.max_wait);
  json.field("mean_response", metrics.mean_response);
  json.field("bounded_slowdown", metrics.bounded_slowdown);
  json.field("utilisation", metrics.utilisation);
  json.field("gpu_utilisation", metrics.gpu_utilisation);
  json.field("makespan", metrics.makespan);
  json.field("fairness", metrics.fairness);
  json.field("requeues", metrics.requeues);
  write_estimates(metrics.estimates, json);
  write_forecasts(metrics.forecasts, json);
  json.field("broken_promises", metrics.broken_promises);
  if (report.answer && report.answer->subject == &result) write_comparison(*report.answer, json);
  write_remarks("skipped", report.log.skipped, json);
  write_remarks("notes", report.log.notes, json);
  json.field("left_out", report.left_out);
  write_groups("accounts", metrics.accounts, json);
  write_groups("partitions", metrics.partitions, json);
  write_groups("sizes", metrics.sizes, json);
  write_groups("gpus", metrics.gpus, json);
}

}  // namespace

std::string replay_json(const ReplayReport& report) {
  text::JsonWriter json(2);
  const auto write_all = [&] {
    for (const PolicyResult& result : report.results)
      json.object([&] { write_policy(result, report, json); });
  };
  report.results.size() == 1 ? write_all() : json.array(write_all);
  return json.finish();
}

}  // namespace dovetail::cli
