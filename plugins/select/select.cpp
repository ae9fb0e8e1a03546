// The entry points of select/cons_tres_dovetail that all releases have. Most of them are the
// ledger's.
#include "host/select/forward.hpp"
#include "host/shared/run_events.hpp"

extern "C" {

// NOLINTBEGIN(modernize-avoid-c-arrays): Slurm reads these symbols as arrays.
DOVETAIL_EXPORT extern const char plugin_name[] = "Dovetail node selection plugin";
#ifdef DOVETAIL_OVERLAY
DOVETAIL_EXPORT extern const char plugin_type[] = "select/cons_tres";
DOVETAIL_EXPORT extern const std::uint32_t plugin_id = SELECT_PLUGIN_CONS_TRES;
#else
DOVETAIL_EXPORT extern const char plugin_type[] = "select/cons_tres_dovetail";
DOVETAIL_EXPORT extern const std::uint32_t plugin_id = host::named_select_id();
#endif
// NOLINTEND(modernize-avoid-c-arrays)
DOVETAIL_EXPORT extern const std::uint32_t plugin_version = SLURM_VERSION_NUMBER;

DOVETAIL_EXPORT int init() { return host::load_select(plugin_type) ? SLURM_SUCCESS : SLURM_ERROR; }

DOVETAIL_EXPORT void fini() { host::unload_select(plugin_type); }

DOVETAIL_EXPORT int select_p_select_nodeinfo_set(job_record_t* job) {
  const int result = LEDGER(select_p_select_nodeinfo_set)(job);
  host::job_allocated(*job);
  return result;
}

DOVETAIL_EXPORT int select_p_node_init() {
  host::promise_run_events();
  host::nodes_changed(false);
  return LEDGER(select_p_node_init)();
}

DOVETAIL_EXPORT int select_p_reconfigure() {
  host::nodes_changed(true);
  return LEDGER(select_p_reconfigure)();
}

DOVETAIL_EXPORT int select_p_job_expand(job_record_t* from, job_record_t* to) {
  host::nodes_changed(false);
  host::run_ends(*from);
  host::run_ends(*to);
  return LEDGER(select_p_job_expand)(from, to);
}

DOVETAIL_EXPORT int select_p_job_resized(job_record_t* job, node_record_t* node) {
  host::run_shrinks(*job, *node);
  host::wake_planner();
  return LEDGER(select_p_job_resized)(job, node);
}

DOVETAIL_EXPORT int select_p_job_fini(job_record_t* job) {
  host::run_ends(*job);
  host::wake_planner();
  return LEDGER(select_p_job_fini)(job);
}

// clang-format off
FORWARD_AND_WAKE(select_p_job_suspend, (job_record_t* job, bool by_hand), (job, by_hand))
FORWARD_AND_WAKE(select_p_job_resume, (job_record_t* job, bool by_hand), (job, by_hand))
FORWARD(int, select_p_job_begin, (job_record_t* job), (job))
FORWARD(int, select_p_job_ready, (job_record_t* job), (job))
FORWARD(int, select_p_select_nodeinfo_set_all, (), ())
// clang-format on
}
