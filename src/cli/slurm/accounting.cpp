#include <map>

#include "cli/slurm/reading.hpp"

namespace dovetail::cli::slurm {
namespace {

/// Without a default, Slurm takes the association's only QOS, and otherwise "normal".
std::string default_qos(const slurmdb_assoc_rec_t& info, const QosNames& names) {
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
  QosNames qos_names;
  for (const slurmdb_qos_rec_t* info : all_qos) qos_names[info->id] = view(info->name);
  for (const slurmdb_qos_rec_t* info : all_qos)
    facts.qos.push_back(qos_of(*info, names, qos_names, facts.config));
  for (const auto* info : items_of<slurmdb_assoc_rec_t>(answer->assoc_list)) {
    AssociationFacts& association = facts.associations.emplace_back(association_of(*info, names));
    association.default_qos = default_qos(*info, qos_names);
    if (info->usage != nullptr) association.usage = static_cast<double>(info->usage->usage_raw);
  }
  return std::ranges::any_of(
      items_of<slurmdb_user_rec_t>(answer->user_list), [&](const auto* user) {
        return user->uid == facts.viewer_uid && user->admin_level >= SLURMDB_ADMIN_OPERATOR;
      });
}

}  // namespace dovetail::cli::slurm
