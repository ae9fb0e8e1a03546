#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

struct gzFile_s;

namespace dovetail::replay {

/// A text, read piece by piece, in which every line ends in "\n" however it was saved. Each call
/// throws std::runtime_error for a file that cannot be read, is no text, or is past a limit. What
/// a call returns is valid until the next.
class TextFile {
 public:
  static constexpr std::size_t kLongestLine = std::size_t{1} << 20U;
  static constexpr std::uint64_t kLargest = std::uint64_t{4} << 30U;

  /// A plain or gzip file; "-" is standard input.
  static TextFile open(const std::string& path);
  static TextFile of(std::string_view text);

  /// Up to kLongestLine bytes of what comes next, without taking them.
  std::string_view peek();
  /// Takes what peek() shows. Empty at the end.
  std::string_view take_block();
  std::optional<std::string_view> take_line();

  /// The number of the line that was taken last.
  [[nodiscard]] std::uint32_t line() const { return line_; }
  /// Whether the text ended before that line did.
  [[nodiscard]] bool unfinished() const { return unfinished_; }
  /// It is compressed, and its end is missing.
  [[nodiscard]] bool cut_off() const { return cut_off_; }

 private:
  void fill();
  void append(std::string_view bytes);

  std::shared_ptr<gzFile_s> file_;
  std::string buffer_;
  std::size_t taken_ = 0;
  std::uint64_t bytes_ = 0;
  std::uint32_t line_ = 0;
  bool after_return_ = false;
  bool unfinished_ = false;
  bool cut_off_ = false;
};

/// Removes the first line from the text, and returns it without its end.
std::string_view take_line(std::string_view& text);

}  // namespace dovetail::replay
