#include "host/records/claims.hpp"

#include <algorithm>

#include "host/release/release.hpp"
#include "host/slurm/records.hpp"
#include "model/job_records.hpp"

namespace dovetail::host {
namespace {

constexpr assoc_mgr_lock_t kReadLimits{.assoc = READ_LOCK, .qos = READ_LOCK, .tres = READ_LOCK};

std::vector<std::string> tres_names() {
  std::vector<std::string> names;
  if (!limits_are_enforced()) return names;
  const AssocLock lock(kReadLimits);
  for (std::uint32_t tres = 0; tres < g_tres_count; ++tres) {
    names.emplace_back(view(assoc_mgr_tres_name_array[tres]));
  }
  return names;
}

Caps caps(std::uint32_t jobs, const std::uint64_t* by_tres, std::size_t tres_count) {
  // Larger than any cluster, and safe to multiply.
  constexpr std::uint64_t kLargest = std::uint64_t{1} << 50U;
  Caps result;
  if (jobs < NO_VAL) result[kJobCount] = jobs;
  for (std::size_t tres = 0; by_tres != nullptr && tres < tres_count; ++tres) {
    if (by_tres[tres] >= NO_VAL64) continue;
    result[static_cast<int>(tres)] = static_cast<std::int64_t>(std::min(by_tres[tres], kLargest));
  }
  return result;
}

std::vector<const slurmdb_qos_rec_t*> qos_in_order(job_record_t& job) {
  slurmdb_qos_rec_t* first = nullptr;
  slurmdb_qos_rec_t* second = nullptr;
  acct_policy_set_qos_order(&job, &first, &second);
  std::vector<const slurmdb_qos_rec_t*> both{first, second};
  std::erase(both, nullptr);
  return both;
}

LimitHolders holders_of(job_record_t& job, std::size_t tres_count) {
  LimitHolders holders;
  for (const slurmdb_qos_rec_t* qos : qos_in_order(job)) {
    holders.qos.push_back({std::string(view(qos->name)),
                           caps(qos->grp_jobs, qos->grp_tres_ctld, tres_count),
                           caps(qos->max_jobs_pu, qos->max_tres_pu_ctld, tres_count),
                           caps(qos->max_jobs_pa, qos->max_tres_pa_ctld, tres_count),
                           qos->limit_factor > 0 && qos->limit_factor < NO_VAL});
  }
  for (const slurmdb_assoc_rec_t* each = job.assoc_ptr; each != nullptr;
       each = each->usage->parent_assoc_ptr) {
    AssociationLimits& limits = holders.associations.emplace_back();
    limits.name = "account " + std::string(view(each->acct));
    if (each->user != nullptr)
      limits.name = "user " + std::string(each->user) + " in " + limits.name;
    if (each->partition != nullptr) limits.name += " on " + std::string(each->partition);
    limits.group = caps(each->grp_jobs, each->grp_tres_ctld, tres_count);
    if (each->max_jobs < NO_VAL) limits.max_jobs = each->max_jobs;
  }
  holders.user = "uid " + std::to_string(job.user_id);
  holders.account = view(job.account);
  return holders;
}

}  // namespace

bool limits_are_enforced() { return (accounting_enforce & ACCOUNTING_ENFORCE_LIMITS) != 0; }

ClaimReader::ClaimReader(LiveSnapshot& live)
    : live_(live), book_(live.snapshot.pools, tres_names()) {
  tres_count_ = book_.tres_count();
}

std::vector<Claim> ClaimReader::licences(list_t* list, job_record_t* job) {
  std::vector<Claim> claims;
  for (const licenses_t* licence : pooled_licences(list, job)) {
    const auto [known, added] = licence_pools_.try_emplace(std::string(view(licence->name)));
    if (added) {
      known->second =
          book_.pool(Pool::Kind::licence, known->first, get_total_license_cnt(licence->name));
    }
    claims.push_back({.pool = known->second, .value = licence->total});
  }
  return claims;
}

std::vector<Claim> ClaimReader::of(job_record_t& job, const Request* request) {
  std::vector<Claim> claims = licences(job.license_list, &job);
  const job_record_t* array = job.array_job_id != 0 ? find_job_record(job.array_job_id) : nullptr;
  if (array != nullptr && array->array_recs != nullptr && array->array_recs->max_run_tasks > 0) {
    const std::string name = "throttle of array " + std::to_string(job.array_job_id);
    claims.push_back(
        {.pool = book_.pool(Pool::Kind::throttle, name, array->array_recs->max_run_tasks)});
  }
  const std::uint64_t* counts = request != nullptr ? job.tres_req_cnt : job.tres_alloc_cnt;
  if (tres_count_ == 0 || counts == nullptr) return claims;

  std::vector<LimitUse> uses = limits_of(job);
  for (LimitUse& use : uses) {
    // What an administrator has set for a job is exempt from the limit.
    const bool exempt = use.tres != kJobCount && job.limit_set.tres != nullptr &&
                        job.limit_set.tres[use.tres] == ADMIN_SET_LIMIT;
    use.binding &= !exempt;
  }
  book_.add_claims(uses, {counts, tres_count_}, request, live_.catalog, claims);
  return claims;
}

const std::vector<LimitUse>& ClaimReader::limits_of(job_record_t& job) {
  const auto [known, added] = limits_.try_emplace({job.assoc_id, job.qos_id, job.part_ptr});
  if (added) {
    const AssocLock lock(kReadLimits);
    known->second = book_.uses(holders_of(job, tres_count_));
  }
  return known->second;
}

std::int64_t limit_per_node(job_record_t& job, std::size_t tres) {
  if (!limits_are_enforced()) return kUnlimited;
  const AssocLock lock(kReadLimits);
  std::vector<const std::uint64_t*> in_order;
  for (const slurmdb_qos_rec_t* qos : qos_in_order(job)) in_order.push_back(qos->max_tres_pn_ctld);
  if (job.assoc_ptr != nullptr) in_order.push_back(job.assoc_ptr->max_tres_pn_ctld);
  for (const std::uint64_t* limits : in_order) {
    if (limits != nullptr && limits[tres] < kUnlimited)
      return static_cast<std::int64_t>(limits[tres]);
  }
  return kUnlimited;
}

bool limits_let_it_run(job_record_t& job) {
  if (accounting_enforce == 0 || job.tres_req_cnt == nullptr) return true;
  std::vector<std::uint64_t> least(job.tres_req_cnt, job.tres_req_cnt + slurmctld_tres_cnt);
  return acct_policy_job_runnable_pre_select(&job, false) &&
         acct_policy_job_runnable_post_select(&job, least.data(), false);
}

bool limits_can_be_planned(job_record_t& job) {
  return limits_let_it_run(job) || is_planned_limit(reason_text(job.state_reason));
}

}  // namespace dovetail::host
