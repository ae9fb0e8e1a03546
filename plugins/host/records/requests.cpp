#include "host/records/requests.hpp"

#include <algorithm>
#include <functional>

#include "host/records/claims.hpp"
#include "host/records/nodes.hpp"
#include "host/release/release.hpp"
#include "host/slurm/records.hpp"
#include "host/slurm/span_request.hpp"

namespace dovetail::host {
namespace {

/// Slurm has several ways to say that a 16-bit option is not given.
std::int32_t given(std::uint16_t value) { return value >= NO_VAL16 ? 0 : value; }

std::int64_t amount(std::uint64_t value) {
  return static_cast<std::int64_t>(std::min<std::uint64_t>(value, kUnlimited));
}

std::uint64_t address(const void* pointer) { return std::hash<const void*>{}(pointer); }

std::uint64_t text_digest(const char* text) { return std::hash<std::string_view>{}(view(text)); }

std::optional<std::uint64_t> job_default(list_t* defaults, std::uint16_t type) {
  for (const job_defaults_t* entry : each<job_defaults_t>(defaults)) {
    if (entry->type == type) return entry->value;
  }
  return std::nullopt;
}

std::int64_t default_per_gpu(const job_record_t& job, std::uint16_t type) {
  return amount(job_default(job.part_ptr->job_defaults_list, type)
                    .value_or(job_default(slurm_conf.job_defaults_list, type).value_or(0)));
}

void read_devices(const job_record_t& job, Submission& submission) {
  for (const gres_state_t* gres : each<gres_state_t>(job.gres_list_req)) {
    const auto& state = *static_cast<const gres_job_state_t*>(gres->gres_data);
    DeviceRequest device{std::string(view(gres->gres_name)), std::string(view(state.type_name)),
                         amount(state.gres_per_job),         amount(state.gres_per_node),
                         amount(state.gres_per_task),        given(state.cpus_per_gres),
                         amount(state.mem_per_gres)};
    if (device.name == "gpu") {
      if (device.cpus_each == 0 && job.details->orig_cpus_per_task == NO_VAL16) {
        device.cpus_each = static_cast<std::int32_t>(default_per_gpu(job, JOB_DEF_CPU_PER_GPU));
      }
      if (device.memory_each_mb == 0)
        device.memory_each_mb = default_per_gpu(job, JOB_DEF_MEM_PER_GPU);
    }
    submission.beyond_model |= state.gres_per_socket != 0 || gres_id_shared(gres->config_flags);
    submission.devices.push_back(std::move(device));
  }
}

/// Counts, alternatives in brackets and features that take a reboot are about sets of nodes.
bool has_intricate_features(const JobDetails& details) {
  const std::string_view features = view(details.features_use);
  if (features.find_first_of("[*") != std::string_view::npos) return true;
  for (const job_feature_t* feature : each<job_feature_t>(details.feature_list_use)) {
    if (feature->changeable) return true;
  }
  return false;
}

bool is_beyond_model(job_record_t& job) {
  const JobDetails& details = *job.details;
  const multi_core_data_t* cores = details.mc_ptr;
  const bool counts_sockets =
      cores != nullptr &&
      (given(cores->sockets_per_node) > 1 || given(cores->cores_per_socket) > 1 ||
       given(cores->ntasks_per_socket) > 0 || given(cores->ntasks_per_board) > 0);
  const bool labelled = exclusiveness(job) == Exclusive::security_label ||
                        (job.mcs_label != nullptr && slurm_mcs_get_select(&job) == 1);
  return counts_sockets || labelled || details.contiguous != 0 || details.core_spec != NO_VAL16 ||
         given(details.ntasks_per_tres) > 0 || details.expanding_jobid != 0 ||
         details.min_nodes == 0 ||
         (details.task_dist & SLURM_DIST_STATE_BASE) == SLURM_DIST_ARBITRARY ||
         has_intricate_features(details) || topology_is_beyond_model(job) ||
         options_are_beyond_model(job);
}

bool read_node_counts(job_record_t& job, Submission& submission) {
  std::uint32_t qos_flags = 0;
  if (job.qos_id != 0) {
    const AssocLock lock({.qos = READ_LOCK});
    if (job.qos_ptr != nullptr) qos_flags = job.qos_ptr->flags;
  }
  const Override as_given(job.details->max_nodes, max_nodes_given(job));
  std::uint32_t least = 0;
  std::uint32_t wanted = 0;
  std::uint32_t most = 0;
  if (get_node_cnts(&job, qos_flags, job.part_ptr, &least, &wanted, &most) != SLURM_SUCCESS)
    return false;
  submission.min_nodes = least;
  // Slurm's stand-in for no limit would read as a range of nodes.
  const bool bounded = job.details->max_nodes != 0 || std::cmp_less(most, node_record_count);
  submission.max_nodes = bounded ? most : kUnlimited;
  submission.node_range = wanted > least;
  return true;
}

void read_site(job_record_t& job, Submission& submission) {
  const std::uint16_t parameters = select_parameters(*job.part_ptr);
  submission.grain = (parameters & CR_SOCKET) != 0 ? Grain::socket
                     : (parameters & CR_CORE) != 0 ? Grain::core
                                                   : Grain::cpu;
  submission.books_memory = (parameters & CR_MEMORY) != 0;
  submission.max_cpus_per_node = limit_per_node(job, TRES_ARRAY_CPU);
  submission.max_memory_per_node_mb = limit_per_node(job, TRES_ARRAY_MEM);
  submission.cpu_quota = cpu_quota_kind(job.part_ptr->name);
}

std::optional<Submission> submission_of(job_record_t& job) {
  const JobDetails& details = *job.details;
  Submission submission;
  if (!read_node_counts(job, submission)) return std::nullopt;
  submission.tasks = tasks_given(job);
  submission.tasks_per_node = given(details.ntasks_per_node);
  submission.cpus_per_task = given(details.cpus_per_task);
  submission.min_cpus = details.min_cpus;
  submission.min_cpus_per_node = details.pn_min_cpus;
  if (details.mc_ptr != nullptr) {
    submission.tasks_per_core = given(details.mc_ptr->ntasks_per_core);
    submission.threads_per_core = given(details.mc_ptr->threads_per_core);
  }
  submission.spread = (job.bit_flags & SPREAD_JOB) != 0;
  submission.exclusive =
      exclusiveness(job) == Exclusive::node || job.part_ptr->max_share == 0 || job.reboot != 0;
  submission.overcommit = details.overcommit != 0;
  submission.memory_mb = amount(details.pn_min_memory & ~MEM_PER_CPU);
  submission.memory_is_per_cpu = (details.pn_min_memory & MEM_PER_CPU) != 0;
  submission.memory_given = (job.bit_flags & JOB_MEM_SET) != 0;
  submission.beyond_model = is_beyond_model(job);
  read_devices(job, submission);
  read_site(job, submission);
  return submission;
}

/// Of what usable_nodes() looks at, besides the partition and the reservation.
Digest node_filter_digest(const job_record_t& job) {
  const JobDetails& details = *job.details;
  Digest digest = combine(text_digest(details.features_use), text_digest(details.exc_nodes));
  for (const std::uint64_t value : {std::uint64_t{details.pn_min_cpus}, details.pn_min_memory,
                                    std::uint64_t{details.pn_min_tmp_disk}, options_digest(job)}) {
    digest = combine(digest, value);
  }
  if (const multi_core_data_t* cores = details.mc_ptr) {
    for (const std::uint16_t value :
         {cores->sockets_per_node, cores->cores_per_socket, cores->threads_per_core}) {
      digest = combine(digest, value);
    }
  }
  return digest;
}

}  // namespace

RequestReader::Reading RequestReader::read(job_record_t& job, std::int32_t reservation,
                                           const FailedStart* failed_start) {
  const std::optional<Span> span = span_of(job);
  if (!span) return {};
  Digest kind = geometry_digest(job);
  for (const std::uint64_t value :
       {address(job.part_ptr), address(job.qos_ptr), static_cast<std::uint64_t>(reservation),
        text_digest(job.details->features_use), span->given() ? text_digest(job.comment) : 0}) {
    kind = combine(kind, value);
  }
  const auto [known, added] = by_kind_.try_emplace(kind);
  if (added) {
    if (const auto request = read_anew(job, reservation, *span))
      known->second = requests_(*request);
  }
  if (failed_start == nullptr || !known->second) return {known->second, kind};

  Request request = live_.snapshot.requests[*known->second];
  request.left_to_ledger = true;
  const bool nodes_exist =
      !failed_start->nodes.empty() && failed_start->nodes.back() < live_.snapshot.nodes.size();
  if (nodes_exist) request.required_nodes = failed_start->nodes;
  return {requests_(request), kind};
}

std::optional<Request> RequestReader::read_anew(job_record_t& job, std::int32_t reservation,
                                                const Span& span) {
  std::optional<Submission> submission = submission_of(job);
  if (!submission) return std::nullopt;
  submission->span = span;
  const Snapshot& snapshot = live_.snapshot;
  if (submission->tasks_per_core > 0) {
    for (const NodeIndex node : node_set(job.part_ptr->node_bitmap)) {
      submission->most_threads_per_core =
          std::max(submission->most_threads_per_core, snapshot.nodes[node].threads_per_core);
    }
  }
  Translation translation = translate(*submission, live_.catalog);
  Request& request = translation.request;
  request.partition = position_of(*job.part_ptr, snapshot);
  request.required_nodes = node_set(job.details->req_node_bitmap);

  Digest filter = combine(node_filter_digest(job), request.partition);
  filter = combine(filter, static_cast<std::uint64_t>(reservation));
  for (const DeviceCatalog::Kind* kind : translation.kinds) filter = combine(filter, address(kind));
  const auto [known, added] = node_sets_by_filter_.try_emplace(filter);
  if (added)
    known->second = node_sets_(with_kinds(usable_nodes(job, reservation), translation.kinds));
  request.node_set = known->second;
  return std::move(request);
}

NodeSet RequestReader::usable_nodes(job_record_t& job, std::int32_t reservation) {
  if (job.part_ptr->node_bitmap == nullptr) return {};
  const Bitmap nodes(bit_copy(job.part_ptr->node_bitmap));
  if (reservation != kNoReservation) {
    const Reservation& own = live_.snapshot.reservations[static_cast<std::size_t>(reservation)];
    if (!own.flex && !own.any_nodes) bit_and(nodes.get(), node_bitmap(own.nodes).get());
  }
  // Schedulers add to exc_node_bitmap while they try a job, so only the names are the user's.
  if (job.details->exc_nodes != nullptr) {
    if (const Bitmap excluded = nodes_named(job.details->exc_nodes))
      bit_and_not(nodes.get(), excluded.get());
  }
  drop_unfit_nodes(job, nodes.get());
  if (job_req_node_filter(&job, nodes.get(), true) != SLURM_SUCCESS) return {};
  return node_set(nodes.get());
}

}  // namespace dovetail::host
