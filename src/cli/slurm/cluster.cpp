#include "cli/slurm/cluster.hpp"

#include <unistd.h>

#include <array>
#include <cstdlib>

#include "cli/slurm/reading.hpp"
#include "placement/footprint.hpp"
#include "text/hostlist.hpp"
#include "text/slurm_text.hpp"
#include "text/words.hpp"

namespace dovetail::cli::slurm {
namespace {

Grain grain_of(unsigned select_type, Grain otherwise) {
  if ((select_type & kBySocket) != 0) return Grain::socket;
  if ((select_type & kByCore) != 0) return Grain::core;
  return (select_type & kByCpu) != 0 ? Grain::cpu : otherwise;
}

template <typename Record>
void read_gpu_defaults(SlurmList list, Record& record) {
  for (const job_defaults_t* each : items_of<job_defaults_t>(list)) {
    if (each->type == JOB_DEF_CPU_PER_GPU) record.cpus_per_gpu = set_or(each->value, 0);
    if (each->type == JOB_DEF_MEM_PER_GPU) record.memory_per_gpu_mb = set_or(each->value, 0);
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
  config.enforces_limits = (conf.accounting_storage_enforce & kEnforcesLimits) != 0;
  config.preempts_by_tier = view(conf.preempt_type) == "preempt/partition_prio";
  config.preempts_by_qos = view(conf.preempt_type) == "preempt/qos";
  config.preemption = preemption_of(conf.preempt_mode, PreemptMode::off);
  config.requeues = conf.job_requeue != 0;
  config.default_memory = memory_of(conf.def_mem_per_cpu);
  read_gpu_defaults(conf.job_defaults_list, config);
  config.over_time_limit = overrun_of(conf.over_time_limit);
  config.reservation_overrun = std::min(kYear, overrun_of(conf.resv_over_run));
  config.resume_timeout = set_or(conf.resume_timeout, 0);
  return config;
}

Names hidden_by(unsigned private_data) {
  constexpr std::array<std::pair<unsigned, const char*>, 5> kWords{{
      {PRIVATE_DATA_JOBS, "jobs"},
      {PRIVATE_DATA_NODES, "nodes"},
      {PRIVATE_DATA_PARTITIONS, "partitions"},
      {PRIVATE_DATA_RESERVATIONS, "reservations"},
      {PRIVATE_DATA_USAGE, "usage"},
  }};
  Names words;
  for (const auto& [flag, word] : kWords) {
    if ((private_data & flag) != 0) words.emplace_back(word);
  }
  return words;
}

void read_state(std::uint32_t state, NodeFacts& node) {
  const std::uint32_t base = state & NODE_STATE_BASE;
  const auto has = [state](std::uint64_t flags) { return (state & flags) != 0; };
  node.powered_down = has(NODE_STATE_POWERED_DOWN | NODE_STATE_POWERING_UP);
  node.powering_down = has(NODE_STATE_POWERING_DOWN);
  node.completing = has(NODE_STATE_COMPLETING);
  const bool up =
      base == NODE_STATE_IDLE || base == NODE_STATE_ALLOCATED || base == NODE_STATE_MIXED;
  const bool silent = has(NODE_STATE_NO_RESPOND) && !node.powered_down && !node.powering_down;
  node.usable = up && !silent && !has(NODE_STATE_DRAIN | NODE_STATE_FAIL | NODE_STATE_INVALID_REG);
}

NodeFacts node_of(const node_info_t& info) {
  NodeFacts node;
  node.name = info.name;
  node.cores_per_socket = std::max<std::int32_t>(1, info.cores);
  const std::int32_t all_cores = std::max<std::int32_t>(1, info.sockets) * node.cores_per_socket;
  // CPUs= may count cores instead of threads.
  node.threads_per_core = std::max(1, info.cpus / all_cores);
  node.cores = std::min(all_cores, info.cpus_efctv / node.threads_per_core);
  node.memory_mb = saturated(set_or(info.real_memory, 0) - set_or(info.mem_spec_limit, 0));
  node.tmp_disk_mb = info.tmp_disk;
  node.weight = info.weight;
  node.features = parse_names(view(info.features));
  node.devices = by_kind(parse_devices(view(info.gres)));
  read_state(info.node_state, node);
  const NodeUse use = use_of(info);
  node.used_cpus = use.cpus;
  node.used_memory_mb = set_or(use.memory_mb, 0);
  node.used_devices = by_kind(parse_devices(view(info.gres_used)));
  return node;
}

void read_nodes(Facts& facts) {
  const auto answer = ask("the nodes", slurm_free_node_info_msg, [](auto** to) {
    return slurm_load_node(0, to, SHOW_ALL | SHOW_DETAIL | SHOW_LOCAL);
  });
  for (const node_info_t& info : std::span(answer->node_array, answer->record_count)) {
    if (!view(info.name).empty()) facts.nodes.push_back(node_of(info));
  }
}

Names restricted_to(const char* list) {
  return view(list) == "ALL" ? Names() : parse_names(view(list));
}

bool is_open(const partition_info_t& info, std::uint32_t uid) {
  const Names groups = restricted_to(info.allow_groups);
  const unsigned closed = PART_FLAG_REQ_RESV | (uid == 0 ? PART_FLAG_NO_ROOT : PART_FLAG_ROOT_ONLY);
  return (info.state_up & PARTITION_SUBMIT) != 0 && (info.flags & closed) == 0 &&
         (uid == 0 || groups.empty() || !groups_among(uid, groups).empty());
}

PartitionFacts partition_of(const partition_info_t& info, const Facts& facts) {
  const ConfigFacts& config = facts.config;
  PartitionFacts partition;
  partition.name = info.name;
  partition.up = (info.state_up & PARTITION_SCHED) != 0;
  partition.open_to_viewer = is_open(info, facts.viewer_uid);
  partition.allowed_accounts = restricted_to(info.allow_accounts);
  partition.denied_accounts = parse_names(view(info.deny_accounts));
  partition.allowed_qos = restricted_to(info.allow_qos);
  partition.denied_qos = parse_names(view(info.deny_qos));
  partition.qos = view(info.qos_char);
  partition.tier = info.priority_tier;
  partition.min_nodes = set_or(info.min_nodes, 0);
  partition.max_nodes = set_or(info.max_nodes, kUnlimited);
  partition.max_cpus_per_node = set_or(info.max_cpus_per_node, kUnlimited);
  partition.max_time = minutes_or(info.max_time, kYear);
  partition.grain = grain_of(info.cr_type, config.grain);
  partition.default_memory = memory_of(info.def_mem_per_cpu);
  if (partition.default_memory.mb == 0) partition.default_memory = config.default_memory;
  partition.cpus_per_gpu = config.cpus_per_gpu;
  partition.memory_per_gpu_mb = config.memory_per_gpu_mb;
  read_gpu_defaults(info.job_defaults_list, partition);
  partition.over_time_limit =
      info.over_time_limit == NO_VAL16 ? config.over_time_limit : overrun_of(info.over_time_limit);
  partition.preemption = is_set(info.preempt_mode)
                             ? preemption_of(info.preempt_mode, PreemptMode::off)
                             : config.preemption;
  partition.exclusive = info.max_share == 0;
  partition.exclusive_user = (info.flags & PART_FLAG_EXCLUSIVE_USER) != 0;
  partition.least_loaded = config.least_loaded || (info.flags & PART_FLAG_LLN) != 0;
  return partition;
}

void read_partitions(const NodeFinder& find_nodes, Facts& facts) {
  const auto answer = ask("the partitions", slurm_free_partition_info_msg, [](auto** to) {
    return slurm_load_partitions(0, to, SHOW_ALL | SHOW_LOCAL);
  });
  for (const partition_info_t& info : std::span(answer->partition_array, answer->record_count)) {
    if (info.name == nullptr) continue;
    facts.partitions.push_back(partition_of(info, facts));
    facts.partitions.back().nodes = find_nodes(info.nodes);
  }
}

void read_reserved_cores(const reserve_info_t& info, const Facts& facts,
                         ReservationFacts& reservation) {
  if (info.core_spec == nullptr || info.core_spec_cnt == 0) return;
  std::unordered_map<std::string_view, std::uint32_t> cores;
  for (const resv_core_spec_t& spec : std::span(info.core_spec, info.core_spec_cnt)) {
    cores[view(spec.node_name)] = count_in_ranges(view(spec.core_id));
  }
  for (const NodeIndex node : reservation.nodes) {
    reservation.cores.push_back(saturated(cores[facts.nodes[node].name]));
  }
}

void read_reservations(const NodeFinder& find_nodes, Facts& facts) {
  const auto answer = ask("the reservations", slurm_free_reservation_info_msg,
                          [](auto** to) { return slurm_load_reservations(0, to); });
  for (const reserve_info_t& info : std::span(answer->reservation_array, answer->record_count)) {
    const auto has = [&](std::uint64_t flags) { return (info.flags & flags) != 0; };
    ReservationFacts& reservation = facts.reservations.emplace_back();
    reservation.name = view(info.name);
    reservation.start = info.start_time;
    reservation.end = info.end_time;
    if (has(RESERVE_FLAG_WEEKLY)) reservation.recurrence = Recurrence::weekly;
    if (has(RESERVE_FLAG_WEEKEND)) reservation.recurrence = Recurrence::weekends;
    if (has(RESERVE_FLAG_WEEKDAY)) reservation.recurrence = Recurrence::weekdays;
    if (has(RESERVE_FLAG_DAILY)) reservation.recurrence = Recurrence::daily;
    if (has(RESERVE_FLAG_HOURLY)) reservation.recurrence = Recurrence::hourly;
    reservation.nodes = find_nodes(info.node_list);
    read_reserved_cores(info, facts, reservation);
    reservation.licences = parse_licences(view(info.licenses));
    reservation.maintenance = has(RESERVE_FLAG_MAINT);
    reservation.may_overlap = has(RESERVE_FLAG_OVERLAP);
    reservation.flex = has(RESERVE_FLAG_FLEX);
    reservation.any_nodes = has(RESERVE_FLAG_ANY_NODES);
    reservation.max_start_delay = set_or(info.max_start_delay, 0);
  }
}

void read_licences(Facts& facts) {
  const auto answer = ask("the licences", slurm_free_license_info_msg,
                          [](auto** to) { return slurm_load_licenses(0, to, SHOW_ALL); });
  for (const slurm_license_info_t& info : std::span(answer->lic_array, answer->num_lic)) {
    facts.licences.push_back({std::string(view(info.name)), info.total, info.in_use});
  }
}

Settings read_settings(const slurm_conf_t& conf, Names& gaps) {
  const char* chosen = std::getenv("SLURM_CONF");  // NOLINT(concurrency-mt-unsafe)
  try {
    return load_settings(
        beside(view(chosen != nullptr ? chosen : conf.slurm_conf), "dovetail.conf"));
  } catch (const ConfigError& error) {
    // The controller goes on with its last good settings, which only it can read.
    gaps.push_back(std::string("The default settings are used, as there is a fault in ") +
                   error.what());
    return {};
  }
}

void note_groups(Facts& facts) {
  Names named;
  for (const ServiceClass& each : facts.settings.classes) {
    named.insert(named.end(), each.groups.begin(), each.groups.end());
  }
  if (named.empty()) return;
  facts.viewer_groups = groups_among(facts.viewer_uid, named);
  std::unordered_map<std::uint32_t, Names> known;
  for (JobFacts& job : facts.jobs) {
    const auto [entry, added] = known.try_emplace(job.uid);
    if (added) entry->second = groups_among(job.uid, named);
    job.user_groups = entry->second;
  }
}

}  // namespace

PreemptMode preemption_of(std::uint16_t mode, PreemptMode otherwise) {
  if ((mode & (PREEMPT_MODE_REQUEUE | PREEMPT_MODE_CANCEL)) != 0) return PreemptMode::remove;
  return (mode & PREEMPT_MODE_SUSPEND) != 0 ? PreemptMode::suspend : otherwise;
}

NodeFinder::NodeFinder(const std::vector<NodeFacts>& nodes) {
  for (NodeIndex node = 0; node < nodes.size(); ++node) positions_[nodes[node].name] = node;
}

NodeSet NodeFinder::operator()(const char* expression) const {
  NodeSet nodes;
  if (view(expression).empty()) return nodes;
  for (const std::string& name : expand_hostlist(expression)) {
    if (const auto found = positions_.find(name); found != positions_.end()) {
      nodes.push_back(found->second);
    }
  }
  std::ranges::sort(nodes);
  nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
  return nodes;
}

Facts read_cluster(const std::optional<Settings>& settings) {
  // This would cut lists of array tasks short.
  setenv("SLURM_BITSTR_LEN", "0", 1);  // NOLINT(concurrency-mt-unsafe)
  slurm_init(nullptr);
  const auto conf =
      ask("the configuration", free_conf, [](auto** to) { return slurm_load_ctl_conf(0, to); });
  Facts facts;
  facts.viewer_uid = geteuid();
  facts.viewer = user_name(facts.viewer_uid);
  facts.config = config_of(*conf);
  facts.settings = settings ? *settings : read_settings(*conf, facts.gaps);
  const auto if_possible = [&](auto read) {
    try {
      read();
    } catch (const Refusal& refusal) {
      facts.gaps.push_back(std::string("Part of the picture is missing: ") + refusal.what());
    }
  };

  bool sees_all = facts.viewer_uid == 0 || facts.viewer_uid == conf->slurm_user_id;
  if (view(conf->accounting_storage_type) == "accounting_storage/slurmdbd") {
    if_possible([&] { sees_all |= read_accounting(facts); });
  }
  if (!sees_all) facts.config.hidden = hidden_by(conf->private_data);
  if (!facts.hides("nodes")) read_nodes(facts);
  const NodeFinder find_nodes(facts.nodes);
  if (!facts.hides("partitions")) read_partitions(find_nodes, facts);
  read_jobs(find_nodes, facts);
  note_groups(facts);
  if_possible([&] { read_reservations(find_nodes, facts); });
  if_possible([&] { read_licences(facts); });
  if (view(conf->topology_plugin) == "topology/tree") if_possible([&] { read_switches(facts); });
  if (view(conf->priority_type) != "priority/basic") if_possible([&] { read_factors(facts); });
  return facts;
}

}  // namespace dovetail::cli::slurm
