#include "replay/accounting.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "replay/columns.hpp"
#include "replay/table.hpp"
#include "replay/text_file.hpp"
#include "replay/values.hpp"
#include "text/words.hpp"

namespace dovetail::replay {
namespace {

using Cells = std::vector<std::string>;

constexpr std::string_view kHowToExport =
    "Export the log with:\n  sacct -a -X -P -S DATE -o "
    "JobID,User,Account,Partition,Submit,Start,End,Elapsed,Timelimit,NCPUS,NNodes,AllocTRES";

struct Heading {
  Cells cells;
  std::vector<Column> columns;
  char delimiter = '|';
  std::uint32_t line = 0;
  std::string_view rows;

  [[nodiscard]] TableReader reader() const { return {rows, delimiter, line + 1}; }
};

/// The line as a heading, with the delimiter that makes most sense of it.
Heading as_heading(std::string_view line) {
  Heading best;
  for (const char delimiter : kDelimiters) {
    Heading heading{.delimiter = delimiter};
    TableReader(line, delimiter).next(heading.cells);
    heading.columns = known_columns(heading.cells);
    if (heading.columns.size() > best.columns.size()) best = std::move(heading);
  }
  return best;
}

Heading find_heading(std::string_view text) {
  Heading best;
  for (std::uint32_t number = 1; !text.empty() && number <= kMostTitleLines; ++number) {
    const std::string_view line = take_line(text);
    if (line.starts_with("---") && line.find("- -") != std::string_view::npos) {
      throw std::runtime_error(
          fmt::format("line {}: this is sacct's aligned output, which cuts long values short. {}",
                      number, kHowToExport));
    }
    Heading heading = as_heading(line);
    heading.line = number;
    heading.rows = text;
    if (missing_columns(heading.columns).empty()) return heading;
    if (heading.columns.size() > best.columns.size()) best = std::move(heading);
  }
  if (best.columns.size() < 2) {
    throw std::runtime_error(fmt::format(
        "line 1: this is neither SWF nor a table with a heading that names its columns. {}",
        kHowToExport));
  }
  throw std::runtime_error(fmt::format("line {}: the heading lacks {}. {}", best.line,
                                       missing_columns(best.columns), kHowToExport));
}

bool holds_dates(const Column& column) {
  return column.meaning == Meaning::submit || column.meaning == Meaning::eligible ||
         column.meaning == Meaning::start || column.meaning == Meaning::end;
}

/// Looks for a date that can be read in only one order. Throws if some need one and none shows it.
DateOrder infer_date_order(const Heading& heading) {
  std::string doubt;
  TableReader reader = heading.reader();
  for (Cells cells; reader.next(cells);) {
    for (const Column& column : heading.columns) {
      if (!holds_dates(column) || column.position >= cells.size()) continue;
      const std::string& date = cells[column.position];
      if (date.find_first_of("/-") > 2) continue;
      const auto day_first = parse_instant(date, DateOrder::day_first);
      const auto month_first = parse_instant(date, DateOrder::month_first);
      if (day_first == month_first) continue;
      if (!day_first || !month_first)
        return day_first ? DateOrder::day_first : DateOrder::month_first;
      if (doubt.empty()) doubt = fmt::format("line {}: {}", reader.line(), text::quote(date));
    }
  }
  if (doubt.empty()) return DateOrder::day_first;
  throw std::runtime_error(
      doubt + " may have the day or the month first. Say which with --date-order dmy or mdy");
}

/// Why a row gives no job.
struct Skip {
  std::string cause;
  std::string example;
};

/// Reads one row. After the first fault, what it returns no longer matters.
class Row {
 public:
  Row(const Heading& heading, const Cells& cells, std::uint32_t line, DateOrder order, Log& log)
      : heading_(&heading), cells_(&cells), line_(line), order_(order), log_(&log) {}

  void add_to_log() {
    if (is_step()) return remark(log_->skipped, "the row is a step of a job", line_);
    LoggedJob job{.id = std::string(text_of(Meaning::id)), .line = line_};
    read_times(job);
    read_size(job);
    if (skip_) return remark(log_->skipped, skip_->cause, line_, skip_->example);

    if (job.id.empty()) job.id = std::to_string(line_);
    job.user = log_->users.number(text_of(Meaning::user));
    job.account = log_->accounts.number(text::lower(text_of(Meaning::account)));
    job.partition = log_->partitions.number(text_of(Meaning::partition));
    for (const char* note : notes_) remark(log_->notes, note, line_);
    log_->jobs.push_back(std::move(job));
  }

