// An accounting log's values as text, whatever its format. How to read a date or a number may show
// only on the last line, so they are all kept before any is read.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "replay/columns.hpp"
#include "replay/log.hpp"
#include "replay/text_file.hpp"

namespace dovetail::replay {

class Records {
 public:
  /// Keeps these columns of each row, except for free texts.
  explicit Records(std::vector<Column> columns);

  /// A row may lack its last cells.
  void add(std::span<const std::string> cells, std::uint32_t line);

  [[nodiscard]] const std::vector<Column>& columns() const { return columns_; }

  /// Calls visit(values, line) for each row, with the values beside columns().
  void for_each(auto visit) const {
    std::vector<std::string_view> values(columns_.size());
    const char* at = text_.c_str();
    for (const std::uint32_t line : lines_) {
      for (std::string_view& value : values) at += (value = at).size() + 1;
      visit(std::span<const std::string_view>(values), line);
    }
  }

  /// A comma in a number is as likely to be a decimal sign as not.
  bool has_semicolons = false;

 private:
  std::vector<Column> columns_;
  /// Each value ends in a NUL.
  std::string text_;
  std::vector<std::uint32_t> lines_;
};

// Each of these reads a whole file, and puts its remarks into the log.

/// The output of `sacct -P`, or CSV.
Records read_table(TextFile& file, std::span<const Column> chosen, Log& log);
/// The output of `sacct --json`.
Records read_sacct_json(TextFile& file, Log& log);
/// The file of JobCompType=jobcomp/filetxt.
Records read_jobcomp(TextFile& file, Log& log);

/// How many other lines may stand above a log.
inline constexpr std::uint32_t kMostTitleLines = 50;

/// Whether the line names columns that a replay knows.
bool is_heading(std::string_view line, std::span<const Column> chosen);

}  // namespace dovetail::replay
