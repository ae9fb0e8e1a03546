#include "explain/share_levels.hpp"

#include <algorithm>

namespace dovetail::explain {

std::vector<ShareLevel> share_levels(const priority::AccountTree& tree, std::size_t user) {
  const std::vector<priority::Standing> standings = priority::standings_of(tree, {});
  std::vector<std::size_t> users(tree.size());
  for (std::size_t index = tree.size() - 1; index > 0; --index) {
    users[index] += tree[index].is_user ? 1U : 0U;
    users[tree[index].parent] += users[index];
  }
  const auto competes = [&](std::size_t index) {
    return tree[index].is_user || !tree[index].uses_parent;
  };

  std::vector<ShareLevel> levels;
  for (std::size_t index = user; index != 0; index = standings[index].competes_in) {
    if (tree[index].uses_parent) continue;
    const priority::Standing& own = standings[index];
    ShareLevel level{index, own.normalized_shares, static_cast<double>(own.effective_usage)};
    for (std::size_t other = 1; other < tree.size(); ++other) {
      if (competes(other) && standings[other].competes_in == own.competes_in &&
          standings[other].level_fairshare > own.level_fairshare) {
        level.users_ahead += users[other];
      }
    }
    levels.push_back(level);
  }
  std::ranges::reverse(levels);
  const auto worst = std::ranges::max_element(levels, {}, &ShareLevel::users_ahead);
  if (worst != levels.end()) worst->costliest = worst->users_ahead > 0;
  return levels;
}

}  // namespace dovetail::explain
