// What a job is, and what a waiting one asks for. Slurm's loops leave the traces of their last try
// in a record, so this reads the fields that they do not touch.
#include <algorithm>
#include <utility>

#include "host/records/reader.hpp"
#include "host/release/options.hpp"
#include "placement/footprint.hpp"
#include "placement/span.hpp"

namespace dovetail::host {
namespace {

using records::set_or_zero;

std::int64_t amount(std::uint64_t value) {
  return static_cast<std::int64_t>(std::min<std::uint64_t>(value, kUnlimited));
}

void read_devices(const job_record_t& record, Submission& job) {
  for (const gres_state_t* gres : each<gres_state_t>(record.gres_list_req)) {
    const auto& state = *static_cast<const gres_job_state_t*>(gres->gres_data);
    job.devices.push_back({std::string(view(gres->gres_name)), std::string(view(state.type_name)),
                           amount(state.gres_per_job), amount(state.gres_per_node),
                           amount(state.gres_per_task), set_or_zero(state.cpus_per_gres),
                           amount(state.mem_per_gres), amount(state.gres_per_socket)});
  }
}

bool is_beyond_model(const job_record_t& record) {
  const JobDetails& details = *record.details;
  const multi_core_data_t* cores = details.mc_ptr;
  const bool counts_cores = cores != nullptr && (set_or_zero(cores->cores_per_socket) > 1 ||
                                                 set_or_zero(cores->ntasks_per_board) > 0);
  return counts_cores || exclusiveness(record) == Exclusive::security_label ||
         details.core_spec != NO_VAL16 || details.expanding_jobid != 0 || details.min_nodes == 0 ||
         (details.task_dist & SLURM_DIST_STATE_BASE) == SLURM_DIST_ARBITRARY;
}

void read_geometry(const job_record_t& record, Submission& job) {
  const JobDetails& details = *record.details;
  job.tasks = tasks_given(record);
  job.tasks_per_node = set_or_zero(details.ntasks_per_node);
  job.cpus_per_task = std::max(1, set_or_zero(details.orig_cpus_per_task));
  job.min_cpus = details.orig_min_cpus;
  job.min_cpus_per_node = details.orig_pn_min_cpus;
  if (details.mc_ptr != nullptr) {
    job.tasks_per_socket = set_or_zero(details.mc_ptr->ntasks_per_socket);
    job.sockets_per_node = set_or_zero(details.mc_ptr->sockets_per_node);
    job.tasks_per_core = set_or_zero(details.mc_ptr->ntasks_per_core);
    job.threads_per_core = set_or_zero(details.mc_ptr->threads_per_core);
  }
  job.min_nodes = details.min_nodes;
  if (const std::uint32_t most = max_nodes_given(record); most != 0) job.max_nodes = amount(most);
  const bool bound_by_limit =
      record.limit_set.tres != nullptr && record.limit_set.tres[TRES_ARRAY_NODE] != 0;
  job.node_range =
      job.max_nodes < kUnlimited && !bound_by_limit && (record.bit_flags & USE_MIN_NODES) == 0;
  job.tasks_per_gpu = set_or_zero(details.ntasks_per_tres);
  job.contiguous = details.contiguous != 0;
  job.spread = (record.bit_flags & SPREAD_JOB) != 0;
  job.exclusive = exclusiveness(record) == Exclusive::node || record.reboot != 0;
  job.overcommit = details.overcommit != 0;
  const Memory memory = records::memory_of(details.orig_pn_min_memory);
  job.memory_mb = std::min<std::int64_t>(memory.mb, kUnlimited);
  job.memory_is_per_cpu = memory.per_cpu;
  job.memory_given = (record.bit_flags & JOB_MEM_SET) != 0;
  job.beyond_model = is_beyond_model(record);
  read_sizes(details, job);
  read_devices(record, job);
}

void read_array(const job_record_t& record, JobFacts& job) {
  job.array_id = record.array_job_id;
  job.array_task = record.array_task_id;
  if (record.array_recs != nullptr && record.array_task_id == NO_VAL) {
    job.copies = std::max(1U, record.array_recs->task_cnt);
    bitstr_t* tasks = record.array_recs->task_id_bitmap;
    if (tasks != nullptr) job.array_task = static_cast<std::uint32_t>(bit_ffs(tasks));
  }
  const job_record_t* array = find_job_record(record.array_job_id);
  if (array != nullptr && array->array_recs != nullptr)
    job.throttle = array->array_recs->max_run_tasks;
}

void read_run(const job_record_t& record, JobFacts& job) {
  if (record.part_ptr != nullptr) job.partitions = {record.part_ptr->name};
  if (record.resv_ptr != nullptr) job.reservations = {record.resv_ptr->name};
  job.start_time = record.start_time;
  job.end_time = within_calendar(record.end_time);
  job.suspend_time = record.suspend_time;
  if (job.state == JobFacts::State::completing) {
    for (const NodeIndex node : node_set(record.node_bitmap_cg)) job.holdings.push_back({node});
  }
  if (!holds_resources(record) || is_completing(record)) return;
  read_holdings(record, job);
  job.closed_nodes = nodes_closed_by(record);
  // A job that was suspended and has resumed keeps its preempt_time.
  if (record.end_time < record.end_time_exp) job.preempt_time = record.preempt_time;
  if (slurm_conf.preempt_mode == PREEMPT_MODE_OFF) return;
  const AssocLock lock({.qos = READ_LOCK});
  job.preemptable_time = acct_policy_get_preemptable_time(const_cast<job_record_t*>(&record));
}

}  // namespace

Counts licence_counts(list_t* list, bool waiting) {
  Counts counts;
  if (list == nullptr) return counts;
  for (const licenses_t* licence : pooled_licences(list, waiting))
    counts[std::string(view(licence->name))] += licence->total;
  return counts;
}

const NodeSet& Reader::nodes_by_names(char* names) {
  const auto [known, added] = known_lists_.try_emplace(names);
  // A function, such as feature{big}, means other nodes as they change.
  if (added || view(names).find('{') != std::string_view::npos)
    known->second = node_set(nodes_named(names).get());
  return known->second;
}

void Reader::read_request(const job_record_t& record, JobFacts& job) {
  const JobDetails& details = *record.details;
  job.partitions = parse_names(view(record.partition));
  if (record.resv_name != nullptr) job.reservations = parse_names(record.resv_name);
  if (qos_choices(record) != nullptr) job.qos = view(qos_names(record));
  const std::span<const std::uint32_t> priorities =
      &record != being_tried_ ? priorities_by_choice(record) : std::span<const std::uint32_t>();
  if (!priorities.empty() && record.priority != 0) job.priority = std::ranges::max(priorities);
  job.dependency = view(details.dependency);
  job.submit_time = details.submit_time;
  job.eligible_time = within_calendar(details.begin_time);
  if (record.deadline != NO_VAL) job.deadline = within_calendar(record.deadline);
  read_geometry(record, job.geometry);
  if (record.comment != nullptr) {
    const std::optional<Span> span = parse_span(record.comment).span;
    job.geometry.span = span.value_or(Span{});
    job.bad_span = !span;
  }
  job.cpus_given = details.orig_cpus_per_task != NO_VAL16;
  job.oversubscribes = details.share_res == 1;
  job.expedited = is_expedited(record);
  job.features = view(details.features);
  job.preferred_features = view(details.prefer);
  job.tmp_disk_mb = details.pn_min_tmp_disk;
  job.required_nodes = node_set(details.req_node_bitmap);
  // Slurm keeps only the names of a list that is longer than the job needs.
  if (details.req_node_bitmap == nullptr && !view(details.req_nodes).empty())
    job.required_nodes = nodes_by_names(details.req_nodes);
  // Schedulers add to exc_node_bitmap while they try a job, so only the names are the user's.
  if (details.exc_nodes != nullptr) job.excluded_nodes = nodes_by_names(details.exc_nodes);
  job.max_switches = saturated(record.req_switch);
  job.switch_wait = record.wait4switch;
  job.other_options = combine(other_options(record), record.mcs_label);
}

void Reader::read_counts(const job_record_t& record, const std::uint64_t* counts,
                         JobFacts& job) const {
  // Slurm marks special counts with values near the top of 64 bits.
  constexpr std::uint64_t kLargest = std::uint64_t{1} << 48U;
  const std::size_t known =
      std::min<std::size_t>(tres_names_.size(), static_cast<std::size_t>(slurmctld_tres_cnt));
  for (std::size_t tres = 0; counts != nullptr && tres < known; ++tres) {
    if (counts[tres] > 0 && counts[tres] < kLargest)
      job.tres[tres_names_[tres]] = static_cast<std::int64_t>(counts[tres]);
    if (record.limit_set.tres != nullptr && record.limit_set.tres[tres] == ADMIN_SET_LIMIT)
      job.waived_limits.push_back(tres_names_[tres]);
  }
}

JobFacts Reader::read_job(const job_record_t& record) {
  JobFacts job;
  job.id = record.job_id;
  job.state = records::state_of(record.job_state);
  const bool waits = job.state == JobFacts::State::pending;
  if (record.array_job_id != 0) read_array(record, job);
  job.group = record.het_job_id;
  job.name = view(record.name);
  job.uid = record.user_id;
  job.gid = record.group_id;
  job.account = view(record.account);
  job.association = record.assoc_id;
  job.account_unverified = record.assoc_ptr == nullptr;
  job.qos = qos_name(record.qos_id);
  job.priority = record.priority;
  job.time_limit = record.time_limit == NO_VAL
                       ? 0
                       : std::max(kMinute, records::minutes_or(record.time_limit, kYear));
  job.min_time = records::minutes_or(record.time_min, 0);
  job.requeueable = is_requeueable(record);
  job.exclusive_user = exclusiveness(record) == Exclusive::user;
  if ((record.warn_flags & KILL_JOB_RESV) != 0) job.leaves_within = record.warn_time;
  job.licences = licence_counts(record.license_list, waits);
  read_counts(record, waits ? record.tres_req_cnt : record.tres_alloc_cnt, job);
  if (waits) {
    read_request(record, job);
  } else {
    read_run(record, job);
  }
  return job;
}

}  // namespace dovetail::host
