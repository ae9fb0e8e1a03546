#include "config/slurm_options.hpp"

#include <algorithm>

#include "plan/policy.hpp"
#include "text/words.hpp"

namespace dovetail {
namespace {

using Kind = OptionRemark::Kind;

struct OptionGroup {
  std::string_view key;
  /// Separated by blanks.
  std::string_view names;
  /// Empty if they are honoured.
  std::string_view reason;
  Kind kind = Kind::needless;
};

constexpr std::string_view kScheduler = "SchedulerParameters";
constexpr std::string_view kPreempt = "PreemptParameters";

constexpr auto kOptionGroups = std::to_array<OptionGroup>({
    // The planner reads these.
    {kScheduler,
     "bf_busy_nodes bf_hetjob_prio bf_job_part_count_reserve bf_max_job_assoc bf_max_job_part "
     "bf_max_job_start bf_max_job_user bf_max_job_user_part bf_min_age_reserve "
     "bf_min_prio_reserve extra_constraints max_rpc_cnt max_rpc_count pack_serial_at_end "
     "preempt_reorder_count preempt_strict_order preempt_youngest_first reduce_completing_frag "
     "time_min_as_soft_limit"},
    {kPreempt, "min_exempt_priority reclaim_licenses reorder_count strict_order youngest_first"},
    {"TopologyParam", "TopoOptional"},
    {"SelectTypeParameters",
     "CR_Core CR_Core_Memory CR_CPU CR_CPU_Memory CR_LLN CR_Memory CR_ONE_TASK_PER_CORE CR_Socket "
     "CR_Socket_Memory"},

    // The plan always does what these ask.
    {kScheduler, "assoc_limit_stop"},
    {"SelectTypeParameters", "CR_CORE_DEFAULT_DIST_BLOCK"},

    // Slurm applies these itself, whichever plugins it runs.
    {kScheduler,
     "allow_zero_lic bb_array_stage_cnt correspond_after_task_cnt delay_boot disable_hetjob_steps "
     "disable_job_shrink enable_hetjob_steps enable_job_state_cache enable_user_top "
     "ignore_constraint_validation Ignore_NUMA ignore_prefer_validation kill_invalid_depend "
     "max_array_tasks max_script_size max_submit_line_size max_switch_wait no_backup_scheduling "
     "no_env_cache nohold_on_prolog_fail requeue_delay requeue_on_resume_failure "
     "requeue_setup_env_fail salloc_wait_nodes sbatch_wait_nodes spec_cores_first "
     "step_retry_count step_retry_time whole_hetjob whole_pack"},
    {kPreempt, "send_user_signal suspend_grace_time"},
    {"TopologyParam", "BlockAsNodeRank RoutePart RouteTree SwitchAsNodeRank TopoMaxSizeUnroll"},
    {"SelectTypeParameters",
     "CR_NO_DIST_TOPO_BLOCK CR_Pack_Nodes ENFORCE_BINDING_GRES LL_SHARED_GRES "
     "MULTIPLE_SHARING_GRES_PJ ONE_TASK_PER_SHARING_GRES"},

    {kScheduler,
     "bf_allow_magnetic_slot bf_continue bf_hetjob_immediate bf_interval bf_licenses "
     "bf_max_job_array_resv bf_max_job_test bf_max_time bf_node_space_size bf_one_resv_per_job "
     "bf_resolution bf_running_job_reserve bf_window bf_window_linear bf_yield_interval "
     "bf_yield_rpc_cnt bf_yield_sleep max_job_bf",
     "the whole queue is planned at every change"},
    {kScheduler,
     "batch_sched_delay build_queue_timeout default_queue_depth defer defer_batch max_sched_time "
     "partition_job_depth sched_interval sched_max_job_start sched_min_interval",
     "they pace only Slurm's own loop, and the planner starts a job as soon as it fits"},

    {kScheduler, "bf_topopt_enable bf_topopt_iterations",
     "Dovetail delays no job to leave the topology less fragmented", Kind::unsupported},
    {"TopologyParam", "Dragonfly", "Dovetail does not spread a job over leaf switches",
     Kind::unsupported},
    {"SelectTypeParameters", "OTHER_CONS_RES OTHER_CONS_TRES", "they are for select/cray_aries",
     Kind::unsupported},
    {"SlurmctldParameters", "max_powered_nodes",
     "the plan does not count powered nodes, though Slurm still refuses a start past the limit",
     Kind::unsupported},
});

const OptionGroup* group_of(std::string_view key, std::string_view option) {
  const std::string_view name = text::trim(option.substr(0, option.find('=')));
  for (const OptionGroup& group : kOptionGroups) {
    if (group.key != key) continue;
    for (const std::string_view known : text::split(group.names, " ")) {
      if (text::same_word(name, known)) return &group;
    }
  }
  return nullptr;
}

}  // namespace

std::string OptionRemark::text() const {
  std::string line = "ignored, since " + std::string(reason) + ":";
  for (const std::string& option : options)
    line += (&option == options.data() ? " " : ", ") + option;
  return line;
}

std::vector<OptionRemark> remarks_on(std::string_view key, std::string_view value) {
  std::vector<OptionRemark> remarks;
  const auto add = [&](Kind kind, std::string_view reason, std::string_view option) {
    auto remark = std::ranges::find(remarks, reason, &OptionRemark::reason);
    if (remark == remarks.end()) remark = remarks.insert(remark, {kind, reason, {}});
    remark->options.emplace_back(option);
  };
  for (const std::string_view option : text::split(value, ",")) {
    const OptionGroup* group = group_of(key, option);
    const SchedulerParameters read = parse_scheduler_parameters(key == kScheduler ? option : "");
    if (!read.invalid.empty()) {
      add(Kind::invalid, "the value is not a count", option);
    } else if (group == nullptr &&
               key != "SlurmctldParameters") {  // few of those bear on scheduling
      add(Kind::unknown, "Dovetail knows no such option (Slurm may still read it)", option);
    } else if (group != nullptr && !group->reason.empty() && read.policy.enabled) {
      add(group->kind, group->reason, option);
    }
  }
  return remarks;
}

}  // namespace dovetail
