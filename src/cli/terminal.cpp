#include "cli/terminal.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <utf8proc.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <iostream>
#include <system_error>

namespace dovetail::cli {
namespace {

/// Takes the first character off the text. A byte that is not UTF-8 reads as NUL.
utf8proc_int32_t take_character(std::string_view& text) {
  utf8proc_int32_t code = 0;
  const utf8proc_ssize_t bytes = utf8proc_iterate(
      reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &code);
  text.remove_prefix(bytes > 0 ? static_cast<std::size_t>(bytes) : 1);
  return bytes > 0 ? code : 0;
}

bool is_harmless(utf8proc_int32_t code) {
  const bool reorders = (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
  return utf8proc_category(code) != UTF8PROC_CATEGORY_CC && !reorders;
}

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const std::string_view from = text;
    const bool harmless = is_harmless(take_character(text));
    result += harmless ? from.substr(0, from.size() - text.size()) : "?";
  }
  return result;
}

std::size_t columns_of(std::string_view text) {
  std::size_t columns = 0;
  while (!text.empty())
    columns += static_cast<std::size_t>(utf8proc_charwidth(take_character(text)));
  return columns;
}

std::string cut_to(std::string_view text, std::size_t columns) {
  constexpr std::string_view kMore = "...";
  std::string result = printable(text);
  if (columns_of(result) <= columns) return result;
  std::string_view rest = result;
  std::size_t kept = 0;
  for (std::size_t used = kMore.size(); used <= columns && !rest.empty();) {
    kept = result.size() - rest.size();
    used += static_cast<std::size_t>(utf8proc_charwidth(take_character(rest)));
  }
  return result.substr(0, kept).append(kMore);
}

bool is_terminal(std::FILE* stream) {
  return isatty(fileno(stream)) != 0 && environment("TERM") != "dumb";
}

std::size_t terminal_columns() {
  winsize size{};
  return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 100;
}

std::string styled(Style style, std::string_view text) {
  static const bool wanted = is_terminal(stdout) && environment("NO_COLOR").empty();
  if (!wanted) return std::string(text);
  return fmt::format("\x1b[{}m{}\x1b[0m", static_cast<int>(style), text);
}

std::string format_duration(Seconds length) {
  if (length < 0) return fmt::format("-{}", format_duration(-length));
  const auto in = [length](Seconds large, const char* name, Seconds small, const char* small_name) {
    const Seconds rest = length % large / small;
    if (rest == 0) return fmt::format("{} {}", length / large, name);
    return fmt::format("{} {} {} {}", length / large, name, rest, small_name);
  };
  if (length >= kDay) return in(kDay, "d", kHour, "h");
  if (length >= kHour) return in(kHour, "h", kMinute, "min");
  if (length >= kMinute) return in(kMinute, "min", 1, "s");
  return fmt::format("{} s", length);
}

std::string format_count(std::int64_t count) {
  std::string digits = std::to_string(count);
  const std::size_t sign = count < 0 ? 1 : 0;
  for (std::size_t end = digits.size(); end > sign + 3; end -= 3) digits.insert(end - 3, 1, ',');
  return digits;
}

std::string format_table(const std::vector<std::vector<std::string>>& rows,
                         std::string_view alignment) {
  std::vector<std::size_t> widths(alignment.size());
  for (const auto& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      widths.at(column) = std::max(widths.at(column), columns_of(printable(row[column])));
    }
  }
  std::string table;
  for (const auto& row : rows) {
    std::string line;
    for (std::size_t column = 0; column < row.size(); ++column) {
      const std::string cell = printable(row[column]);
      const std::string padding(widths[column] - columns_of(cell), ' ');
      line += alignment[column] == 'r' ? padding + cell : cell + padding;
      line += "  ";
    }
    line.erase(line.find_last_not_of(' ') + 1);
    table += &row == &rows.front() ? styled(Style::bold, line) : line;
    table += '\n';
  }
  return table;
}

void complain(std::string_view message) {
  std::string text = "dovetail: ";
  for (std::size_t end = 0; end != std::string_view::npos; message.remove_prefix(end + 1)) {
    end = message.find('\n');
    text += printable(message.substr(0, end)) + '\n';
  }
  std::cerr << text;
}

void flush_output() {
  if (std::cout.flush().good() && std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return;
  throw std::system_error(errno, std::generic_category(), "cannot write the output");
}

}  // namespace dovetail::cli
