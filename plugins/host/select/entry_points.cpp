// The entry points of select/cons_tres_dovetail that differ between Slurm's releases.
#include "host/select/forward.hpp"

extern "C" {

#if DOVETAIL_SLURM_HAS(SELECT_REQUESTS)
DOVETAIL_EXPORT int select_p_job_test(job_record_t* job, bitstr_t* nodes, std::uint32_t min_nodes,
                                      std::uint32_t max_nodes, std::uint32_t wanted_nodes,
                                      std::uint16_t mode, list_t* preemptable, list_t** preempted,
                                      host::ReservedCores* reserved, will_run_data_t* window) {
#else
DOVETAIL_EXPORT int select_p_job_test(job_record_t* job, bitstr_t* nodes, std::uint32_t min_nodes,
                                      std::uint32_t max_nodes, std::uint32_t wanted_nodes,
                                      std::uint16_t mode, list_t* preemptable, list_t** preempted,
                                      host::ReservedCores* reserved) {
  void* window = nullptr;
#endif
  const host::JobTest test{job,  nodes,       min_nodes, max_nodes, wanted_nodes,
                           mode, preemptable, preempted, reserved,  window};
  // A job without an id stands in for a new reservation, which needs the ledger's own records.
  const bool is_reservation =
      DOVETAIL_SLURM_HAS(RESERVED_DEVICES) && job->job_id == 0 && mode == SELECT_MODE_WILL_RUN;
  return is_reservation ? host::ledger_job_test(test) : host::test_job(test);
}

// clang-format off
#if !DOVETAIL_SLURM_HAS(NO_SELECT_PRINTING)
FORWARD_AND_WAKE(select_p_update_node_config, (int node), (node))
FORWARD(int, select_p_job_signal, (job_record_t* job, int signal), (job, signal))
FORWARD(char*, select_p_select_jobinfo_sprint,
        (select_jobinfo_t* data, char* text, std::size_t size, int mode), (data, text, size, mode))
FORWARD(char*, select_p_select_jobinfo_xstrdup, (select_jobinfo_t* data, int mode), (data, mode))
#endif

#if !DOVETAIL_SLURM_HAS(RESERVED_DEVICES)
FORWARD(bitstr_t*, select_p_resv_test,
        (resv_desc_msg_t* request, std::uint32_t count, bitstr_t* nodes, bitstr_t** cores),
        (request, count, nodes, cores))
#endif
// clang-format on

#if DOVETAIL_SLURM_HAS(MEMORY_REDUCTION)

DOVETAIL_EXPORT void select_p_job_mem_reduce(job_record_t* job) {
  host::wake_planner();
  LEDGER(select_p_job_mem_reduce)(job);
}

#elif !DOVETAIL_SLURM_HAS(ONE_SELECT_PLUGIN)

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
FORWARD(int, select_p_state_save, (char* folder), (folder))
FORWARD(int, select_p_state_restore, (char* folder), (folder))
FORWARD(int, select_p_job_init, (list_t* jobs), (jobs))
FORWARD(bitstr_t*, select_p_step_pick_nodes,
        (job_record_t* job, select_jobinfo_t* data, std::uint32_t count, bitstr_t** nodes),
        (job, data, count, nodes))
FORWARD(int, select_p_step_start, (step_record_t* step), (step))
FORWARD(int, select_p_step_finish, (step_record_t* step, bool killed), (step, killed))
FORWARD(int, select_p_select_nodeinfo_unpack,
        (select_nodeinfo_t** data, buf_t* buffer, std::uint16_t version), (data, buffer, version))
FORWARD(select_nodeinfo_t*, select_p_select_nodeinfo_alloc, (), ())
FORWARD(int, select_p_select_nodeinfo_free, (select_nodeinfo_t* data), (data))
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
FORWARD(int, select_p_get_info_from_plugin,
        (select_plugindata_info what, job_record_t* job, void* out), (what, job, out))
// clang-format on

#endif
}
