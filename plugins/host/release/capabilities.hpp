// What differs between Slurm's releases, and the first release that has it. The code asks for a
// capability, as in DOVETAIL_SLURM_HAS(SEVERAL_QOS), and never for a release.
#pragma once

#include "dovetail_config.h"

// Dividing makes a misspelt name an error, where #if would take it for zero.
#define DOVETAIL_SLURM_HAS(capability) (DOVETAIL_SLURM_RELEASE / DOVETAIL_FROM_##capability != 0)

// clang-format off
// Selecting nodes
#define DOVETAIL_FROM_LICENCES_IN_SELECT       2302  // the select plugin checks licences
#define DOVETAIL_FROM_NO_SELECT_PRINTING       2302  // it no longer prints or signals jobs
#define DOVETAIL_FROM_RESERVED_DEVICES         2311  // resv_exc_t; reservations go through job_test
#define DOVETAIL_FROM_SHARES_BY_CARD           2311  // gres_per_bit_select
#define DOVETAIL_FROM_CONS_TRES_BY_DEFAULT     2311
#define DOVETAIL_FROM_CORES_BY_PLUGIN_ID       2311  // reserving cores needs no stock plugin name
#define DOVETAIL_FROM_ALL_SELECT_IN_STEPS      2405  // slurmstepd loads every select plugin
#define DOVETAIL_FROM_SPREAD_IN_TOPOLOGY       2405  // --spread-job with GPUs can crash it
#define DOVETAIL_FROM_SELECT_REQUESTS          2411  // job_node_select_t and will_run_data_t
#define DOVETAIL_FROM_ONE_SELECT_PLUGIN        2505  // no other is loaded, and it packs nothing
#define DOVETAIL_FROM_SAFE_SPREAD              2505
#define DOVETAIL_FROM_SELECT_FLAG_NAMES        2511  // SELECT_CORE for CR_CORE, and so on
#define DOVETAIL_FROM_MEMORY_REDUCTION         2605

// Priorities
#define DOVETAIL_FROM_SEPARATE_FACTORS         2302  // priority_factors_t; sprio filters its rows
#define DOVETAIL_FROM_PRIORITY_RECOVERY        2302
#define DOVETAIL_FROM_ACTIVE_NODE_COUNT        2302
#define DOVETAIL_FROM_SITE_FACTOR_G_INIT       2302
#define DOVETAIL_FROM_PRIORITY_THREAD_START    2311  // Slurm says when the passes begin
#define DOVETAIL_FROM_NO_SPRIO_REQUEST         2405
#define DOVETAIL_FROM_PRIORITY_RECORD          2405  // part_prio or prio_mult, not a bare array
#define DOVETAIL_FROM_QOS_MEMBER_RUN_TIME      2405  // MaxTRESRunMinsPerUser and PerAccount
#define DOVETAIL_FROM_SEVERAL_QOS              2411  // --qos=a,b; slurmctld sorts the partitions
#define DOVETAIL_FROM_STEP_ID_IN_SPRIO         2605
#define DOVETAIL_FROM_SCRATCH_USAGE            2605  // usage_het

// Topologies
#define DOVETAIL_FROM_BLOCKS                   2311  // topology/block
#define DOVETAIL_FROM_PRIVATE_TOPOLOGY         2405  // the plugin hides its records; --segment
#define DOVETAIL_FROM_BLOCK_SIZES              2411  // the plugin tells the size of each block
#define DOVETAIL_FROM_TOPOLOGY_ERROR           2411
#define DOVETAIL_FROM_PARTITION_TOPOLOGIES     2505
#define DOVETAIL_FROM_TOPOINFO_NAMES           2511  // topology_g_topoinfo_pack
#define DOVETAIL_FROM_ARRANGED_SEGMENTS        2511  // --spread-segments, --consolidate-segments
#define DOVETAIL_FROM_TOPOLOGY_RULES           2605  // errors of their own; rules for one node

// Options
#define DOVETAIL_FROM_SIZE_LISTS               2302  // -N 1,2,4; also MaxCPUsPerSocket
#define DOVETAIL_FROM_CHOICE_OF_NAMED_NODES    2302  // -N1 -w n[3-4]
#define DOVETAIL_FROM_PREEMPT_PARAMETERS       2302
#define DOVETAIL_FROM_SUBACCOUNT_ACCESS        2302  // AllowAccounts covers those below
#define DOVETAIL_FROM_TASKS_FROM_NODES         2302  // srun lets --ntasks-per-node override -n
#define DOVETAIL_FROM_EXTRA_CONSTRAINTS        2311
#define DOVETAIL_FROM_TASKS_AS_GIVEN           2405  // srun keeps -n again
#define DOVETAIL_FROM_RESTRICTED_CORES         2405  // RestrictedCoresPerGPU
#define DOVETAIL_FROM_EXCLUSIVE_FLAGS          2405  // whole_node is a set of bits
#define DOVETAIL_FROM_NODE_FUNCTIONS           2411  // feature{big} in a list of nodes
#define DOVETAIL_FROM_LICENCE_EXPRESSIONS      2505  // a|b, and hierarchical resources
#define DOVETAIL_FROM_EXTERNAL_NODES           2505
#define DOVETAIL_FROM_EXPEDITED_REQUEUE        2511  // also job_requeue_internal
#define DOVETAIL_FROM_IMPLICIT_MAX_NODES       2605

// The controller and its API
#define DOVETAIL_FROM_JOB_MODIFY_MESSAGE       2302
#define DOVETAIL_FROM_QOS_CHECK_BY_USER        2302
#define DOVETAIL_FROM_VISIBLE_CLOUD_NODES      2302
#define DOVETAIL_FROM_RESTART_TO_RECONFIGURE   2311
#define DOVETAIL_FROM_BACKFILL_EXIT_COUNTS     2311
#define DOVETAIL_FROM_LOCKED_COORDINATOR_CHECK 2311
#define DOVETAIL_FROM_REASON_TABLE             2405  // job_state_reason_string
#define DOVETAIL_FROM_ATOMIC_HET_SUBMISSION    2405
#define DOVETAIL_FROM_ESTIMATED_MAX_NODES      2405
#define DOVETAIL_FROM_LOCKED_RESERVATION_CHECK 2505
#define DOVETAIL_FROM_HET_LEADER_LAUNCH        2605
#define DOVETAIL_FROM_FREE_CONF                2605
// clang-format on

// The one change within a release. Before 24.11.7, the record of a job's priorities is called
// part_prio, and splitting an array copies it wrongly for a job with several QOS.
#define DOVETAIL_SLURM_HAS_PRIO_MULT (SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(24, 11, 7))
