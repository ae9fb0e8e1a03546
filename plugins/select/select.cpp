// The entry points of select/cons_tres_dovetail. Most of them are the ledger's.
#include "host/select/gate.hpp"
#include "host/select/ledger.hpp"
#include "host/wake.hpp"

namespace host = dovetail::host;

// The ledger's version of the entry point that this is used in.
#define LEDGER(name)                                                                         \
  [] {                                                                                       \
    static const auto entry = reinterpret_cast<decltype(&name)>(host::ledger_symbol(#name)); \
    return entry;                                                                            \
  }()

// An entry point that is the ledger's alone.
#define FORWARD(Result, name, parameters, arguments) \
  DOVETAIL_EXPORT Result name parameters { return LEDGER(name) arguments; }

// One that changes what is free.
#define FORWARD_AND_WAKE(name, parameters, arguments) \
  DOVETAIL_EXPORT int name parameters {               \
    host::wake_planner();                             \
    return LEDGER(name) arguments;                    \
  }

extern "C" {

// NOLINTBEGIN(modernize-avoid-c-arrays): Slurm reads these symbols as arrays.
DOVETAIL_EXPORT extern const char plugin_name[] = "Dovetail node selection plugin";
#ifdef DOVETAIL_OVERLAY
DOVETAIL_EXPORT extern const char plugin_type[] = "select/cons_tres";
DOVETAIL_EXPORT extern const std::uint32_t plugin_id = SELECT_PLUGIN_CONS_TRES;
#else
DOVETAIL_EXPORT extern const char plugin_type[] = "select/cons_tres_dovetail";
// Slurm loads the stock plugin beside this one, and two with one id are fatal.
DOVETAIL_EXPORT extern const std::uint32_t plugin_id = 171;
#endif
// NOLINTEND(modernize-avoid-c-arrays)
DOVETAIL_EXPORT extern const std::uint32_t plugin_version = SLURM_VERSION_NUMBER;

DOVETAIL_EXPORT int init() { return host::load_select(plugin_type) ? SLURM_SUCCESS : SLURM_ERROR; }

DOVETAIL_EXPORT void fini() { host::unload_select(plugin_type); }

DOVETAIL_EXPORT int select_p_job_test(job_record_t* job, bitstr_t* nodes, std::uint32_t min_nodes,
                                      std::uint32_t max_nodes, std::uint32_t wanted_nodes,
                                      std::uint16_t mode, list_t* preemptable, list_t** preempted,
                                      host::ReservedCores* reserved) {
  return host::test_job(
      {job, nodes, min_nodes, max_nodes, wanted_nodes, mode, preemptable, preempted, reserved});
}

DOVETAIL_EXPORT int select_p_select_nodeinfo_set(job_record_t* job) {
  const int result = LEDGER(select_p_select_nodeinfo_set)(job);
  host::job_allocated(*job);
  return result;
}

DOVETAIL_EXPORT int select_p_node_init() {
  host::nodes_changed(false);
  return LEDGER(select_p_node_init)();
}

DOVETAIL_EXPORT int select_p_reconfigure() {
  host::nodes_changed(true);
  return LEDGER(select_p_reconfigure)();
}

DOVETAIL_EXPORT int select_p_job_expand(job_record_t* from, job_record_t* to) {
  host::nodes_changed(false);
  return LEDGER(select_p_job_expand)(from, to);
}

DOVETAIL_EXPORT int select_p_select_jobinfo_pack(select_jobinfo_t* job, buf_t* buffer,
                                                 std::uint16_t version) {
  host::pack_as_ledger(buffer);
  return LEDGER(select_p_select_jobinfo_pack)(job, buffer, version);
}

DOVETAIL_EXPORT int select_p_select_nodeinfo_pack(select_nodeinfo_t* node, buf_t* buffer,
                                                  std::uint16_t version) {
  host::pack_as_ledger(buffer);
  return LEDGER(select_p_select_nodeinfo_pack)(node, buffer, version);
}

// clang-format off
FORWARD_AND_WAKE(select_p_job_fini, (job_record_t* job), (job))
FORWARD_AND_WAKE(select_p_job_resized, (job_record_t* job, node_record_t* node), (job, node))
FORWARD_AND_WAKE(select_p_job_suspend, (job_record_t* job, bool by_hand), (job, by_hand))
FORWARD_AND_WAKE(select_p_job_resume, (job_record_t* job, bool by_hand), (job, by_hand))
FORWARD_AND_WAKE(select_p_update_node_config, (int node), (node))

FORWARD(int, select_p_state_save, (char* folder), (folder))
FORWARD(int, select_p_state_restore, (char* folder), (folder))
FORWARD(int, select_p_job_init, (list_t* jobs), (jobs))
FORWARD(int, select_p_job_begin, (job_record_t* job), (job))
FORWARD(int, select_p_job_ready, (job_record_t* job), (job))
FORWARD(int, select_p_job_signal, (job_record_t* job, int signal), (job, signal))
FORWARD(bitstr_t*, select_p_step_pick_nodes,
        (job_record_t* job, select_jobinfo_t* data, std::uint32_t count, bitstr_t** nodes),
        (job, data, count, nodes))
FORWARD(int, select_p_step_start, (step_record_t* step), (step))
FORWARD(int, select_p_step_finish, (step_record_t* step, bool killed), (step, killed))
FORWARD(int, select_p_select_nodeinfo_unpack,
        (select_nodeinfo_t** data, buf_t* buffer, std::uint16_t version), (data, buffer, version))
FORWARD(select_nodeinfo_t*, select_p_select_nodeinfo_alloc, (), ())
FORWARD(int, select_p_select_nodeinfo_free, (select_nodeinfo_t* data), (data))
FORWARD(int, select_p_select_nodeinfo_set_all, (), ())
FORWARD(int, select_p_select_nodeinfo_get,
        (select_nodeinfo_t* data, select_nodedata_type what, node_states state, void* out),
        (data, what, state, out))
FORWARD(select_jobinfo_t*, select_p_select_jobinfo_alloc, (), ())
FORWARD(int, select_p_select_jobinfo_free, (select_jobinfo_t* data), (data))
FORWARD(int, select_p_select_jobinfo_set,
        (select_jobinfo_t* data, select_jobdata_type what, void* in), (data, what, in))
FORWARD(int, select_p_select_jobinfo_get,
        (select_jobinfo_t* data, select_jobdata_type what, void* out), (data, what, out))
FORWARD(select_jobinfo_t*, select_p_select_jobinfo_copy, (select_jobinfo_t* data), (data))
FORWARD(int, select_p_select_jobinfo_unpack,
        (select_jobinfo_t** data, buf_t* buffer, std::uint16_t version), (data, buffer, version))
FORWARD(char*, select_p_select_jobinfo_sprint,
        (select_jobinfo_t* data, char* text, std::size_t size, int mode), (data, text, size, mode))
FORWARD(char*, select_p_select_jobinfo_xstrdup, (select_jobinfo_t* data, int mode), (data, mode))
FORWARD(int, select_p_get_info_from_plugin,
        (select_plugindata_info what, job_record_t* job, void* out), (what, job, out))
FORWARD(bitstr_t*, select_p_resv_test,
        (resv_desc_msg_t* request, std::uint32_t count, bitstr_t* nodes, bitstr_t** cores),
        (request, count, nodes, cores))
// clang-format on
}
