#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace dovetail {

inline constexpr std::size_t kMebibyte = std::size_t{1} << 20;
/// The most that a settings file, or a file that it names, may hold.
inline constexpr std::size_t kMaxFileBytes = 16 * kMebibyte;

/// A file's contents, or nothing if there is no such file. Throws ConfigError for other faults.
std::optional<std::string> read_file(const std::string& path, std::size_t max_bytes);

/// Where a parser gets its files, under the contract of read_file.
using FileSource = std::function<std::optional<std::string>(const std::string& path)>;

/// The usual FileSource.
inline std::optional<std::string> from_disk(const std::string& path) {
  return read_file(path, kMaxFileBytes);
}

/// What `path` means when it is written in `file`: a relative one starts in that file's folder.
std::string beside(std::string_view file, std::string_view path);

}  // namespace dovetail
