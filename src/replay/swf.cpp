#include "replay/swf.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <optional>
#include <vector>

#include "model/request.hpp"
#include "replay/records.hpp"
#include "replay/text_file.hpp"
#include "replay/values.hpp"
#include "text/words.hpp"

namespace dovetail::replay {
namespace {

constexpr std::size_t kFields = 18;
constexpr std::size_t kId = 0;
constexpr std::size_t kSubmit = 1;
constexpr std::size_t kWait = 2;
constexpr std::size_t kRun = 3;
constexpr std::size_t kAllocated = 4;
constexpr std::size_t kRequested = 7;
constexpr std::size_t kLimit = 8;
constexpr std::size_t kKilobytesPerProcessor = 9;
constexpr std::size_t kUser = 11;
constexpr std::size_t kGroup = 12;
constexpr std::size_t kPartition = 15;

using Fields = std::vector<std::string_view>;

bool is_comment(std::string_view line) {
  if (line.starts_with('"')) line.remove_prefix(1);
  return line.starts_with(';') || line.starts_with('#');
}

void split_at(std::string_view line, auto is_separator, Fields& fields) {
  fields.clear();
  for (const char* at = line.begin();
       (at = std::find_if_not(at, line.end(), is_separator)) != line.end();) {
    const char* end = std::find_if(at, line.end(), is_separator);
    fields.emplace_back(at, end);
    at = end;
  }
}

void split(std::string_view line, Fields& fields) {
  const auto separates = [](char c) {
    return text::is_blank(c) || c == ';' || c == '|' || c == '"';
  };
  split_at(line, separates, fields);
  // A comma may be a decimal sign, so it separates only where nothing else does.
  if (fields.size() < kFields || fields.front().ends_with(',')) {
    split_at(
        line, [&](char c) { return separates(c) || c == ','; }, fields);
  }
}

/// The number in a comment such as "; MaxProcs: 128", or zero.
std::int32_t header_value(std::string_view line, std::string_view key) {
  const std::vector<std::string_view> words = text::split(line, " \t;#:,\"");
  if (words.size() < 2 || !text::same_word(words[0], key)) return 0;
  return count_in_cell(words[1]).value_or(0);
}

const char* objection_to(const LoggedJob& job) {
  if (job.submit < 0) return "the submit time is unknown";
  if (job.run <= 0) return "the job has no run time";
  if (job.limit <= 0) return "the job has no requested time";
  if (job.cpus <= 0) return "the job has no processors";
  return nullptr;
}

void add_job(const Fields& fields, std::uint32_t line, Log& log) {
  std::array<std::int64_t, kFields> values{};
  for (const std::size_t field :
       {kSubmit, kRun, kAllocated, kRequested, kLimit, kKilobytesPerProcessor}) {
    const std::optional<double> value = parse_number(fields[field]);
    if (!value && !is_missing(fields[field])) {
      return remark(log.skipped, fmt::format("field {} is not a usable number", field + 1), line,
                    fields[field]);
    }
    values.at(field) = std::llround(value.value_or(-1));
  }
  const std::int64_t width = values[kAllocated] > 0 ? values[kAllocated] : values[kRequested];
  LoggedJob job{.id = std::string(fields[kId]),
                .line = line,
                .submit = values[kSubmit],
                .run = values[kRun],
                .limit = values[kLimit],
                .cpus = static_cast<std::int32_t>(std::clamp<std::int64_t>(width, 0, kUnlimited))};
  if (const char* objection = objection_to(job)) return remark(log.skipped, objection, line);

  job.run = std::min(job.run, job.limit);
  if (const double wait = parse_number(fields[kWait]).value_or(-1); wait >= 0)
    job.start = job.submit + std::llround(wait);
  job.memory_mb =
      std::clamp<std::int64_t>(values[kKilobytesPerProcessor] / 1024, 0, kUnlimited) * job.cpus;
  job.user = log.users.number(fields[kUser]);
  job.account = log.accounts.number(fields[kGroup]);
  job.partition =
      log.partitions.number(fields[kPartition].starts_with('-') ? "" : fields[kPartition]);
  check_job_count(log.jobs.size());
  log.jobs.push_back(std::move(job));
}

}  // namespace

bool looks_like_swf(std::string_view text, std::span<const Column> chosen) {
  bool has_comments = false;
  Fields fields;
  for (std::size_t other_lines = 0; !text.empty() && other_lines < kMostTitleLines;) {
    const std::string_view line = text::trim(take_line(text));
    if (line.empty()) continue;
    if (!line.starts_with("; ") && is_heading(line, chosen)) return false;
    has_comments = has_comments || line.starts_with(';');
    if (is_comment(line)) continue;
    split(line, fields);
    const bool numbers =
        std::ranges::all_of(fields, [](auto field) { return parse_number(field).has_value(); });
    if (numbers && fields.size() >= (has_comments ? 2 : kFields / 2)) return true;
    ++other_lines;
  }
  return has_comments && text.empty();
}

void read_swf(TextFile& file, Log& log) {
  log.partitions_are_numbers = true;
  std::int32_t nodes = 0;
  Fields fields;
  while (const std::optional<std::string_view> next = file.take_line()) {
    const std::string_view line = text::trim(*next);
    if (is_comment(line)) {
      log.processors = std::max(log.processors, header_value(line, "MaxProcs"));
      nodes = std::max(nodes, header_value(line, "MaxNodes"));
      continue;
    }
    split(line, fields);
    if (fields.size() >= kFields) {
      add_job(fields, file.line(), log);
    } else if (!fields.empty()) {
      remark(log.skipped, "the line is cut off, or lacks some of SWF's 18 fields", file.line());
    }
  }
  if (log.processors == 0) log.processors = nodes;
  if (!std::ranges::is_sorted(log.jobs, {}, &LoggedJob::submit)) {
    std::ranges::stable_sort(log.jobs, {}, &LoggedJob::submit);
  }
}

}  // namespace dovetail::replay
