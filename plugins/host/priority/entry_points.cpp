// The entry points of priority/dovetail that differ between Slurm's releases.
#include "host/priority/plugin.hpp"

namespace prio = dovetail::host::prio;

extern "C" {

#if DOVETAIL_SLURM_SINCE(2411)

DOVETAIL_EXPORT void priority_p_thread_start() { prio::start_passes(); }

// Only priority/basic shifts the priorities of recovered jobs.
DOVETAIL_EXPORT std::uint32_t priority_p_recover(std::uint32_t /*boost*/) { return 0; }

DOVETAIL_EXPORT list_t* priority_p_get_priority_factors_list(uid_t viewer) {
  return prio::sprio_rows(viewer);
}

#else

DOVETAIL_EXPORT list_t* priority_p_get_priority_factors_list(
    priority_factors_request_msg_t* request, uid_t viewer) {
  return prio::sprio_rows(*request, viewer);
}

#endif
}
