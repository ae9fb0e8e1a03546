// The users and groups that dovetail.conf names. What the directory said is kept in the file
// dovetail_names in StateSaveLocation, so that it outlasts an outage and a restart together.
#pragma once

#include <memory>

#include "classes/membership.hpp"
#include "config/settings.hpp"

namespace dovetail::host {

/// Asks the directory about the names in both, and may take long. One thread at a time.
void look_up_names(const Settings& in_force, const Settings& candidate);

/// From the last look-up, without asking the directory. Never null.
std::shared_ptr<const Membership> membership_under(const std::shared_ptr<const Settings>& site);

}  // namespace dovetail::host
