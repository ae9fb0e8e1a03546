// The entry points of priority/dovetail that all releases have.
#include "host/priority/plugin.hpp"

namespace prio = dovetail::host::prio;

extern "C" {

// NOLINTBEGIN(modernize-avoid-c-arrays): Slurm reads these symbols as arrays.
DOVETAIL_EXPORT extern const char plugin_name[] = "Dovetail priority plugin";
#ifdef DOVETAIL_OVERLAY
DOVETAIL_EXPORT extern const char plugin_type[] = "priority/multifactor";
#else
DOVETAIL_EXPORT extern const char plugin_type[] = "priority/dovetail";
#endif
// NOLINTEND(modernize-avoid-c-arrays)
DOVETAIL_EXPORT extern const std::uint32_t plugin_version = SLURM_VERSION_NUMBER;

DOVETAIL_EXPORT int init() {
  if (!prio::load(plugin_type)) return SLURM_ERROR;
  if (prio::kStartsPassesItself) prio::start_passes();
  return SLURM_SUCCESS;
}

DOVETAIL_EXPORT void fini() { prio::unload(); }

DOVETAIL_EXPORT std::uint32_t priority_p_set(std::uint32_t /*lowest*/, job_record_t* job) {
  return prio::priority_for(*job);
}

// Without `reloaded`, scontrol has changed one setting in place, and the next pass will see it.
DOVETAIL_EXPORT void priority_p_reconfig(bool reloaded) {
  if (reloaded) prio::reconfigure();
}

// Slurm asks only about associations that a plugin has marked as left for later. We mark none.
DOVETAIL_EXPORT void priority_p_set_assoc_usage(slurmdb_assoc_rec_t* /*association*/) {}

DOVETAIL_EXPORT double priority_p_calc_fs_factor(long double effective_usage,
                                                 long double normalized_shares) {
  return prio::classic_factor(effective_usage, normalized_shares);
}

DOVETAIL_EXPORT void priority_p_job_end(job_record_t* job) { prio::job_ended(*job); }
}
