#include "cli/terminal.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <system_error>

namespace dovetail::cli {
namespace {

struct Character {
  char32_t code = 0;
  std::size_t bytes = 1;
};

bool is_continuation(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80; }

/// The first character of the text. A byte that is not UTF-8 reads as NUL.
Character decode(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  if (lead < 0x80) return {lead, 1};
  if (lead < 0xC2 || lead > 0xF4) return {};
  const std::size_t bytes = 2U + (lead >= 0xE0 ? 1U : 0U) + (lead >= 0xF0 ? 1U : 0U);
  if (text.size() < bytes) return {};
  char32_t code = lead & (0x7FU >> bytes);
  for (const char byte : text.substr(1, bytes - 1)) {
    if (!is_continuation(byte)) return {};
    code = code << 6U | (static_cast<unsigned char>(byte) & 0x3FU);
  }
  constexpr std::array<char32_t, 3> kSmallest = {0x80, 0x800, 0x10000};
  const bool surrogate = code >= 0xD800 && code <= 0xDFFF;
  if (code < kSmallest.at(bytes - 2) || code > 0x10FFFF || surrogate) return {};
  return {code, bytes};
}

bool is_harmless(char32_t code) {
  const bool control = code < 0x20 || (code >= 0x7F && code <= 0x9F);
  const bool reorders = (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
  return !control && !reorders;
}

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const Character next = decode(text);
    result += is_harmless(next.code) ? text.substr(0, next.bytes) : "?";
    text.remove_prefix(next.bytes);
  }
  return result;
}

std::size_t columns_of(std::string_view text) {
  return text.size() - static_cast<std::size_t>(std::ranges::count_if(text, is_continuation));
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

void write_file(const std::string& path, std::string_view contents) {
  std::ofstream file(path, std::ios::binary);
  file << contents;
  file.close();
  if (!file) throw std::system_error(errno, std::generic_category(), "cannot write " + path);
}

}  // namespace dovetail::cli
