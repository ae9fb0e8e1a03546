#pragma once

#include "host/slurm/export.hpp"

namespace dovetail::host {

/// Tells the planner that something may have changed. Cheap, safe under any of Slurm's locks, and
/// harmless where no planner runs.
DOVETAIL_EXPORT void wake_planner() noexcept;

}  // namespace dovetail::host
