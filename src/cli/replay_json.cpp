#include <nlohmann/json.hpp>

#include "cli/replay_report.hpp"

namespace dovetail::cli {
namespace {

using Json = nlohmann::ordered_json;

Json to_json(const std::vector<replay::Remark>& remarks) {
  Json list = Json::array();
  for (const replay::Remark& remark : remarks) {
    list.push_back(
        {{"cause", remark.cause}, {"count", remark.count}, {"first_line", remark.first_line}});
    if (!remark.example.empty()) list.back()["example"] = remark.example;
  }
  return list;
}

Json to_json(const std::vector<replay::AccountMetrics>& accounts) {
  Json list = Json::array();
  for (const replay::AccountMetrics& account : accounts) {
    list.push_back({{"name", account.name},
                    {"jobs", account.jobs},
                    {"usage", account.usage},
                    {"mean_wait", account.mean_wait},
                    {"bounded_slowdown", account.bounded_slowdown}});
  }
  return list;
}

Json to_json(const std::optional<replay::EstimateMetrics>& estimates) {
  if (!estimates) return nullptr;
  return {{"jobs", estimates->jobs},
          {"kept", estimates->kept},
          {"mean_error", estimates->mean_error},
          {"median_error", estimates->median_error}};
}

Json to_json(const PolicyResult& result, const ReplayReport& report) {
  const replay::Metrics& metrics = result.metrics;
  return {{"policy", result.policy},
          {"processors", report.cpus},
          {"jobs", metrics.jobs},
          {"mean_wait", metrics.mean_wait},
          {"median_wait", metrics.wait_percentiles[50]},
          {"p95_wait", metrics.wait_percentiles[95]},
          {"max_wait", metrics.max_wait},
          {"bounded_slowdown", metrics.bounded_slowdown},
          {"utilisation", metrics.utilisation},
          {"makespan", metrics.makespan},
          {"fairness", metrics.fairness},
          {"requeues", metrics.requeues},
          {"estimates", to_json(metrics.estimates)},
          {"skipped", to_json(report.log.skipped)},
          {"notes", to_json(report.log.notes)},
          {"accounts", to_json(metrics.accounts)}};
}

}  // namespace

std::string replay_json(const ReplayReport& report) {
  Json list = Json::array();
  for (const PolicyResult& result : report.results) list.push_back(to_json(result, report));
  // A log's names need not be UTF-8.
  return (list.size() == 1 ? list.front() : list)
             .dump(2, ' ', false, Json::error_handler_t::replace) +
         "\n";
}

}  // namespace dovetail::cli
