#include "host/records/access.hpp"

#include "host/slurm/records.hpp"

namespace dovetail::host {
namespace {

/// An account can move in the tree without any stamp.
constexpr time_t kKeepAnswers = 30;

std::uint32_t ask_partition(job_record_t& job) {
  const Override keep_reason(job.state_reason, job.state_reason);
  const Override keep_text(job.state_desc, nullptr);
  const AssocLock lock({.assoc = READ_LOCK, .qos = READ_LOCK});
  const std::uint32_t reason =
      !partition_allows_qos(job)                                                 ? WAIT_QOS
      : part_policy_valid_acct(job.part_ptr, job.account, &job) != SLURM_SUCCESS ? WAIT_ACCOUNT
                                                                                 : WAIT_NO_REASON;
  XString(job.state_desc).reset();
  return reason;
}

}  // namespace

std::uint32_t PartitionAccess::objection(job_record_t& job) {
  const part_record_t& partition = *job.part_ptr;
  if (partition.allow_accounts == nullptr && partition.deny_accounts == nullptr &&
      partition.allow_qos == nullptr && partition.deny_qos == nullptr) {
    return WAIT_NO_REASON;
  }
  const time_t now = time(nullptr);
  if (last_part_update >= known_since_ || now < known_since_ || now - known_since_ > kKeepAnswers) {
    known_.clear();
    known_since_ = now;
  }
  const auto [known, added] = known_.try_emplace(
      {partition.name, std::string(view(job.account)), job.assoc_id, job.qos_id}, WAIT_NO_REASON);
  if (added) known->second = ask_partition(job);
  return known->second;
}

}  // namespace dovetail::host
