#pragma once

#include <stdexcept>
#include <string>
#include <utility>

namespace dovetail {

/// A fault in a settings file. what() is "FILE:LINE: KEY: CAUSE", less the parts that are unknown.
class ConfigError : public std::runtime_error {
 public:
  ConfigError(std::string file, int line, std::string key, std::string cause)
      : std::runtime_error(file + (line > 0 ? ":" + std::to_string(line) : "") + ": " +
                           (key.empty() ? "" : key + ": ") + cause),
        file_(std::move(file)),
        line_(line),
        key_(std::move(key)),
        cause_(std::move(cause)) {}

  [[nodiscard]] const std::string& file() const { return file_; }
  /// From 1; zero if the fault is the whole file's.
  [[nodiscard]] int line() const { return line_; }
  [[nodiscard]] const std::string& key() const { return key_; }
  [[nodiscard]] const std::string& cause() const { return cause_; }

 private:
  std::string file_;
  int line_;
  std::string key_;
  std::string cause_;
};

}  // namespace dovetail
