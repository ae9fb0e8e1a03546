// Small readers of slurmctld's records. The caller holds the locks.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "model/hash.hpp"
#include "model/node.hpp"

// Last: Slurm's macros have everyday names.
#include "host/slurm/handles.hpp"

namespace dovetail::host {

/// False for a null bitmap, and past its end.
inline bool has_bit(const bitstr_t* bits, std::int64_t position) {
  auto* readable = const_cast<bitstr_t*>(bits);
  return bits != nullptr && position < bit_size(readable) && bit_test(readable, position) != 0;
}

/// Null for a gap in the node table.
inline node_record_t* node_record(NodeIndex node) {
  return std::cmp_less(node, node_record_count) ? node_record_table_ptr[node] : nullptr;
}

NodeSet node_set(const bitstr_t* nodes);
Bitmap node_bitmap(const NodeSet& nodes);

inline bool is_pending(const job_record_t& job) { return IS_JOB_PENDING((&job)); }
inline bool is_completing(const job_record_t& job) { return IS_JOB_COMPLETING((&job)); }
/// Pending, and neither held nor given to another cluster of a federation.
inline bool wants_to_start(const job_record_t& job) {
  return is_pending(job) && job.priority != 0 && !IS_JOB_REVOKED((&job));
}
inline bool is_suspended(const job_record_t& job) { return IS_JOB_SUSPENDED((&job)); }
/// Running or suspended, with its resources on record.
bool holds_resources(const job_record_t& job);
/// A job that an administrator suspended gives up its cores; one that takes turns keeps them.
inline bool holds_cores(const job_record_t& job) { return !is_suspended(job) || job.priority != 0; }
/// The job's cores on the node at this position of its allocation.
std::vector<std::int32_t> cores_held(const job_resources_t& resources, std::uint32_t position);
std::int32_t count_cores_held(const job_resources_t& resources, std::uint32_t position);
/// Whether jobs may use the core, or it is kept for the system.
inline bool is_ordinary_core(const node_record_t& node, std::int32_t core) {
  return node.node_spec_bitmap == nullptr || has_bit(node.node_spec_bitmap, core);
}

using dovetail::combine;
inline std::uint64_t combine(std::uint64_t hash, const char* text) {
  return text == nullptr ? hash : combine(hash, std::hash<std::string_view>{}(text));
}

/// "JobId=17", as in Slurm's log.
std::string job_name(const job_record_t& job);
/// Changes a waiting job's reason, if it differs.
void set_reason(job_record_t& job, std::uint32_t reason);

/// Gives a variable another value for as long as this lives.
template <typename Value>
class [[nodiscard]] Override {
 public:
  Override(Value& variable, std::type_identity_t<Value> value)
      : variable_(variable), saved_(std::exchange(variable, value)) {}
  ~Override() { variable_ = saved_; }
  Override(const Override&) = delete;
  Override& operator=(const Override&) = delete;

 private:
  Value& variable_;
  Value saved_;
};

/// Points a job at one of its several QOS for as long as this lives. Null changes nothing.
class [[nodiscard]] InQos {
 public:
  InQos(job_record_t& job, slurmdb_qos_rec_t* qos)
      : record_(job.qos_ptr, qos != nullptr ? qos : job.qos_ptr),
        id_(job.qos_id, qos != nullptr ? qos->id : job.qos_id) {}

 private:
  Override<slurmdb_qos_rec_t*> record_;
  Override<std::uint32_t> id_;
};

/// Points a job at its preferred features or its required ones, as Slurm's loops do before a try.
void use_features(job_record_t& job, bool preferred);

/// Rather than suspended.
inline bool is_ended_by_preemption(job_record_t& job) {
  const std::uint16_t mode = slurm_job_preempt_mode(&job);
  return mode == PREEMPT_MODE_CANCEL || mode == PREEMPT_MODE_REQUEUE;
}

}  // namespace dovetail::host
