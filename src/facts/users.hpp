// Looks users up on this machine. That may be slow, so never do it under slurmctld's locks.
#pragma once

#include <cstdint>
#include <string>

#include "facts/facts.hpp"

namespace dovetail {

/// The number, if the user has no name.
std::string user_name(std::uint32_t uid);

/// Those of the groups that the user is in.
Names groups_among(std::uint32_t uid, const Names& groups);

/// Gives the viewer and the jobs their users' names, and those of their groups that a class names,
/// so that the facts mean the same on another machine.
void name_users(Facts& facts);

}  // namespace dovetail
