#include "host/shared/state_file.hpp"

#include <stdexcept>
#include <system_error>
#include <utility>

#include "config/file.hpp"
#include "host/slurm/log.hpp"

namespace dovetail::host {

StateFile::StateFile(const std::string& folder, const std::string& name, std::string loss)
    : path_(folder + "/" + name), loss_(std::move(loss)) {}

std::optional<std::filesystem::file_time_type> StateFile::written_at() const {
  std::error_code failure;
  const std::filesystem::file_time_type time = std::filesystem::last_write_time(path_, failure);
  return failure ? std::nullopt : std::optional(time);
}

void StateFile::load_if_changed(const std::function<void(const std::string&)>& load) {
  constexpr std::size_t kLargest = 256 * kMebibyte;
  if (const auto time = written_at(); std::exchange(known_, time) == time) return;
  try {
    if (const std::optional<std::string> text = read_file(path_, kLargest)) load(*text);
  } catch (const std::runtime_error& fault) {
    log_error(path_ + " cannot be read, so " + loss_ + ": " + fault.what());
  }
}

void StateFile::save(const std::string& text) {
  saved_at_ = std::chrono::steady_clock::now();
  try {
    save_file(path_, text, kOwnerOnly);
    known_ = written_at();
    is_failing_ = false;
  } catch (const std::system_error& fault) {
    if (!std::exchange(is_failing_, true))
      log_error(std::string(fault.what()) + "; after a restart, " + loss_);
  }
}

bool StateFile::is_due() const {
  return !saved_at_ || std::chrono::steady_clock::now() - *saved_at_ > std::chrono::minutes(1);
}

}  // namespace dovetail::host
