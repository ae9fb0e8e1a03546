#include "host/priority/journal_file.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <exception>
#include <fstream>
#include <system_error>
#include <utility>
#include <variant>

#include "config/error.hpp"
#include "config/file.hpp"
#include "host/slurm/log.hpp"

namespace dovetail::host::prio {
namespace {

constexpr std::size_t kLargestJournal = 1024 * kMebibyte;

// An unreadable file counts as an empty one.
std::optional<std::string> contents_of(const std::string& path) {
  try {
    return read_file(path, kLargestJournal);
  } catch (const ConfigError& fault) {
    log_error(fault.what());
    return "";
  }
}

}  // namespace

JournalFile::JournalFile(const std::string& folder)
    : path_(folder + "/priority_last_decay_ran"), usage_path_(folder + "/assoc_usage") {
  const std::optional<std::string> bytes = contents_of(path_);
  priority::Recovered found = priority::recover(bytes.value_or(""), latest_save());
  journal_ = std::move(found.journal);
  if (bytes && found.damaged) {
    log_error(path_ + " is damaged: charging resumes from when usage was last saved");
  }
}

std::int64_t JournalFile::latest_save() const {
  struct stat file {};
  if (stat(usage_path_.c_str(), &file) != 0) return 0;
  constexpr std::int64_t kMicroseconds = 1'000'000;
  const auto modified =
      static_cast<std::uint64_t>(file.st_mtim.tv_sec * kMicroseconds + file.st_mtim.tv_nsec / 1000);
  return static_cast<std::int64_t>(modified % (std::uint64_t{1} << 40));
}

priority::Seconds JournalFile::usage_saved_at() const {
  std::array<char, 16> head{};
  std::ifstream(usage_path_, std::ios::binary).read(head.data(), head.size());
  return priority::usage_saved_at({head.data(), head.size()}).value_or(0);
}

void JournalFile::add(priority::Entry entry) {
  std::visit([&](auto& each) { each.after_save = latest_save(); }, entry);
  const std::string bytes = encode_entry(entry);
  const std::scoped_lock lock(mutex_);
  record(journal_, std::move(entry));
  if (added_during_rewrite_) {
    *added_during_rewrite_ += bytes;
  } else if (up_to_date_) {
    append(bytes);
  }
}

void JournalFile::rewrite() {
  std::unique_lock lock(mutex_);
  const std::string bytes = encode(journal_);
  added_during_rewrite_.emplace();
  lock.unlock();
  try {
    save_file(path_, bytes, kOwnerOnly);
    lock.lock();
    up_to_date_ = true;
    append(std::exchange(added_during_rewrite_, std::nullopt).value_or(""));
  } catch (const std::exception& fault) {
    if (!lock) lock.lock();
    give_up(fault.what());
  }
}

void JournalFile::append(const std::string& bytes) {
  try {
    if (!bytes.empty()) append_to_file(path_, bytes);
  } catch (const std::system_error& fault) {
    give_up(fault.what());
  }
}

// After a crash, a journal that lags behind the saved usage would charge twice.
void JournalFile::give_up(const std::string& cause) {
  up_to_date_ = false;
  added_during_rewrite_.reset();
  unlink(path_.c_str());
  log_error(cause + "; the next pass tries again");
}

}  // namespace dovetail::host::prio
