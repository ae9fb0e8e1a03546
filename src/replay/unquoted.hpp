// sacct prints a job's name, command and constraints as they are, so a delimiter or a line break
// in them looks like the end of a field. The dates and numbers around them tell which it is.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <unordered_set>
#include <vector>

#include "replay/columns.hpp"
#include "replay/table.hpp"
#include "replay/text_file.hpp"

namespace dovetail::replay {

class Aligner {
 public:
  Aligner(std::span<const Column> columns, std::size_t width, std::string delimiter);

  /// Joins the pieces of texts, so that there is one cell for each column. Returns false, and
  /// changes nothing, if no way fits every column, or if two that fit say different things.
  bool align(Cells& cells);
  /// Whether a row that begins with these cells can have been broken off inside a text.
  [[nodiscard]] bool may_go_on(const Cells& cells) const;

  [[nodiscard]] std::size_t width() const { return kinds_.size(); }
  [[nodiscard]] bool ends_in_text() const { return kinds_.back() == Kind::text; }
  [[nodiscard]] const std::string& delimiter() const { return delimiter_; }

 private:
  enum class Kind : std::uint8_t { unknown, name, date, number, list, features, text };

  [[nodiscard]] int cost_of_beginning(std::size_t column, const std::string& cell) const;
  [[nodiscard]] int cost_of_joining(std::size_t column, const std::string& before,
                                    const std::string& cell) const;
  [[nodiscard]] Cells join(const Cells& cells, const std::vector<int>& costs, bool late) const;

  std::vector<Kind> kinds_;
  /// For each column of names, those that it has had in plain rows.
  std::vector<std::unordered_set<std::string>> names_;
  std::string delimiter_;
};

/// Reads the rest of the file. A row that cannot be aligned is passed on as it stands.
void read_unquoted(TextFile& file, Aligner& aligner, const RowReader& reader);

}  // namespace dovetail::replay
