#include "config/file.hpp"

#include <filesystem>
#include <fstream>
#include <system_error>

#include "config/error.hpp"

namespace dovetail {

std::optional<std::string> read_file(const std::string& path, std::size_t max_bytes) {
  namespace fs = std::filesystem;
  const auto fault = [&](const std::string& cause) { return ConfigError(path, 0, "", cause); };

  std::error_code code;
  const fs::file_status status = fs::status(path, code);
  if (status.type() == fs::file_type::not_found) {
    // A link into a file system that is not mounted must not pass for "no settings".
    if (fs::is_symlink(path, code)) throw fault("is a link to a file that does not exist");
    return std::nullopt;
  }
  if (code) throw fault("cannot be read: " + code.message());
  // Opening a pipe could block slurmctld for ever.
  if (!fs::is_regular_file(status)) throw fault("is not a regular file");
  const std::uintmax_t size = fs::file_size(path, code);
  if (code) throw fault("cannot be read: " + code.message());
  if (size > max_bytes) {
    throw fault("is larger than the limit of " + std::to_string(max_bytes / kMebibyte) + " MiB");
  }

  std::ifstream stream(path, std::ios::binary);
  if (!stream) throw fault("cannot be read: " + std::generic_category().message(errno));
  std::string contents(size, '\0');
  if (!stream.read(contents.data(), static_cast<std::streamsize>(size))) {
    throw fault("cannot be read to its end");
  }
  return contents;
}

std::string beside(std::string_view file, std::string_view path) {
  return (std::filesystem::path(file).parent_path() / path).string();
}

}  // namespace dovetail