 private:
  void skip(std::string cause, std::string_view example = {}) {
    if (!skip_) skip_ = {std::move(cause), std::string(example)};
  }

  /// The best column of that meaning which has a value in this row.
  [[nodiscard]] const Column* column_of(Meaning meaning) const {
    const auto found = std::ranges::find_if(heading_->columns, [&](const Column& column) {
      return column.meaning == meaning && !is_missing((*cells_)[column.position]);
    });
    return found != heading_->columns.end() ? &*found : nullptr;
  }

  [[nodiscard]] bool has_column(Meaning meaning) const {
    return std::ranges::count(heading_->columns, meaning, &Column::meaning) != 0;
  }

  [[nodiscard]] std::string_view text_of(Meaning meaning) const {
    const Column* column = column_of(meaning);
    return column != nullptr ? (*cells_)[column->position] : std::string_view();
  }

  /// Nothing if the value is missing. One that is there but makes no sense is a fault.
  template <typename Parse>
  auto read(Meaning meaning, std::string_view kind, Parse parse) {
    const Column* column = column_of(meaning);
    if (column == nullptr) return decltype(parse("", 1)){};
    const std::string& text = (*cells_)[column->position];
    const auto value = parse(text, column->unit);
    if (!value) skip(fmt::format("{} is not {}", column->heading, kind), text);
    return value;
  }

  std::optional<Instant> instant(Meaning meaning) {
    return read(meaning, "a date with a time of day",
                [this](std::string_view text, Seconds) { return parse_instant(text, order_); });
  }

  /// From its own column, or else from the list of TRES.
  std::int32_t count(Meaning meaning, std::string_view tres) {
    const auto own =
        read(meaning, "a count", [](std::string_view text, Seconds) { return parse_count(text); });
    if (own.value_or(0) > 0) return *own;
    return parse_count(tres_value(text_of(Meaning::tres), tres)).value_or(0);
  }

  /// "12.batch" and "12.0" are steps. But an export may also spell job 12 as "12.0", and then it
  /// has a time limit, which steps lack.
  [[nodiscard]] bool is_step() const {
    const std::string_view id = text_of(Meaning::id);
    if (id.find('.') == std::string_view::npos) return false;
    return !id.ends_with(".0") || column_of(Meaning::limit) == nullptr;
  }

  void read_times(LoggedJob& job) {
    job.run = run_time();
    const std::optional<Instant> submit = instant(Meaning::submit);
    const std::optional<Instant> eligible = instant(Meaning::eligible);
    if (!submit && !eligible) skip("the submit time is unknown");
    job.submit = std::max(submit.value_or(Instant{}).time, eligible.value_or(Instant{}).time);
    if (submit && !submit->has_seconds) notes_.push_back("the submit time has no seconds");
    job.limit = time_limit(job.run);
    job.run = std::min(job.run, job.limit);
  }

  Seconds run_time() {
    const std::string state = text::lower(text_of(Meaning::state));
    const bool started = column_of(Meaning::start) != nullptr;
    const bool ended = column_of(Meaning::end) != nullptr;
    std::optional<Seconds> run = read(Meaning::run, "a duration", parse_duration);
    if (state == "pending" || (has_column(Meaning::start) && !started && run.value_or(0) == 0)) {
      skip("the job never started");
    } else if (state == "running" || state == "suspended" ||
               (state.empty() && has_column(Meaning::end) && !ended)) {
      skip("the job had not ended");
    } else if (!run) {
      const std::optional<Instant> start = instant(Meaning::start);
      const std::optional<Instant> end = instant(Meaning::end);
      if (start && end) run = end->time - start->time;
    }
    if (run.value_or(0) <= 0) skip("the job has no run time");
    return run.value_or(0);
  }

  Seconds time_limit(Seconds run) {
    const std::string word = heading_key(text_of(Meaning::limit));
    if (word == "unlimited" || word == "infinite" || word == "partitionlimit") {
      notes_.push_back("the job has no time limit of its own, and is planned for a year");
      return std::max(kYear, run);
    }
    const Seconds limit = read(Meaning::limit, "a duration", parse_duration).value_or(0);
    if (limit <= 0) skip("the job has no time limit");
    // Slurm ends a job within minutes of its limit; far more suggests a mistake in the units.
    if (run > 2 * limit + kHour)
      notes_.push_back("the job ran far past its limit, and is cut short");
    return limit;
  }

