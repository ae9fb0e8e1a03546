#include <stdexcept>
#include <vector>

#include "priority/fair_share.hpp"

#include "host/priority/shares.hpp"
#include "host/release/priority.hpp"

namespace dovetail::host::prio {
namespace {

struct Snapshot {
  priority::AccountTree tree;
  std::vector<slurmdb_assoc_rec_t*> records;  // in the same order
};

// Follows Slurm's lists of children, whose order decides between accounts that tie.
Snapshot take_snapshot() {
  const std::size_t count = count_of(assoc_mgr_assoc_list);
  Snapshot snapshot;
  snapshot.tree.reserve(count);
  snapshot.records.reserve(count);
  const auto add = [&](slurmdb_assoc_rec_t* record, std::size_t parent) {
    if (snapshot.records.size() > 2 * count)
      throw std::runtime_error("the account tree has a loop");
    snapshot.records.push_back(record);
    snapshot.tree.push_back({.parent = parent,
                             .shares = record->shares_raw,
                             .uses_parent = record->shares_raw == SLURMDB_FS_USE_PARENT,
                             .is_user = record->user != nullptr,
                             .usage = record->usage->usage_raw});
  };
  add(assoc_mgr_root_assoc, 0);
  for (std::size_t i = 0; i < snapshot.records.size(); ++i) {
    if (snapshot.tree[i].is_user) continue;
    for (auto* child : each<slurmdb_assoc_rec_t>(snapshot.records[i]->usage->children_list)) {
      add(child, i);
    }
  }
  return snapshot;
}

}  // namespace

void update_standings(const priority::Settings& settings) {
  const bool fair_tree = settings.algorithm == priority::Algorithm::fair_tree;
  const Snapshot snapshot = take_snapshot();
  const std::vector<priority::Standing> standings = standings_of(snapshot.tree, settings);
  for (std::size_t i = 1; i < standings.size(); ++i) {
    slurmdb_assoc_usage_t& usage = *snapshot.records[i]->usage;
    usage.shares_norm = standings[i].normalized_shares;
    usage.usage_norm = standings[i].normalized_usage;
    usage.usage_efctv = standings[i].effective_usage;
    usage.level_fs = fair_tree ? standings[i].level_fairshare : 0;
    usage.fs_factor = standings[i].factor;
  }
  assoc_mgr_normalize_assoc_shares(assoc_mgr_root_assoc);
  assoc_mgr_root_assoc->usage->usage_efctv = 1;
  assoc_mgr_root_assoc->usage->level_fs = fair_tree ? NO_VAL : 0;  // sshare leaves it blank
}

double fairshare_of(const slurmdb_assoc_rec_t& association, const priority::Settings& settings) {
  const slurmdb_assoc_usage_t* usage = association.usage;
  if (settings.algorithm == priority::Algorithm::fair_tree) return usage->fs_factor;
  // Not the stored factor: this also serves an association that no pass has seen yet.
  if (association.shares_raw == SLURMDB_FS_USE_PARENT && usage->fs_assoc_ptr != nullptr) {
    usage = usage->fs_assoc_ptr->usage;
  }
  return priority::classic_factor(usage->usage_efctv, usage->shares_norm, settings.dampening);
}

}  // namespace dovetail::host::prio
