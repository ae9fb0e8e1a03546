#include "host/priority/state_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <optional>
#include <system_error>

#include "host/slurm/log.hpp"

namespace dovetail::host::prio {
namespace {

constexpr const char* kJournalName = "/priority_last_decay_ran";
constexpr const char* kUsageName = "/assoc_usage";

struct FileCloser {
  void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
};
using File = std::unique_ptr<std::FILE, FileCloser>;

// The file's first `at_least` bytes or more. Nothing if it does not exist.
std::optional<std::string> read_file(const std::string& path, std::size_t at_least) {
  const File file(std::fopen(path.c_str(), "re"));
  if (!file) return errno == ENOENT ? std::nullopt : std::optional(std::string());
  std::string bytes;
  std::array<char, BUFSIZ> block{};
  for (std::size_t got = block.size(); got == block.size() && bytes.size() < at_least;) {
    got = std::fread(block.data(), 1, block.size(), file.get());
    bytes.append(block.data(), got);
  }
  return bytes;
}

bool write_file(const std::string& path, const std::string& bytes) {
  const int descriptor = open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
  if (descriptor < 0) return false;
  const File file(fdopen(descriptor, "w"));
  if (!file) close(descriptor);
  return file && std::fwrite(bytes.data(), 1, bytes.size(), file.get()) == bytes.size() &&
         std::fflush(file.get()) == 0 && fsync(descriptor) == 0;
}

}  // namespace

std::int64_t latest_save(const std::string& folder) {
  struct stat file {};
  if (stat((folder + kUsageName).c_str(), &file) != 0) return 0;
  constexpr std::int64_t kMicroseconds = 1'000'000;
  const auto modified =
      static_cast<std::uint64_t>(file.st_mtim.tv_sec * kMicroseconds + file.st_mtim.tv_nsec / 1000);
  return static_cast<std::int64_t>(modified % (std::uint64_t{1} << 40));
}

priority::Seconds usage_saved_at(const std::string& folder) {
  const std::string usage = read_file(folder + kUsageName, BUFSIZ).value_or("");
  return priority::usage_saved_at(usage).value_or(0);
}

SavedState load_state(const std::string& folder) {
  SavedState state;
  state.usage_saved_at = usage_saved_at(folder);
  const std::optional<std::string> bytes = read_file(folder + kJournalName, std::string::npos);
  if (!bytes) {
    state.journal.emplace_back();
  } else if (std::optional<priority::Journal> journal = priority::decode(*bytes)) {
    state.journal = std::move(*journal);
    priority::rewind(state.journal, latest_save(folder));
  } else {
    log_error(folder + kJournalName +
              " is damaged or unreadable: charging resumes from when usage was last saved");
    state.journal.push_back({.last_pass = state.usage_saved_at});
  }
  return state;
}

void save_journal(const std::string& folder, std::span<const priority::Checkpoint> journal) {
  const std::string path = folder + kJournalName;
  const std::string draft = path + ".new";
  if (!write_file(draft, priority::encode(journal)) ||
      std::rename(draft.c_str(), path.c_str()) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot write " + draft);
  }
}

}  // namespace dovetail::host::prio
