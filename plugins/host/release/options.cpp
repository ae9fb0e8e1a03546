// Options of jobs, nodes, partitions and reservations that not every release has.
#include "host/release/options.hpp"

#include <algorithm>
#include <functional>
#include <string_view>

#include "host/release/public_records.hpp"
#include "host/release/release.hpp"
#include "host/slurm/records.hpp"

namespace dovetail::host {
namespace {

#if DOVETAIL_SLURM_HAS(LICENCE_EXPRESSIONS)
/// Counted for each layer of nodes, and not for the cluster.
bool is_hierarchical(const licenses_t& licence) { return licence.id.hres_id != NO_VAL16; }
bool is_alternative(const licenses_t& licence) { return licence.op_or; }
void drop_by_resources(job_record_t& job, bitstr_t* nodes) { hres_filter(&job, nodes); }
#else
bool is_hierarchical(const licenses_t& /*licence*/) { return false; }
bool is_alternative(const licenses_t& /*licence*/) { return false; }
void drop_by_resources(job_record_t& /*job*/, bitstr_t* /*nodes*/) {}
#endif

#if DOVETAIL_SLURM_HAS(EXTERNAL_NODES)
bool is_external(const job_record_t& job) { return (job.bit_flags & EXTERNAL_JOB) != 0; }
bitstr_t* external_nodes() {
  return bit_ffs(external_node_bitmap) >= 0 ? external_node_bitmap : nullptr;
}
#else
bool is_external(const job_record_t& /*job*/) { return false; }
bitstr_t* external_nodes() { return nullptr; }
#endif

#if DOVETAIL_SLURM_HAS(PARTITION_TOPOLOGIES)
const char* switches_of(const node_record_t& node) { return node.topology_str; }
#else
const char* switches_of(const node_record_t& /*node*/) { return nullptr; }
#endif

#if DOVETAIL_SLURM_HAS(ARRANGED_SEGMENTS)
bool arranges_segments(const job_record_t& job) {
  return (job.bit_flags & (SPREAD_SEGMENTS | CONSOLIDATE_SEGMENTS)) != 0;
}
#else
bool arranges_segments(const job_record_t& /*job*/) { return false; }
#endif

#if DOVETAIL_SLURM_HAS(SIZE_LISTS)
bitstr_t* sizes_of(const JobDetails& details) { return details.job_size_bitmap; }
#else
bitstr_t* sizes_of(const JobDetails& /*details*/) { return nullptr; }
#endif

#if DOVETAIL_SLURM_HAS(RESTRICTED_CORES)
const bitstr_t* open_cores_of(const node_record_t& node) { return node.gpu_spec_bitmap; }
#else
const bitstr_t* open_cores_of(const node_record_t& /*node*/) { return nullptr; }
#endif

#if DOVETAIL_SLURM_HAS(EXTRA_CONSTRAINTS)
const char* extra_of(const job_record_t& job) {
  return job.extra_constraints != nullptr ? job.extra : nullptr;
}
const char* extra_of(const node_record_t& node) { return node.extra; }
bool meets_extra(const job_record_t& job, const node_record_t& node) {
  return node.extra_data != nullptr &&
         extra_constraints_test(job.extra_constraints, node.extra_data);
}
#else
const char* extra_of(const job_record_t& /*job*/) { return nullptr; }
const char* extra_of(const node_record_t& /*node*/) { return nullptr; }
bool meets_extra(const job_record_t& /*job*/, const node_record_t& /*node*/) { return true; }
#endif

[[maybe_unused]] bool lies_in(bitstr_t* nodes, const part_record_t& partition) {
  return nodes != nullptr && partition.node_bitmap != nullptr &&
         bit_overlap_any(nodes, partition.node_bitmap) != 0;
}

bool has_reserved_devices([[maybe_unused]] const part_record_t& partition) {
#if DOVETAIL_SLURM_HAS(RESERVED_DEVICES)
  for (const slurmctld_resv_t* reservation : each<slurmctld_resv_t>(resv_list)) {
    const bool in_part = (reservation->ctld_flags & RESV_CTLD_FULL_NODE) == 0;
    if (in_part && reservation->gres_list_alloc != nullptr &&
        lies_in(reservation->node_bitmap, partition)) {
      return true;
    }
  }
#endif
  return false;
}

bool has_hierarchical_licence(const job_record_t& job) {
  for (const licenses_t* licence : each<licenses_t>(job.license_list)) {
    if (is_hierarchical(*licence)) return true;
  }
  return false;
}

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

bool options_are_beyond_model(const job_record_t& job) {
  const part_record_t& partition = *job.part_ptr;
  return arranges_segments(job) || is_external(job) || has_hierarchical_licence(job) ||
         (job.gres_list_req != nullptr && has_reserved_devices(partition));
}

void read_sizes(const JobDetails& details, Submission& job) {
  records::read_sizes(details, job);
  if (bitstr_t* sizes = sizes_of(details))
    job.sizes = numbers_in_ranges(XString(bit_fmt_full(sizes)).get());
}

std::int32_t open_cores_held(const job_resources_t& resources, std::uint32_t position,
                             NodeIndex node) {
  const bitstr_t* open = open_cores_of(*node_record(node));
  if (open == nullptr) return 0;
  return static_cast<std::int32_t>(std::ranges::count_if(
      cores_held(resources, position), [&](std::int32_t core) { return has_bit(open, core); }));
}

NodeSet unfit_nodes(job_record_t& job) {
  const bool has_extra = extra_of(job) != nullptr;
  bitstr_t* external = external_nodes();
  if (!has_extra && !has_hierarchical_licence(job) && external == nullptr) return {};
  const Bitmap nodes(bit_alloc(node_record_count));
  bit_not(nodes.get());
  if (external != nullptr && !is_external(job)) bit_and_not(nodes.get(), external);
  drop_by_resources(job, nodes.get());
  for (const NodeIndex node : has_extra ? node_set(nodes.get()) : NodeSet()) {
    if (!meets_extra(job, *node_record(node))) bit_clear(nodes.get(), node);
  }
  bit_not(nodes.get());
  return node_set(nodes.get());
}

OtherOptions other_options(const job_record_t& job) {
  OtherOptions digest = combine(arranges_segments(job) ? 1U : 0U, is_external(job) ? 1U : 0U);
  digest = combine(digest, extra_of(job));
  return has_hierarchical_licence(job) ? combine(digest, job.licenses) : digest;
}

OtherOptions other_options(const node_record_t& node) {
  return combine(combine(0, extra_of(node)), switches_of(node));
}

}  // namespace dovetail::host
