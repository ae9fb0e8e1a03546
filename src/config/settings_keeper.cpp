#include "config/settings_keeper.hpp"

#include <filesystem>
#include <stdexcept>
#include <system_error>
#include <utility>

namespace dovetail {
namespace {

using Files = std::map<std::string, std::string>;

constexpr std::size_t kMaxSavedBytes = 16 * kMaxFileBytes;

/// Paths and contents in turn, each ended by a zero byte, which no good file holds.
std::string pack(const Files& files) {
  std::string packed;
  for (const auto& [path, contents] : files) {
    packed.append(path).append(1, '\0').append(contents).append(1, '\0');
  }
  return packed;
}

Files unpack(std::string_view packed) {
  const auto take = [&] {
    const std::size_t end = packed.find('\0');
    if (end == std::string_view::npos) throw std::runtime_error("it is cut short");
    std::string piece(packed.substr(0, end));
    packed.remove_prefix(end + 1);
    return piece;
  };
  Files files;
  while (!packed.empty()) {
    std::string path = take();
    files[std::move(path)] = take();
  }
  return files;
}

}  // namespace

SettingsKeeper::SettingsKeeper(Setup setup)
    : setup_(std::move(setup)), in_force_(read_saved()), saved_(in_force_) {}

SettingsKeeper::Shared SettingsKeeper::in_force() const {
  const std::scoped_lock lock(mutex_);
  return in_force_;
}

std::shared_ptr<const Settings> SettingsKeeper::settings() const {
  const Shared version = in_force();
  return {version, &version->settings};
}

std::shared_ptr<const Settings> SettingsKeeper::read() {
  auto current = std::make_shared<Version>();
  try {
    current->settings = load_settings(setup_.path, [&](const std::string& path) {
      std::optional<std::string> contents = from_disk(path);
      if (contents) current->files[path] = *contents;
      return contents;
    });
  } catch (const ConfigError& fault) {
    report(fault.what());
    current = nullptr;
  }
  const Shared before = in_force();
  const Shared candidate = current && current->files == before->files ? before : current;
  const std::scoped_lock lock(mutex_);
  candidate_ = candidate;
  if (!candidate) return nullptr;
  return {candidate, &candidate->settings};
}

void SettingsKeeper::judge(const Objection& objection) {
  std::unique_lock lock(mutex_);
  const Shared candidate = std::exchange(candidate_, nullptr);
  lock.unlock();
  if (!candidate) return;
  if (const auto reason = objection(candidate->settings)) {
    report(setup_.path + ": " + *reason);
    return;
  }
  lock.lock();
  if (std::exchange(in_force_, candidate) == candidate) return;
  setup_.log_info(candidate->files.empty() ? setup_.path + " is gone; the defaults are in force"
                                           : "read " + setup_.path);
}

void SettingsKeeper::save() {
  const Shared version = in_force();
  if (version == saved_ && !saving_fails_) return;
  try {
    if (version->files.empty()) {
      std::filesystem::remove(setup_.saved_path);
    } else {
      save_file(setup_.saved_path, pack(version->files), kOwnerOnly);
    }
    saved_ = version;
    if (std::exchange(saving_fails_, false))
      setup_.log_info("the copy of the settings is saved now");
  } catch (const std::system_error& fault) {
    if (std::exchange(saving_fails_, true)) return;
    setup_.log_error("cannot keep a copy of the settings in " + setup_.saved_path + ": " +
                     fault.code().message() + "; this is tried again until it succeeds");
  }
}

SettingsKeeper::Shared SettingsKeeper::read_saved() const {
  try {
    auto saved = std::make_shared<Version>();
    saved->files = unpack(read_file(setup_.saved_path, kMaxSavedBytes).value_or(""));
    saved->settings =
        load_settings(setup_.path, [&](const std::string& path) -> std::optional<std::string> {
          const auto found = saved->files.find(path);
          if (found == saved->files.end()) return std::nullopt;
          return found->second;
        });
    return saved;
  } catch (const std::runtime_error& fault) {
    setup_.log_error("cannot use the last good settings in " + setup_.saved_path + ": " +
                     fault.what());
    return std::make_shared<const Version>();
  }
}

void SettingsKeeper::report(const std::string& fault) const {
  const bool has_previous = in_force()->files.contains(setup_.path);
  setup_.log_error(fault + (has_previous ? " (the previous settings stay in force)"
                                         : " (the defaults are in force)"));
}

}  // namespace dovetail
