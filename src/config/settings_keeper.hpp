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

/// Holds the last good settings of a file that may break at any time. New settings take three
/// steps, read(), judge() and save(), so that the one which needs the cluster touches no file.
/// Thread-safe, except that only one thread at a time may read() or save().
///
/// Newer Slurm releases reconfigure by starting slurmctld afresh, so memory is not enough: a copy
/// of the file, and of the topologies that it names, is kept on disk.
class SettingsKeeper {
 public:
  /// Gives a reason against settings that are well-formed, or nothing.
  using Objection = std::function<std::optional<std::string>(const Settings&)>;

  struct Setup {
    std::string path;
    /// Where the copy is kept.
    std::string saved_path;
    std::function<void(std::string_view)> log_error;
    std::function<void(std::string_view)> log_info;
  };

  /// Starts with the copy in force, or else with the defaults.
  explicit SettingsKeeper(Setup setup);

  /// The pointer stays the same for as long as the files do.
  [[nodiscard]] std::shared_ptr<const Settings> settings() const;

  /// Reads the file, and returns what now waits to be judged: null if it is broken.
  std::shared_ptr<const Settings> read();

  /// Puts what was read in force, unless there is an objection.
  void judge(const Objection& objection);

  /// Brings the copy up to date. After a failure, the next call tries again.
  void save();

 private:
  struct Version {
    /// Contents by path.
    std::map<std::string, std::string> files;
    Settings settings;
  };
  using Shared = std::shared_ptr<const Version>;

  [[nodiscard]] Shared read_saved() const;
  [[nodiscard]] Shared in_force() const;
  void report(const std::string& fault) const;

  Setup setup_;
  mutable std::mutex mutex_;  // guards the next two
  Shared in_force_;
  Shared candidate_;
  Shared saved_;
  bool saving_fails_ = false;
};

}  // namespace dovetail
