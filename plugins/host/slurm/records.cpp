#include "host/slurm/records.hpp"

namespace dovetail::host {
namespace {

/// Where one node's cores begin and end in a job's core bitmap.
std::pair<std::int32_t, std::int32_t> core_bits(const job_resources_t& resources,
                                                std::uint32_t position) {
  if (position >= resources.nhosts) return {};
  auto* readable = const_cast<job_resources_t*>(&resources);
  std::uint16_t sockets = 0;
  std::uint16_t per_socket = 0;
  get_job_resources_cnt(readable, position, &sockets, &per_socket);
  const std::int32_t first = get_job_resources_offset(readable, position, 0, 0);
  if (first < 0) return {};
  const auto size = static_cast<std::int32_t>(bit_size(resources.core_bitmap));
  return {first, std::min(first + sockets * per_socket, size)};
}

}  // namespace

NodeSet node_set(const bitstr_t* nodes) {
  NodeSet set;
  if (nodes == nullptr) return set;
  auto* bits = const_cast<bitstr_t*>(nodes);
  const bitoff_t last = std::min<bitoff_t>(bit_fls(bits), node_record_count - 1);
  for (bitoff_t node = std::max<bitoff_t>(0, bit_ffs(bits)); node <= last; ++node) {
    if (bit_test(bits, node) != 0 && node_record_table_ptr[node] != nullptr) {
      set.push_back(static_cast<NodeIndex>(node));
    }
  }
  return set;
}

Bitmap node_bitmap(const NodeSet& nodes) {
  Bitmap bits(bit_alloc(node_record_count));
  for (const NodeIndex node : nodes) {
    if (node_record(node) != nullptr) bit_set(bits.get(), node);
  }
  return bits;
}

bool holds_resources(const job_record_t& job) {
  return (IS_JOB_RUNNING((&job)) || is_suspended(job)) && job.job_resrcs != nullptr &&
         job.job_resrcs->node_bitmap != nullptr && job.job_resrcs->core_bitmap != nullptr;
}

std::vector<std::int32_t> cores_held(const job_resources_t& resources, std::uint32_t position) {
  const auto [first, end] = core_bits(resources, position);
  std::vector<std::int32_t> cores;
  for (std::int32_t bit = first; bit < end; ++bit) {
    if (bit_test(resources.core_bitmap, bit) != 0) cores.push_back(bit - first);
  }
  return cores;
}

std::int32_t count_cores_held(const job_resources_t& resources, std::uint32_t position) {
  const auto [first, end] = core_bits(resources, position);
  return first < end ? bit_set_count_range(resources.core_bitmap, first, end) : 0;
}

std::string job_name(const job_record_t& job) { return "JobId=" + std::to_string(job.job_id); }

void set_reason(job_record_t& job, std::uint32_t reason) {
  if (job.state_reason == reason) return;
  job.state_reason = reason;
  XString(std::exchange(job.state_desc, nullptr)).reset();
  last_job_update = time(nullptr);
}

void use_features(job_record_t& job, bool preferred) {
  auto& details = *job.details;
  details.features_use = preferred ? details.prefer : details.features;
  details.feature_list_use = preferred ? details.prefer_list : details.feature_list;
}

}  // namespace dovetail::host
