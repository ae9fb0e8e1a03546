#include <map>

#include "cli/slurm/reading.hpp"
#include "config/slurm_conf.hpp"
#include "replay/slurm_facts.hpp"
#include "text/words.hpp"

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

Names allowed_qos(const slurmdb_assoc_rec_t& info, const QosNames& names) {
  Names allowed;
  for (const char* id : items_of<char>(info.qos_list)) {
    const auto found = names.find(static_cast<std::uint32_t>(text::whole_number(id).value_or(0)));
    if (found != names.end()) allowed.push_back(found->second);
  }
  return allowed;
}

}  // namespace

PriorityFacts priorities_of(const slurm_conf_t& conf) {
  const auto has = [&](std::uint64_t flag) { return (conf.priority_flags & flag) != 0; };
  SlurmOptions options;
  options.set({"PriorityWeightTRES", std::string(view(conf.priority_weight_tres)), "slurm.conf"});
  return {.multifactor = view(conf.priority_type) != "priority/basic",
          .settings = {.weights = {.age = conf.priority_weight_age,
                                   .association = conf.priority_weight_assoc,
                                   .fairshare = conf.priority_weight_fs,
                                   .job_size = conf.priority_weight_js,
                                   .partition = conf.priority_weight_part,
                                   .qos = conf.priority_weight_qos},
                       .algorithm = has(PRIORITY_FLAGS_FAIR_TREE) ? priority::Algorithm::fair_tree
                                    : has(PRIORITY_FLAGS_DEPTH_OBLIVIOUS)
                                        ? priority::Algorithm::depth_oblivious
                                        : priority::Algorithm::classic,
                       .max_age = conf.priority_max_age,
                       .dampening = conf.fs_dampening_factor,
                       .favor_small = conf.priority_favor_small != 0,
                       .size_relative_to_time = has(PRIORITY_FLAGS_SIZE_RELATIVE),
                       .normalize_association = !has(PRIORITY_FLAGS_NO_NORMAL_ASSOC),
                       .normalize_partition = !has(PRIORITY_FLAGS_NO_NORMAL_PART),
                       .normalize_qos = !has(PRIORITY_FLAGS_NO_NORMAL_QOS),
                       .normalize_tres = !has(PRIORITY_FLAGS_NO_NORMAL_TRES)},
          .tres_weights = replay::weights_in(options, "PriorityWeightTRES")};
}

bool read_accounting(Facts& facts, bool enforces_qos) {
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
    if (enforces_qos) association.allowed_qos = allowed_qos(*info, qos_names);
    association.priority = static_cast<std::uint32_t>(set_or(info->priority, 0));
    if (info->usage == nullptr) continue;
    association.usage = static_cast<double>(info->usage->usage_raw);
    // The other algorithms work the factor out as they need it.
    if (facts.priorities.settings.algorithm == priority::Algorithm::fair_tree)
      association.fairshare = info->usage->fs_factor;
  }
  return std::ranges::any_of(
      items_of<slurmdb_user_rec_t>(answer->user_list), [&](const auto* user) {
        return user->uid == facts.viewer_uid && user->admin_level >= SLURMDB_ADMIN_OPERATOR;
      });
}

}  // namespace dovetail::cli::slurm