  void read_size(LoggedJob& job) {
    job.cpus = count(Meaning::cpus, "cpu");
    if (job.cpus == 0) skip("the job has no processors");
    // How many nodes it was given was the old scheduler's choice, and does not bind ours.
    job.nodes = count(Meaning::requested_nodes, "");
    job.gpus = count(Meaning::gpus, "gres/gpu");
    job.memory_mb = std::llround(std::min(memory_mb(job), kLargestValue));
  }

  double memory_mb(const LoggedJob& job) {
    if (const auto total = parse_megabytes(tres_value(text_of(Meaning::tres), "mem")))
      return *total;
    // Before Slurm 21.08 a last letter says whether it is for each CPU or for each node.
    std::string_view amount = text_of(Meaning::memory);
    double times = 1;
    if (amount.ends_with('c')) times = job.cpus;
    if (amount.ends_with('n')) times = std::max({1, job.nodes, count(Meaning::nodes, "node")});
    if (amount.ends_with('c') || amount.ends_with('n') || amount.ends_with('?'))
      amount.remove_suffix(1);
    const std::optional<double> each = parse_megabytes(amount);
    if (!each && !amount.empty()) notes_.push_back("the memory cannot be read, and counts as none");
    return each.value_or(0) * times;
  }

  const Heading* heading_;
  const Cells* cells_;
  std::uint32_t line_;
  DateOrder order_;
  Log* log_;
  std::optional<Skip> skip_;
  std::vector<const char*> notes_;
};

/// Drops the cells that a delimiter at the row's end, or inside a job's name, has made.
void drop_surplus(const Heading& heading, Cells& cells) {
  const std::size_t width = heading.cells.size();
  if (cells.size() <= width) return;
  const auto name = std::ranges::find(heading.columns, Meaning::free_text, &Column::meaning);
  const auto surplus = static_cast<std::ptrdiff_t>(cells.size() - width);
  if (heading.delimiter == '|' && name != heading.columns.end()) {
    const auto first = cells.begin() + static_cast<std::ptrdiff_t>(name->position);
    cells.erase(first, first + surplus);
  } else if (std::all_of(cells.end() - surplus, cells.end(), std::mem_fn(&std::string::empty))) {
    cells.resize(width);
  }
}

/// How many cells a row needs to reach every column that we read.
std::size_t cells_needed(const Heading& heading) {
  std::size_t needed = 0;
  for (const Column& column : heading.columns) {
    if (column.meaning != Meaning::free_text) needed = std::max(needed, column.position + 1);
  }
  return needed;
}

/// Slurm's order. Ids such as "9" and "10", or "7_9" and "7_10", compare as numbers.
bool submitted_before(const LoggedJob& a, const LoggedJob& b) {
  const auto key = [](const LoggedJob& job) {
    const std::string_view id = job.id;
    const std::string_view number = id.substr(0, id.find_first_of("_+"));
    return std::tuple(job.submit, number.size(), number, id.size(), id);
  };
  return a.submit != b.submit ? a.submit < b.submit : key(a) < key(b);
}

}  // namespace

bool is_accounting_heading(std::string_view line) {
  return missing_columns(as_heading(line).columns).empty();
}

Log parse_accounting(std::string_view text, DateOrder date_order) {
  const Heading heading = find_heading(text);
  if (date_order == DateOrder::unknown) date_order = infer_date_order(heading);
  const std::size_t needed = cells_needed(heading);

  Log log;
  TableReader reader = heading.reader();
  for (Cells cells; reader.next(cells);) {
    drop_surplus(heading, cells);
    if (cells == heading.cells) continue;
    if (cells.size() < needed) {
      remark(log.skipped, "the row is cut off, or has too few fields", reader.line(), cells[0]);
    } else if (cells.size() > heading.cells.size()) {
      remark(log.skipped, "the row has more fields than the heading", reader.line());
    } else {
      if (reader.unfinished() && cells.size() == needed) {
        remark(log.notes, "the last line has no end, so its last value may be cut off",
               reader.line(), cells.back());
      }
      cells.resize(heading.cells.size());
      Row(heading, cells, reader.line(), date_order, log).add_to_log();
    }
  }
  std::ranges::stable_sort(log.jobs, submitted_before);
  return log;
}

}  // namespace dovetail::replay
