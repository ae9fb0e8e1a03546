// The planner's thread: what the entry points of the sched plugin call.
#pragma once

#include "host/slurm/export.hpp"

namespace dovetail::host {

DOVETAIL_EXPORT bool start_planner(const char* plugin_type) noexcept;
/// Waits for the thread, so the caller holds none of slurmctld's locks.
DOVETAIL_EXPORT void stop_planner() noexcept;
DOVETAIL_EXPORT void reconfigure_planner() noexcept;

}  // namespace dovetail::host
