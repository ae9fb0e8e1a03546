// The answer to sprio.
#include <set>
#include <sstream>
#include <string>

#include "host/slurm/boundary.hpp"

#include "host/priority/jobs.hpp"
#include "host/priority/plugin.hpp"

namespace dovetail::host::prio {
namespace {

bool is_listed(const job_record_t& job, const Conf& conf, time_t now) {
  if (!(IS_JOB_PENDING((&job)) || conf.calculate_running) || IS_JOB_REVOKED((&job))) return false;
  if (job.priority == 0 || job.details == nullptr) return false;
  const time_t eligible = conf.accrue_always ? job.details->submit_time : job.details->begin_time;
  return eligible != 0 && eligible <= now;
}

// Under PrivateData=jobs, for a user who is no operator.
bool may_see(uid_t viewer, const job_record_t& job) {
  if (job.user_id == viewer) return true;
  if (slurm_mcs_get_privatedata() != 0) {
    return mcs_g_check_mcs_label(viewer, job.mcs_label, false) == SLURM_SUCCESS;
  }
  return coordinates(viewer, job.account);
}

template <typename Filter>
list_t* rows_for(uid_t viewer, Filter wanted) {
  const Conf conf = current_conf();
  const time_t now = time(nullptr);
  const bool sees_all =
      (slurm_conf.private_data & PRIVATE_DATA_JOBS) == 0 || validate_operator(viewer);
  Scorer scorer(conf, now);
  OwnedList rows(list_create(destroy_row));
  for (auto* job : each<job_record_t>(job_list)) {
    if (!is_listed(*job, conf, now) || !(sees_all || may_see(viewer, *job))) continue;
    for_each_choice(*job, [&](const part_record_t* partition, const slurmdb_qos_rec_t* qos) {
      if (partition == nullptr || !wanted(*job, *partition)) return;
      auto* row =
          static_cast<priority_factors_object_t*>(xmalloc(sizeof(priority_factors_object_t)));
      list_append(rows.get(), row);
      row->user_id = job->user_id;
      row->partition = xstrdup(partition->name);
      row->direct_prio = job->direct_set_prio != 0 ? job->priority : 0;
      scorer.explain(*job, partition, qos, label_row(*row, *job, qos));
    });
  }
  return count_of(rows.get()) != 0 ? rows.release() : nullptr;
}

}  // namespace

list_t* sprio_rows(uid_t viewer) noexcept {
  return guarded("sprio", nullptr, [&] {
    return rows_for(viewer, [](const job_record_t&, const part_record_t&) { return true; });
  });
}

#if !DOVETAIL_SLURM_HAS(NO_SPRIO_REQUEST)
list_t* sprio_rows(const priority_factors_request_msg_t& request, uid_t viewer) noexcept {
  return guarded("sprio", nullptr, [&] {
    std::set<std::uint32_t> jobs;
    std::set<std::uint32_t> users;
    std::set<std::string, std::less<>> partitions;
    for (auto* id : each<std::uint32_t>(request.job_id_list)) jobs.insert(*id);
    for (auto* id : each<std::uint32_t>(request.uid_list)) users.insert(*id);
    std::istringstream names{std::string(view(request.partitions))};
    for (std::string name; std::getline(names, name, ',');) partitions.insert(name);

#if !DOVETAIL_SLURM_HAS(SEPARATE_FACTORS)  // later ones call with the locks held
    const ControllerLock lock({.job = READ_LOCK, .node = READ_LOCK, .part = READ_LOCK});
#endif
    return rows_for(viewer, [&](const job_record_t& job, const part_record_t& partition) {
      return (request.job_id_list == nullptr || jobs.contains(job.job_id)) &&
             (request.uid_list == nullptr || users.contains(job.user_id)) &&
             (request.partitions == nullptr || partitions.contains(view(partition.name)));
    });
  });
}
#endif

}  // namespace dovetail::host::prio
