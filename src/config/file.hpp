#pragma once

#include <sys/types.h>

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

inline constexpr mode_t kOwnerOnly = 0600;
inline constexpr mode_t kAsUmaskAllows = 0666;

/// Replaces a file in one step, so that a crash or a full disk leaves the old contents or the new.
/// `mode` is for a file that does not exist yet. What cannot be replaced, such as a pipe, a link or
/// a file in a read-only folder, is written in place. Throws std::system_error, which names the
/// file.
void save_file(const std::string& path, std::string_view contents, mode_t mode = kAsUmaskAllows);

/// Adds to a file that exists, without waiting for the disk. Throws as save_file does.
void append_to_file(const std::string& path, std::string_view contents);

/// What `path` means when it is written in `file`: a relative one starts in that file's folder.
std::string beside(std::string_view file, std::string_view path);

}  // namespace dovetail
