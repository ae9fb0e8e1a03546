#include "host/records/limits.hpp"

#include <algorithm>

#include "facts/facts.hpp"
#include "host/slurm/records.hpp"

namespace dovetail::host {
namespace {

bool takes_whole_nodes(const job_record_t& job) {
  return exclusiveness(job) == Exclusive::node || job.part_ptr->max_share == 0;
}

/// The least that the job could get. --exclusive brings it all CPUs of its nodes.
std::vector<std::uint64_t> least_counts(const job_record_t& job) {
  std::vector<std::uint64_t> least(job.tres_req_cnt, job.tres_req_cnt + slurmctld_tres_cnt);
  if (!takes_whole_nodes(job)) return least;
  std::uint64_t cpus = 0;
  for (const NodeIndex node : node_set(job.part_ptr->node_bitmap)) {
    const std::uint64_t own = node_record(node)->cpus_efctv;
    cpus = cpus == 0 ? own : std::min(cpus, own);
  }
  least[TRES_ARRAY_CPU] = std::max(least[TRES_ARRAY_CPU], cpus * job.details->min_nodes);
  return least;
}

std::uint64_t kind_of(const job_record_t& job) {
  std::uint64_t kind = combine(0, job.part_ptr->name);
  for (const std::uint32_t value :
       {job.assoc_id, job.qos_id, job.user_id, job.time_limit, job.time_min, job.details->min_nodes,
        std::uint32_t{job.limit_set.time}, takes_whole_nodes(job) ? 1U : 0U}) {
    kind = combine(kind, value);
  }
  for (int tres = 0; tres < slurmctld_tres_cnt; ++tres) {
    kind = combine(kind, job.tres_req_cnt[tres]);
    if (job.limit_set.tres != nullptr) kind = combine(kind, job.limit_set.tres[tres]);
  }
  return kind;
}

}  // namespace

bool limits_let_it_run(job_record_t& job) {
  if (accounting_enforce == 0 || job.tres_req_cnt == nullptr) return true;
  return acct_policy_job_runnable_pre_select(&job, false) &&
         acct_policy_job_runnable_post_select(&job, least_counts(job).data(), false);
}

bool LimitVerdicts::can_be_planned(job_record_t& job, bool tell) {
  if (accounting_enforce == 0 || job.tres_req_cnt == nullptr) return true;
  const auto [known, added] = reasons_.try_emplace(kind_of(job), WAIT_NO_REASON);
  if (added) {
    const Override keep_reason(job.state_reason, WAIT_NO_REASON);
    const Override keep_text(job.state_desc, nullptr);
    if (!limits_let_it_run(job))
      known->second = job.state_reason != WAIT_NO_REASON ? job.state_reason
                                                         : std::uint32_t{WAIT_ACCOUNT_POLICY};
    XString(job.state_desc).reset();
  }
  const std::uint32_t reason = known->second;
  if (reason != WAIT_NO_REASON && tell) {
    set_reason(job, reason);
  } else if (waits_for_a_limit(job)) {
    set_reason(job, WAIT_NO_REASON);
  }
  return reason == WAIT_NO_REASON || is_planned_limit(reason_text(reason));
}

AsIfRunning::AsIfRunning(job_record_t& job, std::int64_t seconds) {
  if ((accounting_enforce & ACCOUNTING_ENFORCE_LIMITS) == 0 || job.tres_req_cnt == nullptr) return;
  tres_seconds_ = least_counts(job);
  {
    const AssocLock lock({.assoc = READ_LOCK, .qos = READ_LOCK});
    const double factor =
        job.qos_ptr != nullptr && job.qos_ptr->usage_factor >= 0 ? job.qos_ptr->usage_factor : 1;
    for (std::uint64_t& count : tres_seconds_) {
      const double product = static_cast<double>(count) * static_cast<double>(seconds) * factor;
      count = product < 1e18 ? static_cast<std::uint64_t>(product) : 0;
    }
    for (const auto* each = job.assoc_ptr; each != nullptr; each = each->usage->parent_assoc_ptr)
      associations_.push_back(each->id);
    for (const slurmdb_qos_rec_t* qos : {job.qos_ptr, job.part_ptr->qos_ptr}) {
      if (qos != nullptr) qos_.push_back(qos->id);
    }
  }
  apply(true);
}

AsIfRunning::~AsIfRunning() { apply(false); }

/// By id: slurmdbd may remove a record whenever its lock is not held.
void AsIfRunning::apply(bool add) const noexcept {
  if (tres_seconds_.empty()) return;
  const AssocLock lock({.assoc = WRITE_LOCK, .qos = WRITE_LOCK, .tres = READ_LOCK});
  const auto count = [&](const auto& record, const std::vector<std::uint32_t>& ids) {
    if (std::ranges::count(ids, record.id) == 0 || record.usage == nullptr) return;
    std::uint64_t* used = record.usage->grp_used_tres_run_secs;
    for (std::size_t tres = 0;
         used != nullptr && tres < std::min<std::size_t>(tres_seconds_.size(), g_tres_count);
         ++tres) {
      used[tres] = add ? used[tres] + tres_seconds_[tres]
                       : used[tres] - std::min(used[tres], tres_seconds_[tres]);
    }
  };
  for (const auto* association : each<slurmdb_assoc_rec_t>(assoc_mgr_assoc_list))
    count(*association, associations_);
  for (const auto* qos : each<slurmdb_qos_rec_t>(assoc_mgr_qos_list)) count(*qos, qos_);
}

}  // namespace dovetail::host
