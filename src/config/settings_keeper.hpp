#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "config/settings.hpp"

namespace dovetail {

/// Holds the last good settings of a file that may break at any time. Thread-safe.
///
/// Newer Slurm releases reconfigure by starting slurmctld afresh, so memory is not enough: a copy
/// of the file, and of the topologies that it names, is kept on disk.
class SettingsKeeper {
 public:
  /// Gives a reason against settings that are well-formed, or nothing.
  using Objection = std::function<std::optional<std::string>(const Settings&)>;

  struct Setup {
    std::string path;
    /// Where the copy is kept. Empty: nowhere.
    std::string saved_path;
    std::function<void(std::string_view)> log_error;
    std::function<void(std::string_view)> log_info;
  };

  /// Reads the file.
  explicit SettingsKeeper(Setup setup);

  [[nodiscard]] std::shared_ptr<const Settings> settings() const;
  void reload(const Objection& objection = {});

 private:
  /// Contents by path.
  using Files = std::map<std::string, std::string>;

  struct Version {
    Files files;
    std::shared_ptr<const Settings> settings = std::make_shared<const Settings>();
  };

  [[nodiscard]] Version read_saved() const;
  [[nodiscard]] Version read_current() const;
  void adopt(Version version);
  void report(const std::string& fault);

  Setup setup_;
  std::mutex reloading_;
  /// Guards in_force_.settings, so that readers never wait for the disk.
  mutable std::mutex publishing_;
  Version in_force_;
  /// What to go back to if in_force_, which no objection has seen yet, meets one.
  std::optional<Version> before_;
};

}  // namespace dovetail
