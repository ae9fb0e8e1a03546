// The entry points of priority/dovetail that differ between Slurm's releases.
#include "host/priority/plugin.hpp"
#include "host/release/capabilities.hpp"

namespace prio = dovetail::host::prio;

extern "C" {

#if DOVETAIL_SLURM_HAS(PRIORITY_THREAD_START)
DOVETAIL_EXPORT void priority_p_thread_start() { prio::start_passes(); }
#endif

#if DOVETAIL_SLURM_HAS(PRIORITY_RECOVERY)
// Only priority/basic shifts the priorities of recovered jobs.
DOVETAIL_EXPORT std::uint32_t priority_p_recover(std::uint32_t /*boost*/) { return 0; }
#endif

#if DOVETAIL_SLURM_HAS(NO_SPRIO_REQUEST)
DOVETAIL_EXPORT list_t* priority_p_get_priority_factors_list(uid_t viewer) {
  return prio::sprio_rows(viewer);
}
#else
// A request comes only from the sprio of 22.05.
DOVETAIL_EXPORT list_t* priority_p_get_priority_factors_list(
    priority_factors_request_msg_t* request, uid_t viewer) {
  return request != nullptr ? prio::sprio_rows(*request, viewer) : prio::sprio_rows(viewer);
}
#endif
}
