#include "explain/share_levels.hpp"

#include <algorithm>
#include <map>

namespace dovetail::explain {

std::size_t NamedTree::position_of(std::uint32_t association) const {
  const auto found = std::ranges::find(associations, association, &AssociationFacts::id);
  return found != associations.end() ? static_cast<std::size_t>(found - associations.begin()) : 0;
}

std::string NamedTree::name_at(std::size_t position) const {
  const AssociationFacts& each = *associations[position];
  return each.user.empty() ? "account " + each.account : "user " + each.user;
}

NamedTree tree_of(const Facts& facts) {
  std::multimap<std::uint32_t, const AssociationFacts*> children;
  for (const AssociationFacts& each : facts.associations) children.emplace(each.parent, &each);
  const auto root = children.find(0);
  if (root == children.end() || facts.hides("usage")) return {};

  NamedTree named{{{.usage = root->second->usage}}, {root->second}};
  children.erase(0);
  for (std::size_t parent = 0; parent < named.tree.size(); ++parent) {
    const auto [first, last] = children.equal_range(named.associations[parent]->id);
    for (auto child = first; child != last; child = children.erase(child)) {
      const AssociationFacts& each = *child->second;
      named.associations.push_back(&each);
      named.tree.push_back({parent, each.shares, each.uses_parent, !each.user.empty(), each.usage});
    }
  }
  return named;
}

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
