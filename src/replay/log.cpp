#include "replay/log.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "replay/accounting.hpp"
#include "replay/records.hpp"
#include "replay/swf.hpp"
#include "text/words.hpp"

namespace dovetail::replay {

std::uint32_t NameTable::number(std::string_view name) {
  if (const auto known = numbers_.find(name); known != numbers_.end()) return known->second;
  const auto next = static_cast<std::uint32_t>(names_.size());
  numbers_.emplace(names_.emplace_back(name), next);
  return next;
}

void remark(std::vector<Remark>& remarks, std::string_view cause, std::uint32_t line,
            std::string_view example) {
  const auto known = std::ranges::find(remarks, cause, &Remark::cause);
  if (known != remarks.end()) {
    ++known->count;
  } else {
    remarks.push_back({std::string(cause), 1, line, std::string(example)});
  }
}

std::string describe(const Remark& remark) {
  return fmt::format("{} (line {}{}{})", remark.cause, remark.first_line,
                     remark.example.empty() ? "" : ": " + text::quote(remark.example),
                     remark.count > 1 ? fmt::format(", and {} more", remark.count - 1) : "");
}

void check_job_count(std::size_t jobs) {
  constexpr std::size_t kMostMillions = 20;
  if (jobs < kMostMillions * 1'000'000) return;
  throw std::runtime_error(
      fmt::format("it has more than the limit of {} million rows", kMostMillions));
}

Log parse_log(TextFile file, const LogHints& hints) {
  const std::string_view head = text::trim(file.peek());
  if (head.empty()) throw std::runtime_error("the log is empty");
  Log log;
  if (head.starts_with('{')) {
    add_jobs(read_sacct_json(file, log), hints, log);
  } else if (head.starts_with("JobId=") || head.find("\nJobId=") != std::string_view::npos) {
    add_jobs(read_jobcomp(file, log), hints, log);
  } else if (looks_like_swf(head, hints.columns)) {
    read_swf(file, log);
  } else {
    add_jobs(read_table(file, hints.columns, log), hints, log);
  }
  if (file.cut_off()) {
    remark(log.notes, "the compressed file ends too early, so later jobs are missing", file.line());
  }
  std::ranges::stable_sort(log.skipped, {}, &Remark::first_line);
  return log;
}

Log read_log(const std::string& path, const LogHints& hints) {
  try {
    return parse_log(TextFile::open(path), hints);
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(fmt::format("{}: {}", path, error.what()));
  }
}

}  // namespace dovetail::replay
