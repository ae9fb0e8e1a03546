// The Key=Value syntax that slurm.conf and dovetail.conf share. Faults are thrown as ConfigError.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace dovetail::config {

/// A line that says something: without its comment, and joined with those that continue it.
struct Line {
  std::string text;
  /// Where in text each line of the file begins, and that line's number. Never empty.
  std::vector<std::pair<std::size_t, int>> parts;

  [[nodiscard]] int number_at(std::size_t offset) const;
};

/// One Key=Value, without the quotes.
struct Field {
  /// Points into the caller's string.
  std::string_view file;
  int line = 0;
  std::string key;
  std::string value;

  [[nodiscard]] bool is(std::string_view name) const;
  [[noreturn]] void refuse(const std::string& cause) const;

  [[nodiscard]] std::int32_t number(std::int32_t least, std::int32_t most) const;
  /// A number of megabytes, or one with a unit such as G.
  [[nodiscard]] std::int64_t megabytes() const;
  [[nodiscard]] bool yes_or_no() const;
  /// The value's position among the words, in any letter case.
  [[nodiscard]] std::size_t choice(const std::vector<std::string_view>& words) const;
  /// One or more, separated by commas.
  [[nodiscard]] std::vector<std::string> names() const;
  [[nodiscard]] std::string name() const;
  /// The names of a hostlist expression.
  [[nodiscard]] std::vector<std::string> hosts() const;
};

std::vector<Line> split_lines(std::string_view contents, std::string_view file);

/// At least one.
std::vector<Field> split_fields(const Line& line, std::string_view file);

}  // namespace dovetail::config
