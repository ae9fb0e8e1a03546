// Delimited text: CSV with its quoting, and Slurm's -P output, which has none.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace dovetail::replay {

inline constexpr std::string_view kDelimiters = "|,;\t";

class TableReader {
 public:
  TableReader(std::string_view text, char delimiter, std::uint32_t first_line = 1)
      : rest_(text), delimiter_(delimiter), next_line_(first_line) {}

  /// Reads the next row that is not empty, with its cells trimmed. False at the end.
  bool next(std::vector<std::string>& cells);
  /// Where that row began.
  [[nodiscard]] std::uint32_t line() const { return line_; }
  /// Whether the text ended before that row's line did.
  [[nodiscard]] bool unfinished() const { return unfinished_; }

 private:
  [[nodiscard]] std::size_t closing_quote() const;
  std::string take_cell();

  std::string_view rest_;
  char delimiter_;
  std::uint32_t next_line_;
  std::uint32_t line_ = 0;
  bool unfinished_ = false;
};

/// A heading's letters and digits in lower case, so that "Job ID" and "job_id" are the same.
std::string heading_key(std::string_view heading);

}  // namespace dovetail::replay
