// The account tree, and where each association stands in it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "priority/settings.hpp"

namespace dovetail::priority {

// An account, or one user's membership of an account.
struct Association {
  std::size_t parent = 0;  // its index in the tree
  std::uint32_t shares = 1;
  bool uses_parent = false;  // fairshare=parent
  bool is_user = false;
  long double usage = 0;  // an account's includes all that is below it
};

// The root comes first, and every parent before its children. Nothing here recurses, so the tree
// may have any depth. Accounts that tie are ranked in the order in which they stand here.
using AccountTree = std::vector<Association>;

// Adds usage to an association and to all accounts above it.
void charge(AccountTree& tree, std::size_t index, long double usage);

// Shrinks all usage to this fraction: see decay_over().
void decay(AccountTree& tree, double fraction);

// The columns of `sshare -l`.
struct Standing {
  // The account within which it competes: the nearest above it that has shares of its own.
  std::size_t competes_in = 0;
  double normalized_shares = 0;  // of its level in Fair Tree, otherwise of the cluster
  long double normalized_usage = 0;
  long double effective_usage = 0;
  // Its part of the level's shares over its part of the level's usage: above 1 if underserved.
  // It says nothing about the root, or about an account that uses its parent's shares.
  long double level_fairshare = 0;
  double factor = 0;  // from 0 to 1; Fair Tree gives one to users only
};

// One standing for each association. Throws std::invalid_argument if the tree is out of order.
std::vector<Standing> standings_of(const AccountTree& tree, const Settings& settings);

// The factor of the classic and depth-oblivious algorithms.
double classic_factor(long double effective_usage, long double normalized_shares,
                      std::uint16_t dampening);

}  // namespace dovetail::priority
