// Options of jobs, nodes, partitions and reservations that not every release has.
#include <functional>
#include <string_view>

#include "host/records/digest.hpp"
#include "host/release/release.hpp"
#include "host/slurm/records.hpp"

namespace dovetail::host {
namespace {

#if DOVETAIL_SLURM_SINCE(2511)

/// Counted for each layer of nodes, and not for the cluster.
bool is_hierarchical(const licenses_t& licence) { return licence.id.hres_id != NO_VAL16; }

bool is_alternative(const licenses_t& licence) { return licence.op_or; }

bool is_external(const job_record_t& job) { return (job.bit_flags & EXTERNAL_JOB) != 0; }

void drop_by_latest_options(job_record_t& job, bitstr_t* nodes) {
  if (!is_external(job)) bit_and_not(nodes, external_node_bitmap);
  hres_filter(&job, nodes);
}

const char* switches_of(const node_record_t& node) { return node.topology_str; }

#else

bool is_hierarchical(const licenses_t& /*licence*/) { return false; }
bool is_alternative(const licenses_t& /*licence*/) { return false; }
[[maybe_unused]] bool is_external(const job_record_t& /*job*/) { return false; }
[[maybe_unused]] void drop_by_latest_options(job_record_t& /*job*/, bitstr_t* /*nodes*/) {}
[[maybe_unused]] const char* switches_of(const node_record_t& /*node*/) { return nullptr; }

#endif

bool is_free(job_record_t& job, licenses_t* licence) {
  const OwnedList alone(list_create(nullptr));
  list_append(alone.get(), licence);
  const Override wanted(job.license_list, alone.get());
  return license_job_test(&job, time(nullptr), true) == SLURM_SUCCESS;
}

}  // namespace

std::vector<const licenses_t*> pooled_licences(list_t* list, job_record_t* job) {
  std::vector<const licenses_t*> pooled;
  for (licenses_t* licence : each<licenses_t>(list)) {
    if (is_hierarchical(*licence)) continue;
    const bool is_choice = job != nullptr && is_pending(*job) && is_alternative(*licence);
    if (is_choice && is_free(*job, licence)) return {licence};
    if (!is_choice || pooled.empty()) pooled.push_back(licence);
  }
  return pooled;
}

#if DOVETAIL_SLURM_SINCE(2411)

namespace {

std::uint64_t text_digest(const char* text) { return std::hash<std::string_view>{}(view(text)); }

bool has_hierarchical_licence(const job_record_t& job) {
  for (const licenses_t* licence : each<licenses_t>(job.license_list)) {
    if (is_hierarchical(*licence)) return true;
  }
  return false;
}

bool lies_in(bitstr_t* nodes, const part_record_t& partition) {
  return nodes != nullptr && partition.node_bitmap != nullptr &&
         bit_overlap_any(nodes, partition.node_bitmap) != 0;
}

/// RestrictedCoresPerGPU.
bool keeps_cores_for_gpus(const part_record_t& partition) {
  for (const config_record_t* group : each<config_record_t>(config_list)) {
    if (group->res_cores_per_gpu > 0 && lies_in(group->node_bitmap, partition)) return true;
  }
  return false;
}

bool has_reserved_devices(const part_record_t& partition) {
  for (const slurmctld_resv_t* reservation : each<slurmctld_resv_t>(resv_list)) {
    const bool in_part = (reservation->ctld_flags & RESV_CTLD_FULL_NODE) == 0;
    if (in_part && reservation->gres_list_alloc != nullptr &&
        lies_in(reservation->node_bitmap, partition)) {
      return true;
    }
  }
  return false;
}

}  // namespace

bool options_are_beyond_model(const job_record_t& job) {
  const part_record_t& partition = *job.part_ptr;
  return job.details->job_size_bitmap != nullptr || job.details->segment_size > 0 ||
         is_external(job) || has_hierarchical_licence(job) ||
         partition.max_cpus_per_socket != INFINITE || keeps_cores_for_gpus(partition) ||
         (job.gres_list_req != nullptr && has_reserved_devices(partition));
}

void drop_unfit_nodes(job_record_t& job, bitstr_t* nodes) {
  drop_by_latest_options(job, nodes);
  if (job.extra_constraints == nullptr) return;
  for (const NodeIndex node : node_set(nodes)) {
    data_t* extra = node_record(node)->extra_data;
    if (extra == nullptr || !extra_constraints_test(job.extra_constraints, extra)) {
      bit_clear(nodes, node);
    }
  }
}

std::uint64_t options_digest(const job_record_t& job) {
  Digest digest = combine(job.details->segment_size, is_external(job) ? 1 : 0);
  if (bitstr_t* sizes = job.details->job_size_bitmap) {
    digest = combine(digest, text_digest(XString(bit_fmt_full(sizes)).get()));
  }
  if (job.extra_constraints != nullptr) digest = combine(digest, text_digest(job.extra));
  return has_hierarchical_licence(job) ? combine(digest, text_digest(job.licenses)) : digest;
}

std::uint64_t options_digest(const node_record_t& node) {
  return combine(text_digest(node.extra), text_digest(switches_of(node)));
}

#else

bool options_are_beyond_model(const job_record_t& /*job*/) { return false; }
void drop_unfit_nodes(job_record_t& /*job*/, bitstr_t* /*nodes*/) {}
std::uint64_t options_digest(const job_record_t& /*job*/) { return 0; }
std::uint64_t options_digest(const node_record_t& /*node*/) { return 0; }

#endif

}  // namespace dovetail::host
