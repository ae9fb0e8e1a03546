#include <cstdlib>
#include <functional>

#include "cli/device_requests.hpp"
#include "cli/slurm/reading.hpp"
#include "placement/footprint.hpp"
#include "placement/span.hpp"
#include "text/slurm_text.hpp"

namespace dovetail::cli::slurm {
namespace {

std::vector<DeviceRequest> devices_of(const slurm_job_info_t& info) {
  std::vector<DeviceRequest> requests;
  const auto add = [&](const char* text, std::int64_t DeviceRequest::*field) {
    for (const DeviceCount& device : parse_devices(view(text))) {
      if (device.count != 0) request_for(device, requests).*field = device.count;
    }
  };
  add(info.tres_per_job, &DeviceRequest::per_job);
  add(info.tres_per_node, &DeviceRequest::per_node);
  add(info.tres_per_socket, &DeviceRequest::per_socket);
  add(info.tres_per_task, &DeviceRequest::per_task);
  Counts cpus = by_kind(parse_devices(view(info.cpus_per_tres)));
  Counts memory = by_kind(parse_devices(view(info.mem_per_tres)));
  for (DeviceRequest& request : requests) {
    request.cpus_each = saturated(cpus[request.name]);
    request.memory_each_mb = memory[request.name];
  }
  return requests;
}

bool is_beyond_model(const slurm_job_info_t& info) {
  return is_set(info.core_spec) || set_or_zero(info.ntasks_per_board) > 0 ||
         set_or_zero(info.cores_per_socket) > 1 || info.shared == JOB_SHARED_MCS;
}

Submission geometry_of(const slurm_job_info_t& info, const Counts& tres) {
  Submission job;
  job.tasks_per_node = set_or_zero(info.ntasks_per_node);
  job.tasks_per_socket = set_or_zero(info.ntasks_per_socket);
  job.tasks_per_gpu = set_or_zero(info.ntasks_per_tres);
  job.sockets_per_node = set_or_zero(info.sockets_per_node);
  job.contiguous = info.contiguous == 1;
  job.tasks_per_core = set_or_zero(info.ntasks_per_core);
  job.threads_per_core = set_or_zero(info.threads_per_core);
  job.cpus_per_task = std::max(1, set_or_zero(info.cpus_per_task));
  job.min_cpus = set_or(info.num_cpus, 1);
  job.min_cpus_per_node = std::max(1, set_or_zero(info.pn_min_cpus));
  // num_nodes is the controller's guess of what the job will get. The TRES say what was asked.
  const auto asked = tres.find("node");
  job.min_nodes = asked != tres.end() ? asked->second : 1;
  if (const auto most = max_nodes_of(info, static_cast<std::uint32_t>(job.min_nodes)))
    job.max_nodes = most;
  job.min_nodes = std::min(job.min_nodes, job.max_nodes);
  job.node_range = job.max_nodes < kUnlimited && (info.bitflags & USE_MIN_NODES) == 0;
  // A job without a number of tasks is reported with its number of nodes.
  const std::int64_t tasks = set_or(info.num_tasks, 0);
  if (was_given_tasks(info) || tasks > job.min_nodes) job.tasks = tasks;
  if (job.max_nodes < kUnlimited &&
      are_filled_in(tasks, job.tasks_per_node, job.min_nodes, job.max_nodes))
    job.tasks = 0;
  // MaxMemPerCPU raises the CPUs of a task and not those of the job, so only the tasks can tell.
  job.overcommit = job.tasks > job.min_cpus;
  job.tasks = tasks_to_start(static_cast<std::uint32_t>(job.tasks), info.ntasks_per_node,
                             info.batch_flag != 0);
  job.spread = (info.bitflags & SPREAD_JOB) != 0;
  job.exclusive = info.shared == JOB_SHARED_NONE || info.reboot != 0;
  const Memory memory = memory_of(info.pn_min_memory);
  job.memory_mb = memory.mb;
  job.memory_is_per_cpu = memory.per_cpu;
  job.memory_given = (info.bitflags & JOB_MEM_SET) != 0;
  read_sizes(info, job);
  job.devices = devices_of(info);
  job.beyond_model = is_beyond_model(info);
  return job;
}

void read_request(const slurm_job_info_t& info, const NodeFinder& find_nodes, JobFacts& job) {
  job.tres = parse_tres(view(info.tres_req_str));
  job.geometry = geometry_of(info, job.tres);
  const ParsedSpan parsed = parse_span(view(info.comment));
  job.geometry.span = parsed.span.value_or(Span{});
  job.bad_span = !parsed.span;
  job.cpus_given = (info.bitflags & JOB_CPUS_SET) != 0;
  job.oversubscribes = info.shared == JOB_SHARED_OK;
  job.features = view(info.features);
  job.preferred_features = view(info.prefer);
  job.tmp_disk_mb = set_or(info.pn_min_tmp_disk, 0);
  job.required_nodes = find_nodes(info.req_nodes);
  job.excluded_nodes = find_nodes(info.exc_nodes);
  job.planned_nodes = find_nodes(info.sched_nodes);
  job.max_switches = saturated(set_or(info.req_switch, 0));
  job.switch_wait = set_or(info.wait4switch, 0);
  job.reason = reason_of(info);
  job.dependency = view(info.dependency);
  job.outlook = outlook_in(view(info.system_comment));
  if (info.array_task_str == nullptr) return;
  job.array_tasks = info.array_task_str;
  job.copies = std::max(1U, count_in_ranges(info.array_task_str));
  job.array_task = static_cast<std::uint32_t>(std::strtoul(info.array_task_str, nullptr, 10));
}

void read_holdings(const slurm_job_info_t& info, const NodeFinder& find_nodes, JobFacts& job) {
  job.tres = parse_tres(view(info.tres_alloc_str));
  job.geometry.exclusive = info.shared == JOB_SHARED_NONE;
  const NodeSet nodes = find_nodes(info.nodes);
  const std::vector<NodeUse> uses = uses_of(info);
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    Holding& holding = job.holdings.emplace_back();
    holding.node = nodes[i];
    if (uses.size() == nodes.size()) {
      holding.cpus = uses[i].cpus;
      holding.memory_mb = set_or(uses[i].memory_mb, 0);
    } else {
      holding.cpus = saturated(divide_up<std::int64_t>(info.num_cpus, std::ssize(nodes)));
      holding.memory_mb = job.tres["mem"] / std::ssize(nodes);
    }
    if (info.gres_detail_cnt == nodes.size()) {
      holding.devices = by_kind(parse_devices(view(info.gres_detail_str[i])));
    }
  }
}

JobFacts job_of(const slurm_job_info_t& info, const NodeFinder& find_nodes) {
  JobFacts job;
  job.id = info.job_id;
  job.array_id = info.array_job_id;
  job.array_task = info.array_job_id != 0 ? info.array_task_id : 0;
  job.throttle = info.array_max_tasks;
  job.group = info.het_job_id;
  job.name = view(info.name);
  job.uid = info.user_id;
  job.account = view(info.account);
  job.association = info.assoc_id;
  job.account_unverified = info.assoc_id == 0;
  job.qos = view(info.qos);
  job.partitions = parse_names(view(info.partition));
  job.reservations = parse_names(view(info.resv_name));
  job.state = state_of(info.job_state);
  job.priority = info.priority;
  job.restarts = info.restart_cnt;
  job.submit_time = info.submit_time;
  job.eligible_time = within_calendar(info.eligible_time);
  job.start_time = within_calendar(info.start_time);
  job.end_time = within_calendar(info.end_time);
  job.suspend_time = info.suspend_time;
  job.time_limit = minutes_or(info.time_limit, kYear);
  job.min_time = minutes_or(info.time_min, 0);
  job.deadline = within_calendar(info.deadline);
  job.preemptable_time = info.preemptable_time;
  job.preempt_time = info.preempt_time;
  job.requeueable =
      is_requeueable(info.batch_flag != 0, info.het_job_id != 0,
                     job.state == JobFacts::State::pending, info.requeue != 0, info.bitflags);
  job.exclusive_user = info.shared == JOB_SHARED_USER;
  job.licences = parse_licences(view(info.licenses));
  if (job.state == JobFacts::State::pending) {
    read_request(info, find_nodes, job);
  } else if (job.state != JobFacts::State::over) {
    read_holdings(info, find_nodes, job);
  }
  return job;
}

/// The API mixes in what one of a job's partitions would give it: MaxTime for a job without a
/// limit, and whole nodes or nodes for one user. Most likely the job did not ask for the same.
void take_out_partitions_share(const Facts& facts, JobFacts& job) {
  if (job.state != JobFacts::State::pending || job.partitions.size() < 2) return;
  const auto any = [&](auto holds) {
    return std::ranges::any_of(facts.partitions, [&](const PartitionFacts& each) {
      return std::invoke(holds, each) && std::ranges::count(job.partitions, each.name) > 0;
    });
  };
  if (any([&](const PartitionFacts& each) { return each.max_time == job.time_limit; }) &&
      any([](const PartitionFacts& each) { return each.default_time == 0; })) {
    job.time_limit = 0;
  }
  job.geometry.exclusive &= !any(&PartitionFacts::exclusive);
  job.exclusive_user &= !any(&PartitionFacts::exclusive_user);
}

}  // namespace

