#include "priority/fair_share.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <span>
#include <stdexcept>
#include <string>

namespace dovetail::priority {
namespace {

constexpr std::size_t kRoot = 0;
constexpr long double kUnserved = std::numeric_limits<long double>::infinity();

// An account that uses its parent's shares has nobody below it to rank, yet Slurm gives it this
// place among its siblings, where it can interrupt a tie.
constexpr long double kPlaceOfEmptiedAccount = 0xfffffffe;

// The totals of those who compete within one account with shares of their own.
struct LevelTotals {
  std::uint64_t shares = 0;
  long double normalized_usage = 0;
};

// Taking a user's usage away can leave a rounding error below zero, and a state file may hold
// anything.
long double usage_of(const Association& association) {
  return association.usage > 0 && association.usage < kUnserved ? association.usage : 0;
}

long double ratio(long double part, long double whole) { return whole > 0 ? part / whole : 0; }

double part_of_level(const Association& association, const LevelTotals& level) {
  return level.shares != 0 ? association.shares / static_cast<double>(level.shares) : 0;
}

// Fills in what all algorithms have in common, and returns the totals of each account's level.
std::vector<LevelTotals> form_levels(const AccountTree& tree, std::span<Standing> standings) {
  std::vector<LevelTotals> levels(tree.size());
  for (std::size_t i = 1; i < tree.size(); ++i) {
    const std::size_t parent = tree[i].parent;
    if (parent >= i || tree[parent].is_user) {
      throw std::invalid_argument("association " + std::to_string(i) +
                                  " does not come after an account that is its parent");
    }
    Standing& standing = standings[i];
    standing.competes_in = tree[parent].uses_parent ? standings[parent].competes_in : parent;
    standing.normalized_usage = std::min(ratio(usage_of(tree[i]), usage_of(tree[kRoot])), 1.0L);
    if (tree[i].uses_parent) continue;
    levels[standing.competes_in].shares += tree[i].shares;
    levels[standing.competes_in].normalized_usage += standing.normalized_usage;
  }
  return levels;
}

long double level_fairshare(const Association& association, double shares, long double usage) {
  if (association.uses_parent) return association.is_user ? kUnserved : kPlaceOfEmptiedAccount;
  if (shares == 0) return 0;
  return usage > 0 ? shares / usage : kUnserved;
}

// For each account, those who compete within it, the most deserving first.
class Rivals {
 public:
  Rivals(const AccountTree& tree, std::span<const Standing> standings)
      : first_(tree.size() + 1), members_(tree.size() - 1) {
    for (const Standing& standing : standings.subspan(1)) ++first_[standing.competes_in];
    std::partial_sum(first_.begin(), first_.end(), first_.begin());
    for (std::size_t i = tree.size() - 1; i > kRoot; --i) {
      members_[--first_[standings[i].competes_in]] = i;
    }
    const auto deserves_more = [&](std::size_t a, std::size_t b) {
      if (standings[a].level_fairshare != standings[b].level_fairshare) {
        return standings[a].level_fairshare > standings[b].level_fairshare;
      }
      return tree[a].is_user != tree[b].is_user ? tree[a].is_user : a < b;
    };
    for (std::size_t i = 0; i < tree.size(); ++i) std::ranges::sort(within(i), deserves_more);
  }

  std::span<std::size_t> within(std::size_t account) {
    return std::span(members_).subspan(first_[account], first_[account + 1] - first_[account]);
  }

