#include "replay/records.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "replay/table.hpp"
#include "replay/unquoted.hpp"
#include "text/words.hpp"

namespace dovetail::replay {
namespace {

constexpr std::string_view kHowToExport =
    "Export the log with:\n  sacct -a -X -P -S DATE -o JobID,User,Account,Partition,QOS,Submit,"
    "Eligible,Start,End,Elapsed,Timelimit,NCPUS,ReqNodes,AllocTRES,Constraints";

struct Heading {
  Dialect dialect;
  Cells cells;
  std::vector<Column> columns;
  std::uint32_t line = 0;
};

/// The line as a heading, in the dialect that makes most sense of it.
Heading as_heading(std::string_view line, std::span<const Column> chosen) {
  constexpr std::size_t kLongestHeading = 1U << 15U;
  Heading best;
  if (line.size() > kLongestHeading) return best;
  for (Dialect& dialect : dialects_of(line)) {
    Heading heading{.cells = split_line(line, dialect)};
    heading.dialect = std::move(dialect);
    heading.columns = known_columns(heading.cells, chosen);
    if (heading.columns.size() > best.columns.size()) best = std::move(heading);
  }
  return best;
}

[[noreturn]] void refuse_log(std::uint32_t line, std::string_view cause) {
  throw std::runtime_error(fmt::format("line {}: {}. {}", line, cause, kHowToExport));
}

Heading take_heading(TextFile& file, std::span<const Column> chosen) {
  Heading best;
  bool has_bars = false;
  for (auto line = file.take_line(); line && file.line() <= kMostTitleLines;
       line = file.take_line()) {
    if (line->starts_with("---") && line->find("- -") != std::string_view::npos) {
      refuse_log(file.line(), "this is sacct's aligned output, which cuts long values short");
    }
    has_bars = has_bars || std::ranges::count(*line, '|') > 2;
    Heading heading = as_heading(*line, chosen);
    heading.line = file.line();
    if (missing_columns(heading.columns).empty()) return heading;
    if (heading.columns.size() > best.columns.size()) best = std::move(heading);
  }
  if (best.columns.size() >= 2) {
    refuse_log(best.line, fmt::format("the heading lacks {}. If a column has another name, give it "
                                      "with --column, as in --column limit=max_time:min",
                                      missing_columns(best.columns)));
  }
  refuse_log(1, has_bars ? "no heading names the columns, as when sacct has -n or --noheader"
                         : "this is neither SWF nor a table with a heading that names its columns");
}

void check_choices(const Heading& heading, std::span<const Column> chosen) {
  for (const Column& choice : chosen) {
    if (choice.heading.empty() ||
        std::ranges::count(heading.columns, choice.meaning, &Column::meaning) != 0) {
      continue;
    }
    throw std::runtime_error(fmt::format("line {}: --column names {}, which the heading lacks",
                                         heading.line, text::quote(choice.heading)));
  }
}

void note_unused(const Heading& heading, const Records& records, Log& log) {
  std::vector<std::string_view> unused;
  for (std::size_t position = 0; position < heading.cells.size(); ++position) {
    if (!heading.cells[position].empty() &&
        std::ranges::count(records.columns(), position, &Column::position) == 0) {
      unused.push_back(heading.cells[position]);
    }
  }
  if (unused.empty()) return;
  remark(log.notes,
         fmt::format("these columns are not used, unless --column names them: {}",
                     fmt::join(unused, ", ")),
         heading.line);
}

}  // namespace

Records::Records(std::vector<Column> columns) : columns_(std::move(columns)) {
  std::erase_if(columns_, [](const Column& each) { return each.meaning == Meaning::free_text; });
}

void Records::add(std::span<const std::string> cells, std::uint32_t line) {
  check_job_count(lines_.size());
  for (const Column& column : columns_) {
    // A string of JSON can hold a NUL, which ends the value here.
    if (column.position < cells.size()) text_.append(cells[column.position].c_str());
    text_ += '\0';
  }
  lines_.push_back(line);
}

bool is_heading(std::string_view line, std::span<const Column> chosen) {
  return as_heading(line, chosen).columns.size() >= 3;
}

Records read_table(TextFile& file, std::span<const Column> chosen, Log& log) {
  const Heading heading = take_heading(file, chosen);
  check_choices(heading, chosen);
  Records records(heading.columns);
  records.has_semicolons = heading.dialect.delimiter == ";";
  note_unused(heading, records, log);
  const std::size_t width = heading.cells.size();
  const std::size_t needed =
      std::ranges::max(records.columns(), {}, &Column::position).position + 1;
  Aligner aligner(heading.columns, width, heading.dialect.delimiter);

  const RowReader add = [&](Cells& cells, std::uint32_t line) {
    if (cells == heading.cells) return;
    // `sacct --delimiter=,` looks like CSV, but leaves the commas of its values bare.
    if (cells.size() > width) aligner.align(cells);
    while (cells.size() > width && cells.back().empty()) cells.pop_back();
    if (cells.size() < needed) {
      return remark(log.skipped, "the row is cut off, or has too few fields", line, cells[0]);
    }
    if (cells.size() > width) {
      return remark(log.skipped, "the row has more fields than the heading", line);
    }
    if (file.unfinished() && line == file.line() && cells.size() == needed) {
      remark(log.notes, "the last line has no end, so its last value may be cut off", line,
             cells.back());
    }
    records.add(cells, line);
  };
  if (heading.dialect.quotes) {
    read_csv(file, heading.dialect.delimiter.front(), add);
  } else {
    read_unquoted(file, aligner, add);
  }
  return records;
}

}  // namespace dovetail::replay
