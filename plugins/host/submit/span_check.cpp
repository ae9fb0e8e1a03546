#include <algorithm>
#include <string_view>
#include <vector>

#include "model/request.hpp"
#include "placement/span.hpp"
#include "text/words.hpp"

// After the standard headers.
#include "host/slurm/handles.hpp"
#include "host/slurm/span_request.hpp"
#include "host/submit/span_check.hpp"

namespace dovetail::host {
namespace {

// What a job asks for, as far as its span depends on it.
struct Geometry {
  std::string_view comment;
  std::string_view partitions;
  bool has_reservation = false;
  // Zero if Slurm has yet to work it out.
  std::int64_t tasks = 0;
  std::int64_t cpus_per_task = 1;
  std::int64_t min_nodes = 1;
  std::int64_t max_nodes = kUnlimited;
  std::int64_t threads_per_core = kUnlimited;
  std::int64_t tasks_per_core = kUnlimited;
  std::uint64_t memory = 0;
  // Some option makes the job's cores differ from what its tasks need.
  bool irregular = false;
};

// Slurm says "not given" with zero or with one of a type's two largest values.
bool given(std::uint16_t value) { return value != 0 && value < NO_VAL16; }
bool given(std::uint32_t value) { return value != 0 && value < NO_VAL; }

template <typename Number>
void take(std::int64_t& field, Number value) {
  if (given(value)) field = std::min<std::int64_t>(value, kUnlimited);
}

void apply(const job_desc_msg_t& request, Geometry& job) {
  if (request.comment != nullptr) job.comment = request.comment;
  if (request.partition != nullptr) job.partitions = request.partition;
  if (request.reservation != nullptr) job.has_reservation = !view(request.reservation).empty();
  if (request.pn_min_memory != NO_VAL64) job.memory = request.pn_min_memory;
  take(job.tasks, request.num_tasks);
  take(job.cpus_per_task, request.cpus_per_task);
  take(job.min_nodes, request.min_nodes);
  take(job.max_nodes, request.max_nodes);
  take(job.threads_per_core, request.threads_per_core);
  take(job.tasks_per_core, request.ntasks_per_core);
  job.irregular |= request.overcommit == 1 || request.cpus_per_tres != nullptr ||
                   given(request.core_spec) || given(request.ntasks_per_tres);
}

bool implies_tasks(const job_desc_msg_t& request) {
  return (given(request.min_nodes) && request.min_nodes > 1) || given(request.max_nodes) ||
         given(request.ntasks_per_node) || given(request.ntasks_per_socket) ||
         request.req_nodes != nullptr || request.tres_per_job != nullptr ||
         request.tres_per_socket != nullptr ||
         view(request.tres_per_task).find("gres") != std::string_view::npos;
}

Geometry geometry_of(const job_record_t& record) {
  const auto& details = *record.details;
  Geometry job;
  job.comment = view(record.comment);
  job.partitions = view(record.partition);
  job.has_reservation = record.resv_name != nullptr;
  job.memory = details.pn_min_memory;
  take(job.tasks, details.num_tasks);
  take(job.cpus_per_task, details.cpus_per_task);
  if (details.mc_ptr != nullptr) {
    take(job.threads_per_core, details.mc_ptr->threads_per_core);
    take(job.tasks_per_core, details.mc_ptr->ntasks_per_core);
  }
  // The node counts are left out: slurmctld derives some, and derives them anew after a change.
  job.irregular =
      details.overcommit == 1 || record.cpus_per_tres != nullptr || given(details.core_spec);
  return job;
}

std::vector<const part_record_t*> partitions_of(const Geometry& job) {
  const std::vector<std::string_view> names = text::split(job.partitions, ",");
  std::vector<const part_record_t*> found;
  for (const part_record_t* partition : each<part_record_t>(part_list)) {
    // A reservation brings its own partition, which may be any.
    const bool implied = job.has_reservation || (partition->flags & PART_FLAG_DEFAULT) != 0;
    if (names.empty() ? implied : std::ranges::count(names, view(partition->name)) > 0) {
      found.push_back(partition);
    }
  }
  return found;
}

// By threads per core.
std::map<std::int64_t, NodeSizes> node_sizes(const part_record_t& partition) {
  std::map<std::int64_t, NodeSizes> sizes;
  if (partition.node_bitmap == nullptr) return sizes;
  const node_record_t* node = nullptr;
  for (int index = 0; (node = next_node(&index)) != nullptr; ++index) {
    if (index >= bit_size(partition.node_bitmap) || !bit_test(partition.node_bitmap, index))
      continue;
    const std::int32_t threads = std::max<std::int32_t>(node->tpc, 1);
    ++sizes[threads][node->cpus_efctv / threads];
  }
  return sizes;
}

// Past MaxMemPerCPU, Slurm gives each task more CPUs.
bool gains_cpus(const Geometry& job, const part_record_t& partition) {
  const std::uint64_t most =
      partition.max_mem_per_cpu != 0 ? partition.max_mem_per_cpu : slurm_conf.max_mem_per_cpu;
  return (most & job.memory & MEM_PER_CPU) != 0 && most != MEM_PER_CPU && job.memory > most;
}

// Nothing if the job may fit, or if its cores cannot be told yet.
std::optional<std::string> refusal_in(const part_record_t& partition, const Geometry& job,
                                      const Span& span) {
  const auto sizes = node_sizes(partition);
  if (sizes.size() != 1 || gains_cpus(job, partition)) return std::nullopt;
  const bool one_task = job.tasks_per_core == kUnlimited &&
                        (slurm_conf.select_type_param & CR_ONE_TASK_PER_CORE) != 0;
  const std::int64_t tasks_per_core = one_task ? 1 : job.tasks_per_core;
  const std::int64_t threads =
      std::min({sizes.begin()->first, job.threads_per_core, tasks_per_core * job.cpus_per_task});
  const std::int64_t cpus = job.tasks * job.cpus_per_task;
  const bool whole_cores =
      job.cpus_per_task % threads == 0 || (threads % job.cpus_per_task == 0 && cpus % threads == 0);
  if (!whole_cores) return std::nullopt;

  const auto cores = static_cast<std::int32_t>(std::min<std::int64_t>(cpus / threads, kUnlimited));
  const auto cores_per_task = static_cast<std::int32_t>(job.cpus_per_task / threads);
  auto refusal = span_refusal(span, cores, cores_per_task, sizes.begin()->second);
  if (!refusal) {
    refusal = span_conflict(span, cores, static_cast<std::int32_t>(job.min_nodes),
                            static_cast<std::int32_t>(job.max_nodes));
  }
  if (refusal && threads > 1) *refusal += "; a core counts as " + std::to_string(threads) + " CPUs";
  return refusal;
}

std::optional<SpanRejection> check(const Geometry& job) {
  const ParsedSpan parsed = parse_span(job.comment);
  if (!parsed.span) return SpanRejection{ESLURM_BAD_DIST, parsed.error};
  if (!parsed.span->given() || job.tasks == 0 || job.irregular) return std::nullopt;

  const std::vector<const part_record_t*> partitions = partitions_of(job);
  std::string message;
  for (const part_record_t* partition : partitions) {
    const std::optional<std::string> refusal = refusal_in(*partition, job, *parsed.span);
    if (!refusal) return std::nullopt;
    if (!message.empty()) message += '\n';
    if (partitions.size() > 1) message.append("partition ").append(partition->name).append(": ");
    message += *refusal;
  }
  // Without a partition, Slurm has a better message.
  if (message.empty()) return std::nullopt;
  return SpanRejection{ESLURM_BAD_TASK_COUNT, message};
}

}  // namespace

std::optional<SpanRejection> check_submitted_span(job_desc_msg_t& request) {
  move_span_to_comment(request.spank_job_env, request.spank_job_env_size, request.comment);
  Geometry job;
  if (!implies_tasks(request)) job.tasks = 1;
  apply(request, job);
  return check(job);
}

std::optional<SpanRejection> check_changed_span(const job_desc_msg_t& change, job_record_t& job) {
  if (!IS_JOB_PENDING((&job)) || job.details == nullptr) return std::nullopt;
  move_span_to_comment(job.spank_job_env, job.spank_job_env_size, job.comment);
  // A job that has become impossible can still be held, renamed and so on.
  const bool matters = change.comment != nullptr || change.partition != nullptr ||
                       given(change.num_tasks) || given(change.cpus_per_task) ||
                       given(change.min_nodes) || given(change.max_nodes);
  if (!matters) return std::nullopt;
  Geometry changed = geometry_of(job);
  apply(change, changed);
  return check(changed);
}

}  // namespace dovetail::host
