// Where in the account tree a user loses fair share.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "facts/facts.hpp"
#include "priority/fair_share.hpp"

namespace dovetail::explain {

struct NamedTree {
  priority::AccountTree tree;
  /// Beside the tree.
  std::vector<const AssociationFacts*> associations;

  /// Zero, which is the root, if the association is not there.
  [[nodiscard]] std::size_t position_of(std::uint32_t association) const;
  /// "account physics", "user ann".
  [[nodiscard]] std::string name_at(std::size_t position) const;
};

/// Empty without accounting, or if PrivateData hides it.
NamedTree tree_of(const Facts& facts);

/// One step of the way from the root down to a user.
struct ShareLevel {
  /// In the tree.
  std::size_t association = 0;
  /// Its parts of the shares and of the usage at this level, from 0 to 1.
  double shares = 0;
  double usage = 0;
  /// The users who come first because they, or their account, are better off at this level.
  std::size_t users_ahead = 0;
  /// The level that costs the most. At most one is, and none if nobody is ahead.
  bool costliest = false;
};

/// From the top down, without the root and without levels that use their parent's shares.
std::vector<ShareLevel> share_levels(const priority::AccountTree& tree, std::size_t user);

}  // namespace dovetail::explain
