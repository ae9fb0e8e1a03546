#include "config/settings_keeper.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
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

/// After a crash the file has either its old contents or its new ones.
void replace_file(const std::string& path, std::string_view contents) {
  std::string draft = path + ".XXXXXX";
  const int file = mkstemp(draft.data());
  if (file < 0) throw std::system_error(errno, std::generic_category());
  ssize_t written = 0;
  while (!contents.empty() && (written = write(file, contents.data(), contents.size())) > 0) {
    contents.remove_prefix(static_cast<std::size_t>(written));
  }
  const bool replaced =
      contents.empty() && fsync(file) == 0 && std::rename(draft.c_str(), path.c_str()) == 0;
  const int cause = errno;
  close(file);
  if (replaced) return;
  unlink(draft.c_str());
  throw std::system_error(cause, std::generic_category());
}

}  // namespace

SettingsKeeper::SettingsKeeper(Setup setup) : setup_(std::move(setup)), in_force_(read_saved()) {
  reload();
}

std::shared_ptr<const Settings> SettingsKeeper::settings() const {
  const std::scoped_lock lock(publishing_);
  return in_force_.settings;
}

void SettingsKeeper::reload(const Objection& objection) {
  const std::scoped_lock lock(reloading_);
  Version current;
  try {
    current = read_current();
  } catch (const ConfigError& fault) {
    report(fault.what());
    return;
  }
  const bool changed = current.files != in_force_.files;
  if (const auto reason = objection ? objection(*current.settings) : std::nullopt) {
    if (!changed && before_) adopt(*std::exchange(before_, std::nullopt));
    report(setup_.path + ": " + *reason);
    return;
  }
  if (changed) {
    before_ = in_force_;
    setup_.log_info(current.files.empty() ? setup_.path + " is gone; the defaults are in force"
                                          : "read " + setup_.path);
    adopt(std::move(current));
  }
  if (objection) before_.reset();
}

SettingsKeeper::Version SettingsKeeper::read_saved() const {
  Version saved;
  if (setup_.saved_path.empty()) return saved;
  try {
    saved.files = unpack(read_file(setup_.saved_path, kMaxSavedBytes).value_or(""));
    saved.settings = std::make_shared<const Settings>(
        load_settings(setup_.path, [&](const std::string& path) -> std::optional<std::string> {
          const auto found = saved.files.find(path);
          if (found == saved.files.end()) return std::nullopt;
          return found->second;
        }));
    return saved;
  } catch (const std::runtime_error& fault) {
    setup_.log_error("cannot use the last good settings in " + setup_.saved_path + ": " +
                     fault.what());
    return {};
  }
}

SettingsKeeper::Version SettingsKeeper::read_current() const {
  Version current;
  current.settings =
      std::make_shared<const Settings>(load_settings(setup_.path, [&](const std::string& path) {
        std::optional<std::string> contents = from_disk(path);
        if (contents) current.files[path] = *contents;
        return contents;
      }));
  return current;
}

void SettingsKeeper::adopt(Version version) {
  in_force_.files = std::move(version.files);
  {
    const std::scoped_lock lock(publishing_);
    in_force_.settings.swap(version.settings);
  }
  if (setup_.saved_path.empty()) return;
  try {
    if (in_force_.files.empty()) {
      std::filesystem::remove(setup_.saved_path);
    } else {
      replace_file(setup_.saved_path, pack(in_force_.files));
    }
  } catch (const std::system_error& fault) {
    setup_.log_error("cannot keep a copy of the settings in " + setup_.saved_path + ": " +
                     fault.code().message());
  }
}

void SettingsKeeper::report(const std::string& fault) {
  const bool has_previous = in_force_.files.contains(setup_.path);
  setup_.log_error(fault + (has_previous ? " (the previous settings stay in force)"
                                         : " (the defaults are in force)"));
}

}  // namespace dovetail