 private:
  std::vector<std::size_t> first_;
  std::vector<std::size_t> members_;
};

// Ranks the users in a depth-first walk. A user who ties with the sibling before takes the rank
// that was given last; an account that ties passes this on to its first member.
void rank_users(const AccountTree& tree, std::span<Standing> standings) {
  struct Visit {
    std::size_t index;
    bool tied;
  };
  Rivals rivals(tree, standings);
  const auto users = std::ranges::count_if(tree, &Association::is_user);
  auto unranked = users;
  auto rank = users;
  std::vector<Visit> to_visit{{.index = kRoot, .tied = false}};
  while (!to_visit.empty()) {
    const Visit visit = to_visit.back();
    to_visit.pop_back();
    if (tree[visit.index].is_user) {
      if (!visit.tied) rank = unranked;
      --unranked;
      standings[visit.index].factor = static_cast<double>(rank) / static_cast<double>(users);
    }
    const std::span<const std::size_t> members = rivals.within(visit.index);
    for (std::size_t place = members.size(); place-- > 0;) {
      const bool tied = place == 0 ? visit.tied
                                   : standings[members[place]].level_fairshare ==
                                         standings[members[place - 1]].level_fairshare;
      to_visit.push_back({.index = members[place], .tied = tied});
    }
  }
}

long double classic_usage(const Standing& own, const Standing& above, double shares,
                          const LevelTotals& level) {
  if (level.shares == 0) return above.effective_usage;
  return own.normalized_usage + (above.effective_usage - own.normalized_usage) * shares;
}

// The parent's ratio of usage to shares, corrected by the association's own ratio among its
// siblings. The further the parent is off target, the less a correction the other way counts.
long double depth_oblivious_usage(const Standing& own, const Standing& above,
                                  const LevelTotals& level) {
  constexpr double kParentsInfluence = 5;
  if (own.normalized_shares == 0 || own.normalized_usage == 0 || above.effective_usage == 0) {
    return own.normalized_usage;
  }
  const long double parents = above.effective_usage / above.normalized_shares;
  const long double local = (own.normalized_usage / own.normalized_shares) /
                            (level.normalized_usage / above.normalized_shares);
  const double off_target = kParentsInfluence * std::log(static_cast<double>(parents));
  const bool opposed = (parents > 1 && local < 1) || (parents < 1 && local > 1);
  const long double correction =
      opposed ? std::pow(static_cast<double>(local), 1 / (1 + off_target * off_target)) : local;
  return parents * correction * own.normalized_shares;
}

void apply_classic_formula(const AccountTree& tree, std::span<const LevelTotals> levels,
                           const Settings& settings, std::span<Standing> standings) {
  standings[kRoot].normalized_shares = 1;
  standings[kRoot].factor = classic_factor(1, 1, settings.dampening);
  for (std::size_t i = 1; i < tree.size(); ++i) {
    Standing& own = standings[i];
    const Standing& above = standings[own.competes_in];
    const LevelTotals& level = levels[own.competes_in];
    const double shares = tree[i].uses_parent ? 1 : part_of_level(tree[i], level);
    own.normalized_shares = shares * above.normalized_shares;
    if (own.competes_in == kRoot) {
      own.effective_usage = own.normalized_usage;
    } else if (tree[i].uses_parent) {
      own.effective_usage = above.effective_usage;
    } else if (settings.algorithm == Algorithm::depth_oblivious) {
      own.effective_usage = depth_oblivious_usage(own, above, level);
    } else {
      own.effective_usage = classic_usage(own, above, shares, level);
    }
    own.factor = tree[i].uses_parent ? above.factor
                                     : classic_factor(own.effective_usage, own.normalized_shares,
                                                      settings.dampening);
  }
}

// Sets each association's shares and usage against those of its level alone.
void compare_within_levels(const AccountTree& tree, std::span<const LevelTotals> levels,
                           std::span<Standing> standings) {
  standings[kRoot].effective_usage = 1;
  for (std::size_t i = 1; i < tree.size(); ++i) {
    Standing& own = standings[i];
    own.normalized_shares = tree[i].uses_parent ? standings[own.competes_in].normalized_shares
                                                : part_of_level(tree[i], levels[own.competes_in]);
    own.effective_usage = ratio(usage_of(tree[i]), usage_of(tree[own.competes_in]));
    own.level_fairshare = level_fairshare(tree[i], own.normalized_shares, own.effective_usage);
  }
}

}  // namespace

void charge(AccountTree& tree, std::size_t index, long double usage) {
  tree.at(index).usage += usage;
  for (; tree[index].parent < index; index = tree[index].parent) {
    tree[tree[index].parent].usage += usage;
  }
}

void decay(AccountTree& tree, double fraction) {
  for (Association& association : tree) association.usage *= fraction;
}

std::vector<Standing> standings_of(const AccountTree& tree, const Settings& settings) {
  std::vector<Standing> standings(tree.size());
  if (tree.empty()) return standings;
  const std::vector<LevelTotals> levels = form_levels(tree, standings);
  compare_within_levels(tree, levels, standings);
  if (settings.algorithm == Algorithm::fair_tree) {
    rank_users(tree, standings);
  } else {
    apply_classic_formula(tree, levels, settings, standings);
  }
  return standings;
}

double classic_factor(long double effective_usage, long double normalized_shares,
                      std::uint16_t dampening) {
  if (normalized_shares <= 0) return 0;
  const long double halvings = effective_usage / normalized_shares / std::max<int>(dampening, 1);
  return std::exp2(-static_cast<double>(halvings));
}

}  // namespace dovetail::priority
