// The entry points of sched/dovetail.
#include "host/sched/agent.hpp"
#include "host/slurm/slurm_headers.hpp"

namespace host = dovetail::host;

extern "C" {

// NOLINTBEGIN(modernize-avoid-c-arrays): Slurm reads these symbols as arrays.
DOVETAIL_EXPORT extern const char plugin_name[] = "Dovetail scheduler plugin";
#ifdef DOVETAIL_OVERLAY
DOVETAIL_EXPORT extern const char plugin_type[] = "sched/backfill";
#else
DOVETAIL_EXPORT extern const char plugin_type[] = "sched/dovetail";
#endif
// NOLINTEND(modernize-avoid-c-arrays)
DOVETAIL_EXPORT extern const std::uint32_t plugin_version = SLURM_VERSION_NUMBER;

DOVETAIL_EXPORT int init() {
  return host::start_planner(plugin_type) ? SLURM_SUCCESS : SLURM_ERROR;
}

DOVETAIL_EXPORT void fini() { host::stop_planner(); }

DOVETAIL_EXPORT int sched_p_reconfig() {
  host::reconfigure_planner();
  return SLURM_SUCCESS;
}
}
