#pragma once

#include <string>
#include <string_view>

namespace dovetail::replay {

struct TextFile {
  /// Without a byte-order mark, and with "\n" after each line. UTF-16 has become UTF-8.
  std::string text;
  /// It is compressed, and its end is missing.
  bool cut_off = false;
};

/// Reads a plain or gzip file; "-" is standard input. Throws std::runtime_error with the cause.
TextFile read_text_file(const std::string& path);

/// Removes the first line from the text, and returns it without its end.
std::string_view take_line(std::string_view& text);

}  // namespace dovetail::replay
