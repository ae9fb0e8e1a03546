// Slurm's internal headers, made fit for C++. Include this after all standard headers: Slurm
// defines macros with everyday names such as info, debug and verbose.
#pragma once

#include "dovetail_config.h"

// Slurm's headers include these, and the C++ versions must not be read inside extern "C".
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <ctime>

// clang-format off
extern "C" {
#include "config.h"

// Some fields are named after C++ keywords.
#pragma GCC diagnostic push
#ifdef __clang__
#pragma GCC diagnostic ignored "-Wkeyword-macro"
#endif
#define operator operator_
#pragma GCC diagnostic pop

#include "slurm/slurm.h"
#include "slurm/slurm_errno.h"
#include "slurm/slurmdb.h"

#include "src/common/assoc_mgr.h"
#include "src/common/bitstring.h"
#include "src/common/job_resources.h"
#include "src/common/list.h"
#include "src/common/log.h"
#include "src/common/node_conf.h"
#include "src/common/parse_time.h"
#include "src/common/read_config.h"
#include "src/common/run_in_daemon.h"
#include "src/common/slurm_protocol_api.h"
#include "src/common/xmalloc.h"
#include "src/common/xstring.h"

// Headers come, go and move between releases.
#if __has_include("src/common/core_array.h")
#include "src/common/core_array.h"
#include "src/common/extra_constraints.h"
#endif
#if __has_include("src/interfaces/select.h")
#include "src/common/job_features.h"
#include "src/interfaces/burst_buffer.h"
#include "src/interfaces/gres.h"
#include "src/interfaces/mcs.h"
#include "src/interfaces/preempt.h"
#include "src/interfaces/priority.h"
#include "src/interfaces/select.h"
#include "src/interfaces/topology.h"
#else
#include "src/common/gres.h"
#include "src/common/power.h"
#include "src/common/slurm_mcs.h"
#include "src/common/select.h"
#include "src/common/slurm_priority.h"
#include "src/common/slurm_topology.h"
#include "src/slurmctld/preempt.h"
#endif

#include "src/slurmctld/slurmctld.h"
#include "src/slurmctld/acct_policy.h"
#include "src/slurmctld/agent.h"
#include "src/slurmctld/fed_mgr.h"
#include "src/slurmctld/job_scheduler.h"
#include "src/slurmctld/licenses.h"
#include "src/slurmctld/locks.h"
#include "src/slurmctld/node_scheduler.h"
#include "src/slurmctld/reservation.h"
#include "src/slurmctld/state_save.h"

#if __has_include("src/slurmctld/burst_buffer.h")
#include "src/slurmctld/burst_buffer.h"
#endif
#if __has_include("src/slurmctld/srun_comm.h")
#include "src/slurmctld/srun_comm.h"
#else
#include "src/slurmctld/proc_req.h"
#endif

#undef operator

// The oldest release lacks these names.
using list_t = struct xlist;
using list_itr_t = struct listIterator;

#ifndef CR_CORE
// SelectTypeParameters, by the names that slurm.conf gives them.
#define CR_CORE SELECT_CORE
#define CR_LLN SELECT_LLN
#define CR_MEMORY SELECT_MEMORY
#define CR_ONE_TASK_PER_CORE SELECT_ONE_TASK_PER_CORE
#define CR_SOCKET SELECT_SOCKET
#endif

// Clients and slurmd load libdovetail.so too. Functions are bound when first called, but data is
// bound at once, so each variable that we use must be listed here, or in host/release if not
// all releases have it; so must each function whose address we take. Outside slurmctld such an
// address may be null.
#define DOVETAIL_WEAK(name) extern decltype(name) name __attribute__((weak))
DOVETAIL_WEAK(accounting_enforce);
DOVETAIL_WEAK(acct_db_conn);
DOVETAIL_WEAK(assoc_mgr_assoc_list);
DOVETAIL_WEAK(assoc_mgr_qos_list);
DOVETAIL_WEAK(assoc_mgr_root_assoc);
DOVETAIL_WEAK(assoc_mgr_tres_array);
DOVETAIL_WEAK(assoc_mgr_tres_name_array);
DOVETAIL_WEAK(avail_node_bitmap);
DOVETAIL_WEAK(cg_node_bitmap);
DOVETAIL_WEAK(config_list);
DOVETAIL_WEAK(g_qos_max_priority);
DOVETAIL_WEAK(g_tres_count);
DOVETAIL_WEAK(g_user_assoc_count);
DOVETAIL_WEAK(idle_node_bitmap);
DOVETAIL_WEAK(job_list);
DOVETAIL_WEAK(last_job_update);
DOVETAIL_WEAK(last_license_update);
DOVETAIL_WEAK(last_node_update);
DOVETAIL_WEAK(last_part_update);
DOVETAIL_WEAK(last_resv_update);
DOVETAIL_WEAK(node_record_count);
DOVETAIL_WEAK(node_record_table_ptr);
DOVETAIL_WEAK(part_list);
DOVETAIL_WEAK(part_max_priority);
DOVETAIL_WEAK(resv_list);
DOVETAIL_WEAK(rs_node_bitmap);
DOVETAIL_WEAK(slurm_conf);
DOVETAIL_WEAK(slurmctld_config);
DOVETAIL_WEAK(slurmctld_diag_stats);
DOVETAIL_WEAK(slurmctld_tres_cnt);
DOVETAIL_WEAK(up_node_bitmap);
DOVETAIL_WEAK(xfree_ptr);
}
// clang-format on
