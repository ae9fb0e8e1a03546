// Delimited text: CSV, and the output of Slurm's -P, which quotes nothing.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "replay/text_file.hpp"

namespace dovetail::replay {

/// Trimmed.
using Cells = std::vector<std::string>;
/// Gets each row that is not empty, and the line on which it began.
using RowReader = std::function<void(Cells& cells, std::uint32_t line)>;

struct Dialect {
  std::string delimiter;
  /// CSV, whose delimiter is one character.
  bool quotes = false;
};

/// What the line, as a heading, may have been written in. The likelier come first.
std::vector<Dialect> dialects_of(std::string_view heading);

Cells split_line(std::string_view line, const Dialect& dialect);

/// Reads the rest of the file. Throws std::runtime_error if a quote is never closed.
void read_csv(TextFile& file, char delimiter, const RowReader& reader);

/// A heading's letters and digits in lower case, so that "Job ID" and "job_id" are the same.
std::string heading_key(std::string_view heading);

}  // namespace dovetail::replay
