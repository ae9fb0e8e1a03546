#include <map>

#include "cli/slurm/reading.hpp"

namespace dovetail::cli::slurm {
namespace {

using TresNames = std::span<char* const>;

Counts caps_of(const std::uint64_t* tres, TresNames names, std::uint32_t jobs = INFINITE) {
  Counts caps;
  for (std::size_t i = 0; tres != nullptr && i < names.size(); ++i) {
    if (is_set(tres[i])) caps[std::string(view(names[i]))] = static_cast<std::int64_t>(tres[i]);
  }
  if (is_set(jobs)) caps[kJobs] = jobs;
  return caps;
}

template <typename Holder>
JobLimits limits_of(const Holder& holder, const std::uint64_t* per_job, TresNames names) {
  return {caps_of(holder.grp_tres_ctld, names, holder.grp_jobs), caps_of(per_job, names),
          caps_of(holder.max_tres_pn_ctld, names), minutes_or(holder.max_wall_pj, 0),
          static_cast<std::uint32_t>(set_or(holder.min_prio_thresh, 0))};
}

QosFacts qos_of(const slurmdb_qos_rec_t& info, TresNames names, const ConfigFacts& config) {
  const auto has = [&](std::uint64_t flag) { return (info.flags & flag) != 0; };
  QosFacts qos;
  qos.name = view(info.name);
  qos.priority = static_cast<std::uint32_t>(set_or(info.priority, 0));
  qos.limits = limits_of(info, info.max_tres_pj_ctld, names);
  qos.per_user = caps_of(info.max_tres_pu_ctld, names, info.max_jobs_pu);
  qos.per_account = caps_of(info.max_tres_pa_ctld, names, info.max_jobs_pa);
  qos.scales_limits = info.limit_factor > 0 && info.limit_factor < NO_VAL;
  qos.overrides_partition_qos = has(QOS_FLAG_OVER_PART_QOS);
  qos.overrides_min_nodes = has(QOS_FLAG_PART_MIN_NODE);
  qos.overrides_max_nodes = has(QOS_FLAG_PART_MAX_NODE);
  qos.overrides_max_time = has(QOS_FLAG_PART_TIME_LIMIT);
  qos.books_nothing = has(QOS_FLAG_NO_RESERVE);
  qos.preemption = preemption_of(info.preempt_mode, config.preemption);
  return qos;
}

AssociationFacts association_of(const slurmdb_assoc_rec_t& info, TresNames names) {
  AssociationFacts association;
  association.id = info.id;
  association.parent = info.parent_id;
  association.account = view(info.acct);
  association.user = view(info.user);
  association.partition = view(info.partition);
  association.is_default = info.is_def == 1;
  association.uses_parent = info.shares_raw == SLURMDB_FS_USE_PARENT;
  association.shares = static_cast<std::uint32_t>(set_or(info.shares_raw, 1));
  if (info.usage != nullptr) association.usage = static_cast<double>(info.usage->usage_raw);
  association.limits = limits_of(info, info.max_tres_ctld, names);
  association.max_jobs = set_or(info.max_jobs, -1);
  return association;
}

/// Without a default, Slurm takes the association's only QOS, and otherwise "normal".
std::string default_qos(const slurmdb_assoc_rec_t& info,
                        const std::map<std::uint32_t, std::string>& names) {
  if (const auto found = names.find(info.def_qos_id); found != names.end()) return found->second;
  const std::vector<const char*> allowed = items_of<char>(info.qos_list);
  for (const auto& [id, name] : names) {
    if (allowed.size() == 1 && std::to_string(id) == allowed.front()) return name;
  }
  return "normal";
}

}  // namespace

bool read_accounting(Facts& facts) {
  assoc_mgr_info_request_msg_t request{};
  request.flags = ASSOC_MGR_INFO_FLAG_ASSOC | ASSOC_MGR_INFO_FLAG_QOS | ASSOC_MGR_INFO_FLAG_USERS;
  const auto answer = ask("limits and shares", slurm_free_assoc_mgr_info_msg,
                          [&](auto** to) { return slurm_load_assoc_mgr_info(&request, to); });
  const TresNames names(answer->tres_names, answer->tres_cnt);
  const auto all_qos = items_of<slurmdb_qos_rec_t>(answer->qos_list);
  std::map<std::uint32_t, std::string> qos_names;
  for (const slurmdb_qos_rec_t* info : all_qos) qos_names[info->id] = view(info->name);
  for (const slurmdb_qos_rec_t* info : all_qos) {
    QosFacts& qos = facts.qos.emplace_back(qos_of(*info, names, facts.config));
    if (info->preempt_bitstr == nullptr) continue;
    for (const auto& [id, name] : qos_names) {
      if (id < slurm_bit_size(info->preempt_bitstr) &&
          slurm_bit_test(info->preempt_bitstr, id) != 0) {
        qos.preempts.push_back(name);
      }
    }
  }
  for (const auto* info : items_of<slurmdb_assoc_rec_t>(answer->assoc_list)) {
    facts.associations.push_back(association_of(*info, names));
    facts.associations.back().default_qos = default_qos(*info, qos_names);
  }
  return std::ranges::any_of(
      items_of<slurmdb_user_rec_t>(answer->user_list), [&](const auto* user) {
        return user->uid == facts.viewer_uid && user->admin_level >= SLURMDB_ADMIN_OPERATOR;
      });
}

}  // namespace dovetail::cli::slurm
