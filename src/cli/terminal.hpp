#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <string>
#include <string_view>
#include <vector>

#include "model/time.hpp"

namespace dovetail::cli {

/// Text of unknown origin, safe to print: control characters, direction overrides and bytes that
/// are not UTF-8 each become '?'.
std::string printable(std::string_view text);

/// How many columns printable text takes in a terminal.
std::size_t columns_of(std::string_view text);

/// Printable, and cut to so many columns. A text that is cut ends in "...".
std::string cut_to(std::string_view text, std::size_t columns);

/// Whether the stream is a terminal that can move its cursor.
bool is_terminal(std::FILE* stream);

/// The width of the terminal on standard output, or 100.
std::size_t terminal_columns();

/// The values are ANSI's.
enum class Style : std::uint8_t {
  bold = 1,
  faint = 2,
  red = 31,
  green = 32,
  yellow = 33,
  blue = 34,
  magenta = 35,
  cyan = 36,
};

/// The text as it is, unless standard output is a terminal and NO_COLOR is unset.
std::string styled(Style style, std::string_view text);

/// The two largest units: "45 s", "3 min 20 s", "2 h 5 min", "3 d 4 h".
std::string format_duration(Seconds length);

/// "12,345".
std::string format_count(std::int64_t count);

/// Aligns the rows under the first, which is the heading. `alignment` has an 'l' or an 'r' for each
/// column. Cells are made printable.
std::string format_table(const std::vector<std::vector<std::string>>& rows,
                         std::string_view alignment);

/// Prints "dovetail: MESSAGE" on standard error. Only its line breaks keep their effect.
void complain(std::string_view message);

/// Throws if anything written to standard output was lost.
void flush_output();

}  // namespace dovetail::cli
