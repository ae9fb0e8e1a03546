// The dovetail.conf that is in force in slurmctld, shared by all plugins. All of it is thread-safe.
#pragma once

#include <memory>
#include <string>

#include "config/settings.hpp"
#include "config/settings_keeper.hpp"
#include "host/slurm/export.hpp"

namespace dovetail::host {

// Never null. While the settings are unchanged, so is the pointer.
DOVETAIL_EXPORT std::shared_ptr<const Settings> settings();

// Beside slurm.conf.
std::string settings_path();

// For settings_check.cpp, which alone changes them.
SettingsKeeper& settings_keeper();

}  // namespace dovetail::host
