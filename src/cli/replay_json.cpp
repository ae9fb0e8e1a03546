#include <rapidjson/prettywriter.h>
#include <rapidjson/stringbuffer.h>

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "cli/replay_report.hpp"
#include "cli/terminal.hpp"

namespace dovetail::cli {
namespace {

class ReplayJson {
 public:
  ReplayJson() { writer_.SetIndent(' ', 2); }

  [[nodiscard]] std::string text() const { return buffer_.GetString() + std::string("\n"); }

  void field(const char* key, const auto& value) {
    writer_.Key(key);
    write(value);
  }

  void write(std::integral auto number) { writer_.Int64(static_cast<std::int64_t>(number)); }
  void write(double number) { writer_.Double(number); }
  /// A log's names need not be UTF-8.
  void write(const std::string& text) { writer_.String(printable(text).c_str()); }
  template <typename Value>
  void write(const std::optional<Value>& value) {
    if (value) return write(*value);
    writer_.Null();
  }
  template <typename Value>
  void write(const std::vector<Value>& values) {
    writer_.StartArray();
    for (const Value& value : values) write(value);
    writer_.EndArray();
  }
  template <typename Value>
  requires std::is_aggregate_v<Value>
  void write(const Value& value) {
    writer_.StartObject();
    fields_of(value, *this);
    writer_.EndObject();
  }

 private:
  rapidjson::StringBuffer buffer_;
  rapidjson::PrettyWriter<rapidjson::StringBuffer> writer_{buffer_};
};

void fields_of(const replay::Remark& remark, ReplayJson& json) {
  json.field("cause", remark.cause);
  json.field("count", remark.count);
  json.field("first_line", remark.first_line);
  if (!remark.example.empty()) json.field("example", remark.example);
}

void fields_of(const replay::GroupMetrics& group, ReplayJson& json) {
  json.field("name", group.name);
  json.field("jobs", group.jobs);
  json.field("usage", group.usage);
  json.field("mean_wait", group.mean_wait);
  json.field("bounded_slowdown", group.bounded_slowdown);
}

void fields_of(const replay::EstimateMetrics& estimates, ReplayJson& json) {
  json.field("jobs", estimates.jobs);
  json.field("kept", estimates.kept);
  json.field("mean_error", estimates.mean_error);
  json.field("median_error", estimates.median_error);
}

void fields_of(const replay::Loss& loss, ReplayJson& json) {
  json.field("kind", loss.kind);
  json.field("name", loss.name);
  json.field("jobs", loss.jobs);
  json.field("mean_wait", loss.mean_wait);
  json.field("baseline_wait", loss.baseline_wait);
}

void fields_of(const Answer& answer, ReplayJson& json) {
  json.field("baseline", answer.baseline->policy);
  json.field("sooner", answer.comparison.sooner);
  json.field("later", answer.comparison.later);
  json.field("losses", answer.comparison.losses);
}

struct Result {
  const PolicyResult& own;
  const ReplayReport& report;
};

void fields_of(const Result& result, ReplayJson& json) {
  const auto& [own, report] = result;
  const replay::Metrics& metrics = own.metrics;
  json.field("policy", own.policy);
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
  json.field("estimates", metrics.estimates);
  if (report.answer && report.answer->subject == &own) json.field("comparison", *report.answer);
  json.field("skipped", report.log.skipped);
  json.field("notes", report.log.notes);
  json.field("left_out", report.left_out);
  json.field("accounts", metrics.accounts);
  json.field("partitions", metrics.partitions);
  json.field("sizes", metrics.sizes);
  json.field("gpus", metrics.gpus);
}

}  // namespace

std::string replay_json(const ReplayReport& report) {
  std::vector<Result> results;
  for (const PolicyResult& result : report.results) results.push_back({result, report});
  ReplayJson json;
  if (results.size() == 1) {
    json.write(results.front());
  } else {
    json.write(results);
  }
  return json.text();
}

}  // namespace dovetail::cli
