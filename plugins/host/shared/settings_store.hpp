// The dovetail.conf that is in force, shared by all plugins. Both functions are thread-safe, and
// take none of Slurm's locks.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "config/settings.hpp"
#include "host/slurm/export.hpp"

namespace dovetail::host {

// Never null. The first call reads the file.
DOVETAIL_EXPORT std::shared_ptr<const Settings> settings();

// Reads the file again. If it is broken, or `objection` gives a reason against it, that is logged
// and the previous settings stay; they also outlast a restart. The objection may call settings().
// While the settings are unchanged, so is the pointer that settings() returns.
DOVETAIL_EXPORT void reload_settings(
    const std::function<std::optional<std::string>(const Settings&)>& objection = {});

}  // namespace dovetail::host
