#pragma once

#include <cstdint>

#include "host/slurm/export.hpp"

namespace dovetail::host {

/// Slurm passes over an overlay that was built for another version, and goes on with its own
/// plugins. That must not happen silently: in slurmctld this logs an error, or stops the
/// controller if there is a dovetail.conf whose classes and rules would cease to hold.
DOVETAIL_EXPORT void check_overlay(std::uint32_t built_for) noexcept;

}  // namespace dovetail::host
