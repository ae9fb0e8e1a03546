#include "config/file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <system_error>

#include "config/error.hpp"

namespace dovetail {
namespace {

namespace fs = std::filesystem;

enum class Sync : bool { no, yes };

/// Returns errno's value, or 0.
int write_to(const fs::path& path, int flags, mode_t mode, std::string_view contents, Sync sync) {
  const int file = open(path.c_str(), flags | O_CLOEXEC, mode);
  if (file < 0) return errno;
  int fault = 0;
  while (fault == 0 && !contents.empty()) {
    const ssize_t written = write(file, contents.data(), contents.size());
    if (written >= 0) contents.remove_prefix(static_cast<std::size_t>(written));
    if (written < 0 && errno != EINTR) fault = errno;
  }
  if (fault == 0 && sync == Sync::yes && fsync(file) != 0) fault = errno;
  return close(file) != 0 && fault == 0 ? errno : fault;
}

int replace(const fs::path& target, std::string_view contents, mode_t mode) {
  struct stat old {};
  const bool exists = stat(target.c_str(), &old) == 0;
  const fs::path folder = target.has_parent_path() ? target.parent_path() : ".";
  if (exists && (!S_ISREG(old.st_mode) || access(folder.c_str(), W_OK) != 0)) {
    return write_to(target, O_WRONLY | O_TRUNC, mode, contents, Sync::no);
  }
  // The name is fixed, so that crashes leave no pile of drafts.
  const std::string draft = target.string() + ".draft~";
  unlink(draft.c_str());
  int fault =
      write_to(draft, O_WRONLY | O_CREAT | O_EXCL, exists ? kOwnerOnly : mode, contents, Sync::yes);
  if (fault == 0 && exists) chmod(draft.c_str(), old.st_mode & ACCESSPERMS);
  if (fault == 0 && std::rename(draft.c_str(), target.c_str()) != 0) fault = errno;
  if (fault != 0) unlink(draft.c_str());
  // Some file systems cannot sync a folder, and the file is in place all the same.
  if (fault == 0) write_to(folder, O_RDONLY | O_DIRECTORY, 0, "", Sync::yes);
  return fault;
}

void require_written(int fault, const std::string& path) {
  if (fault != 0) throw std::system_error(fault, std::generic_category(), "cannot write " + path);
}

}  // namespace

std::optional<std::string> read_file(const std::string& path, std::size_t max_bytes) {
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

void save_file(const std::string& path, std::string_view contents, mode_t mode) {
  std::error_code ignored;
  const bool is_link = fs::is_symlink(path, ignored);
  // A link stays a link: /dev/stdout is one.
  require_written(is_link ? write_to(path, O_WRONLY | O_CREAT | O_TRUNC, mode, contents, Sync::no)
                          : replace(path, contents, mode),
                  path);
}

void append_to_file(const std::string& path, std::string_view contents) {
  require_written(write_to(path, O_WRONLY | O_APPEND, 0, contents, Sync::no), path);
}

std::string beside(std::string_view file, std::string_view path) {
  return (fs::path(file).parent_path() / path).string();
}

}  // namespace dovetail
