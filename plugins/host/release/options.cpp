// Options of jobs, nodes, partitions and reservations that not every release has.
#include <functional>
#include <string_view>

#include "host/release/release.hpp"
#include "host/slurm/records.hpp"

namespace dovetail::host {
namespace {

#if DOVETAIL_SLURM_SINCE(2511)

/// Counted for each layer of nodes, and not for the cluster.
bool is_hierarchical(const licenses_t& licence) { return licence.id.hres_id != NO_VAL16; }

bool is_alternative(const licenses_t& licence) { return licence.op_or; }

bool is_external(const job_record_t& job) { return (job.bit_flags & EXTERNAL_JOB) != 0; }

bool has_external_nodes() { return bit_ffs(external_node_bitmap) >= 0; }

void drop_by_latest_options(job_record_t& job, bitstr_t* nodes) {
  if (!is_external(job)) bit_and_not(nodes, external_node_bitmap);
  hres_filter(&job, nodes);
}

const char* switches_of(const node_record_t& node) { return node.topology_str; }

#else

bool is_hierarchical(const licenses_t& /*licence*/) { return false; }
bool is_alternative(const licenses_t& /*licence*/) { return false; }
[[maybe_unused]] bool is_external(const job_record_t& /*job*/) { return false; }
[[maybe_unused]] bool has_external_nodes() { return false; }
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

std::vector<const licenses_t*> pooled_licences(list_t* list, bool waiting) {
  std::vector<const licenses_t*> pooled;
  for (const licenses_t* licence : each<licenses_t>(list)) {
    const bool is_further_choice = waiting && is_alternative(*licence) && !pooled.empty();
    if (!is_hierarchical(*licence) && !is_further_choice) pooled.push_back(licence);
  }
  return pooled;
}

const licenses_t* free_alternative(job_record_t& job) {
  for (licenses_t* licence : each<licenses_t>(job.license_list)) {
    if (!is_hierarchical(*licence) && is_alternative(*licence) && is_free(job, licence))
      return licence;
  }
  return nullptr;
}

#if DOVETAIL_SLURM_SINCE(2411)

namespace {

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

NodeSet unfit_nodes(job_record_t& job) {
  if (job.extra_constraints == nullptr && !has_hierarchical_licence(job) && !has_external_nodes())
    return {};
  const Bitmap nodes(bit_alloc(node_record_count));
  bit_not(nodes.get());
  drop_by_latest_options(job, nodes.get());
  for (const NodeIndex node :
       job.extra_constraints != nullptr ? node_set(nodes.get()) : NodeSet()) {
    data_t* extra = node_record(node)->extra_data;
    if (extra == nullptr || !extra_constraints_test(job.extra_constraints, extra))
      bit_clear(nodes.get(), node);
  }
  bit_not(nodes.get());
  return node_set(nodes.get());
}

OtherOptions other_options(const job_record_t& job) {
  OtherOptions digest = combine(job.details->segment_size, is_external(job) ? 1U : 0U);
  if (bitstr_t* sizes = job.details->job_size_bitmap) {
    digest = combine(digest, XString(bit_fmt_full(sizes)).get());
  }
  if (job.extra_constraints != nullptr) digest = combine(digest, job.extra);
  return has_hierarchical_licence(job) ? combine(digest, job.licenses) : digest;
}

OtherOptions other_options(const node_record_t& node) {
  return combine(combine(0, node.extra), switches_of(node));
}

#else

bool options_are_beyond_model(const job_record_t& /*job*/) { return false; }
NodeSet unfit_nodes(job_record_t& /*job*/) { return {}; }
OtherOptions other_options(const job_record_t& /*job*/) { return 0; }
OtherOptions other_options(const node_record_t& /*node*/) { return 0; }

#endif

}  // namespace dovetail::host
