#pragma once

#include <chrono>
#include <cstddef>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>

namespace dovetail::host {

/// A file of ours in StateSaveLocation. A fault is logged, and costs only what the file holds. Use
/// it without Slurm's locks.
class StateFile {
 public:
  /// `loss` says what is lost with the file.
  StateFile(const std::string& folder, const std::string& name, std::string loss);

  /// Calls load(text) unless the file is as this controller last read or wrote it. Another may have
  /// been in charge meanwhile.
  void load_if_changed(const std::function<void(const std::string&)>& load);
  void save(const std::string& text);
  /// Whether it was last saved over a minute ago.
  [[nodiscard]] bool is_due() const;

 private:
  [[nodiscard]] std::optional<std::filesystem::file_time_type> written_at() const;

  std::string path_;
  std::string loss_;
  std::optional<std::filesystem::file_time_type> known_;
  std::optional<std::chrono::steady_clock::time_point> saved_at_;
  bool is_failing_ = false;
};

}  // namespace dovetail::host
