// Lines for the log of whichever Slurm program has loaded us. Each starts with "dovetail: ".
#pragma once

#include <string_view>

#include "host/slurm/export.hpp"

namespace dovetail::host {

DOVETAIL_EXPORT void log_error(std::string_view message) noexcept;
DOVETAIL_EXPORT void log_info(std::string_view message) noexcept;
DOVETAIL_EXPORT void log_debug(std::string_view message) noexcept;

// An error line "WHERE failed: CAUSE". It builds no string, so it can report std::bad_alloc.
DOVETAIL_EXPORT void log_failure(std::string_view where, std::string_view cause) noexcept;

}  // namespace dovetail::host