void read_jobs(const NodeFinder& find_nodes, Facts& facts) {
  const auto answer = ask("the jobs", slurm_free_job_info_msg, [](auto** to) {
    return slurm_load_jobs(0, to, SHOW_ALL | SHOW_DETAIL | SHOW_LOCAL);
  });
  // The controller's clock, which the jobs' times are on.
  facts.now = answer->last_update;
  facts.local_time = local_time_from(facts.now);
  facts.jobs.reserve(answer->record_count);
  for (const slurm_job_info_t& info : std::span(answer->job_array, answer->record_count)) {
    take_out_partitions_share(facts, facts.jobs.emplace_back(job_of(info, find_nodes)));
  }
}

void read_factors(Facts& facts) {
  const auto is_pending = [](const JobFacts& job) { return job.state == JobFacts::State::pending; };
  if (std::ranges::none_of(facts.jobs, is_pending)) return;
  const auto answer =
      ask("the priority factors", slurm_free_priority_factors_response_msg, load_factors);
  std::unordered_map<std::uint32_t, JobFacts*> jobs;
  for (JobFacts& job : facts.jobs) jobs[job.id] = &job;
  for (const auto* row : items_of<priority_factors_object_t>(answer->priority_factors_list)) {
    const auto job = jobs.find(job_id_of(*row));
    const auto* factors = factors_of(*row);
    if (job == jobs.end()) continue;
    job->second->priority_by_hand = factors == nullptr;
    if (factors == nullptr) continue;
    const std::span tres(factors->priority_tres,
                         factors->priority_tres != nullptr ? factors->tres_cnt : 0);
    job->second->factors.push_back({std::string(view(row->partition)),
                                    {.age = factors->priority_age,
                                     .association = factors->priority_assoc,
                                     .fairshare = factors->priority_fs,
                                     .job_size = factors->priority_js,
                                     .partition = factors->priority_part,
                                     .qos = factors->priority_qos,
                                     .tres = std::accumulate(tres.begin(), tres.end(), 0.0),
                                     .site = std::int64_t{factors->priority_site} - NICE_OFFSET,
                                     .nice = std::int64_t{factors->nice} - NICE_OFFSET},
                                    std::string(view(qos_of(*row)))});
  }
}

}  // namespace dovetail::cli::slurm
