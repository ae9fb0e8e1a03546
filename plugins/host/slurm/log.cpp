#include "host/slurm/log.hpp"

#include <algorithm>
#include <climits>

// Slurm exports its log functions under these names from libslurm too, where a program such as the
// dovetail command finds them. Plain error() would be the C library's there.
extern "C" {
int slurm_error(const char* format, ...) __attribute__((format(printf, 1, 2)));
void slurm_info(const char* format, ...) __attribute__((format(printf, 1, 2)));
void slurm_debug(const char* format, ...) __attribute__((format(printf, 1, 2)));
}

namespace dovetail::host {
namespace {

int length(std::string_view text) {
  return static_cast<int>(std::min<size_t>(text.size(), INT_MAX));
}

}  // namespace

void log_error(std::string_view message) noexcept {
  slurm_error("dovetail: %.*s", length(message), message.data());
}

void log_info(std::string_view message) noexcept {
  slurm_info("dovetail: %.*s", length(message), message.data());
}

void log_debug(std::string_view message) noexcept {
  slurm_debug("dovetail: %.*s", length(message), message.data());
}

void log_failure(std::string_view where, std::string_view cause) noexcept {
  slurm_error("dovetail: %.*s failed: %.*s", length(where), where.data(), length(cause),
              cause.data());
}

}  // namespace dovetail::host
