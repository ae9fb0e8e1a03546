#include "host/release/public_records.hpp"

#include <algorithm>
#include <functional>

#include "host/release/client.hpp"
#include "text/words.hpp"

namespace dovetail::records {
namespace {

Grain grain_of(unsigned select_type, Grain otherwise) {
  if ((select_type & kBySocket) != 0) return Grain::socket;
  if ((select_type & kByCore) != 0) return Grain::core;
  return (select_type & kByCpu) != 0 ? Grain::cpu : otherwise;
}

PreemptMode mode_of(std::uint16_t mode) {
  if ((mode & (PREEMPT_MODE_REQUEUE | PREEMPT_MODE_CANCEL)) != 0) return PreemptMode::remove;
  return (mode & PREEMPT_MODE_SUSPEND) != 0 ? PreemptMode::suspend : PreemptMode::off;
}

PreemptFlags flags_of(std::uint16_t mode) {
  return {.within = (mode & PREEMPT_MODE_WITHIN) != 0,
          .by_priority = (mode & kPreemptsByPriority) != 0};
}

void read_gpu_defaults(List list, auto& facts) {
  for (const job_defaults_t* each : items_of<job_defaults_t>(list)) {
    if (each->type == JOB_DEF_CPU_PER_GPU) facts.cpus_per_gpu = set_or(each->value, 0);
    if (each->type == JOB_DEF_MEM_PER_GPU) facts.memory_per_gpu_mb = set_or(each->value, 0);
  }
}

Seconds overrun_of(std::uint16_t minutes) {
  return minutes == INFINITE16 ? kNever : set_or(minutes, 0) * kMinute;
}

/// The overlay has the stock names, so only its folder gives it away.
bool has_overlay(const slurm_conf_t& conf) {
  return std::ranges::any_of(text::split(view(conf.plugindir), ":"), [](std::string_view folder) {
    return folder.ends_with("/overlay") || folder.ends_with("/overlay/");
  });
}

Counts caps_of(const std::uint64_t* tres, TresNames names, std::uint32_t jobs = INFINITE) {
  // Larger than any cluster, and small enough for a saved snapshot.
  constexpr std::uint64_t kLargest = std::uint64_t{1} << 50U;
  Counts caps;
  for (std::size_t i = 0; tres != nullptr && i < names.size(); ++i) {
    if (is_set(tres[i]))
      caps[std::string(view(names[i]))] = static_cast<std::int64_t>(std::min(tres[i], kLargest));
  }
  if (is_set(jobs)) caps[kJobs] = jobs;
  return caps;
}

JobLimits limits_of(const auto& holder, const std::uint64_t* per_job, TresNames names) {
  return {caps_of(holder.grp_tres_ctld, names, holder.grp_jobs),
          caps_of(per_job, names),
          caps_of(holder.max_tres_pn_ctld, names),
          minutes_or(holder.max_wall_pj, 0),
          static_cast<std::uint32_t>(set_or(holder.min_prio_thresh, 0)),
          caps_of(holder.grp_tres_run_mins_ctld, names),
          std::hash<std::string_view>{}(view(holder.grp_tres_mins)) ^ holder.grp_wall};
}

}  // namespace

JobFacts::State state_of(std::uint32_t job_state) {
  if ((job_state & JOB_COMPLETING) != 0) return JobFacts::State::completing;
  if ((job_state & JOB_REVOKED) != 0) return JobFacts::State::over;
  switch (job_state & JOB_STATE_BASE) {
    case JOB_PENDING:
      return JobFacts::State::pending;
    case JOB_RUNNING:
      return JobFacts::State::running;
    case JOB_SUSPENDED:
      return JobFacts::State::suspended;
    default:
      return JobFacts::State::over;
  }
}

ConfigFacts config_of(const slurm_conf_t& conf) {
  ConfigFacts config;
  config.cluster = view(conf.cluster_name);
  config.slurm_version = view(conf.version);
  config.runs_dovetail = view(conf.schedtype) == "sched/dovetail" ||
                         (view(conf.schedtype) == "sched/backfill" && has_overlay(conf));
  config.places_as_stock = view(conf.schedtype) == "sched/dovetail" &&
                           view(conf.select_type) != "select/cons_tres_dovetail" &&
                           !has_overlay(conf);
  config.scheduler_parameters = view(conf.sched_params);
  const unsigned select = conf.select_type_param;
  config.grain =
      view(conf.select_type) == "select/linear" ? Grain::node : grain_of(select, Grain::cpu);
  config.books_memory = (select & kByMemory) != 0;
  config.one_task_per_core = (select & kOneTaskPerCore) != 0;
  config.least_loaded = (select & kLeastLoaded) != 0;
  config.enforces_associations = (conf.accounting_storage_enforce & kEnforcesAssociations) != 0;
  config.enforces_limits = (conf.accounting_storage_enforce & kEnforcesLimits) != 0;
  config.accounts_cover_subaccounts = kAccountsCoverSubaccounts;
  config.chooses_among_named_nodes = DOVETAIL_SLURM_HAS(CHOICE_OF_NAMED_NODES);
  const bool preempts = conf.preempt_mode != PREEMPT_MODE_OFF;
  config.preempts_by_tier = preempts && view(conf.preempt_type).ends_with("partition_prio");
  config.preempts_by_qos = preempts && view(conf.preempt_type).ends_with("qos");
  config.preemption = mode_of(conf.preempt_mode);
  config.preempt_flags = flags_of(conf.preempt_mode);
  config.preempt_parameters = view(preempt_parameters_of(conf));
  config.preempt_exempt_time = set_or(conf.preempt_exempt_time, 0);
  config.requeues = conf.job_requeue != 0;
  config.default_memory = memory_of(conf.def_mem_per_cpu);
  read_gpu_defaults(conf.job_defaults_list, config);
  config.over_time_limit = overrun_of(conf.over_time_limit);
  config.reservation_overrun = std::min(kYear, overrun_of(conf.resv_over_run));
  config.resume_timeout = set_or(conf.resume_timeout, 0);
  return config;
}

void read_node_state(std::uint32_t state, NodeFacts& node) {
  const std::uint32_t base = state & NODE_STATE_BASE;
  const auto has = [state](std::uint64_t flags) { return (state & flags) != 0; };
  node.powered_down = has(NODE_STATE_POWERED_DOWN | NODE_STATE_POWERING_UP);
  node.powering_down = has(NODE_STATE_POWERING_DOWN);
  node.completing = has(NODE_STATE_COMPLETING);
  const bool silent = has(NODE_STATE_NO_RESPOND) && !node.powered_down && !node.powering_down;
  node.usable = base != NODE_STATE_DOWN && base != NODE_STATE_FUTURE && !silent &&
                !has(NODE_STATE_DRAIN | NODE_STATE_FAIL | NODE_STATE_INVALID_REG);
}

Names features_of(const slurm_conf_t& conf, const char* available, const char* active) {
  const bool may_change = !view(conf.node_features_plugins).empty();
  return parse_names(view(may_change || active == nullptr ? available : active));
}

void read_reservation_flags(std::uint64_t flags, ReservationFacts& reservation) {
  const auto has = [flags](std::uint64_t flag) { return (flags & flag) != 0; };
  if (has(RESERVE_FLAG_WEEKLY)) reservation.recurrence = Recurrence::weekly;
  if (has(RESERVE_FLAG_WEEKEND)) reservation.recurrence = Recurrence::weekends;
  if (has(RESERVE_FLAG_WEEKDAY)) reservation.recurrence = Recurrence::weekdays;
  if (has(RESERVE_FLAG_DAILY)) reservation.recurrence = Recurrence::daily;
  if (has(RESERVE_FLAG_HOURLY)) reservation.recurrence = Recurrence::hourly;
  reservation.later_starts = later_starts(reservation.start, reservation.recurrence, Zone::local);
  reservation.floats = has(RESERVE_FLAG_TIME_FLOAT);
  reservation.maintenance = has(RESERVE_FLAG_MAINT);
  reservation.may_overlap = has(RESERVE_FLAG_OVERLAP);
  reservation.flex = has(RESERVE_FLAG_FLEX);
  reservation.any_nodes = has(RESERVE_FLAG_ANY_NODES);
  reservation.magnetic = has(RESERVE_FLAG_MAGNETIC);
}

void read_reservation_members(const char* users, const char* accounts,
                              ReservationFacts& reservation) {
  const auto read = [](const char* list, Names& allowed, Names& denied) {
    for (const std::string& name : parse_names(list != nullptr ? list : "")) {
      const bool is_denied = name.starts_with('-');
      (is_denied ? denied : allowed).push_back(name.substr(is_denied ? 1 : 0));
    }
  };
  read(users, reservation.allowed_users, reservation.denied_users);
  read(accounts, reservation.allowed_accounts, reservation.denied_accounts);
}

QosFacts qos_of(const slurmdb_qos_rec_t& record, TresNames tres, const QosNames& all,
                const ConfigFacts& config) {
  const auto has = [&](std::uint64_t flag) { return (record.flags & flag) != 0; };
  QosFacts qos;
  qos.name = view(record.name);
  qos.priority = static_cast<std::uint32_t>(set_or(record.priority, 0));
  qos.limits = limits_of(record, record.max_tres_pj_ctld, tres);
  qos.per_user = caps_of(record.max_tres_pu_ctld, tres, record.max_jobs_pu);
  qos.per_account = caps_of(record.max_tres_pa_ctld, tres, record.max_jobs_pa);
  qos.scales_limits = record.limit_factor > 0 && record.limit_factor < NO_VAL;
  if (qos.scales_limits) qos.limit_factor = record.limit_factor;
  if (record.usage_factor >= 0 && record.usage_factor < NO_VAL)
    qos.usage_factor = record.usage_factor;
  qos.overrides_partition_qos = has(QOS_FLAG_OVER_PART_QOS);
  qos.overrides_min_nodes = has(QOS_FLAG_PART_MIN_NODE);
  qos.overrides_max_nodes = has(QOS_FLAG_PART_MAX_NODE);
  qos.overrides_max_time = has(QOS_FLAG_PART_TIME_LIMIT);
  qos.books_nothing = has(QOS_FLAG_NO_RESERVE);
  qos.preemption = record.preempt_mode != 0 ? mode_of(record.preempt_mode) : config.preemption;
  qos.preempt_flags = flags_of(record.preempt_mode);
  qos.preempt_exempt_time = set_or(record.preempt_exempt_time, 0);
  bitstr_t* victims = record.preempt_bitstr;
  for (auto each = all.begin(); victims != nullptr && each != all.end(); ++each) {
    if (each->first < slurm_bit_size(victims) && slurm_bit_test(victims, each->first) != 0)
      qos.preempts.push_back(each->second);
  }
  return qos;
}

AssociationFacts association_of(const slurmdb_assoc_rec_t& record, TresNames tres) {
  AssociationFacts association;
  association.id = record.id;
  association.parent = record.parent_id;
  association.account = view(record.acct);
  association.user = view(record.user);
  association.partition = view(record.partition);
  association.is_default = record.is_def == 1;
  association.uses_parent = record.shares_raw == SLURMDB_FS_USE_PARENT;
  association.shares = static_cast<std::uint32_t>(set_or(record.shares_raw, 1));
  association.limits = limits_of(record, record.max_tres_ctld, tres);
  association.max_jobs = set_or(record.max_jobs, -1);
  return association;
}

void read_partition_modes(unsigned select_type, std::uint16_t preempt_mode,
                          std::uint16_t over_time_limit, List job_defaults,
                          PartitionFacts& partition) {
  partition.grain = grain_of(select_type, partition.grain);
  partition.selects_differently = select_type != 0;
  partition.books_memory = (select_type & kByMemory) != 0;
  if (is_set(preempt_mode)) {
    partition.preemption = mode_of(preempt_mode);
    partition.preempt_flags = flags_of(preempt_mode);
  }
  if (over_time_limit != NO_VAL16) partition.over_time_limit = overrun_of(over_time_limit);
  read_gpu_defaults(job_defaults, partition);
}

Names restricted_to(const char* list) {
  return view(list) == "ALL" ? Names() : parse_names(view(list));
}

}  // namespace dovetail::records
