// dovetail.conf as it bears on this cluster: checked against its nodes, and with its names looked
// up.
#pragma once

#include <memory>

#include "classes/membership.hpp"

namespace dovetail::host {

/// Reads dovetail.conf again, and keeps the previous settings if the cluster cannot honour the
/// new ones. Needs the read locks on nodes and partitions.
void reload_checked_settings();

/// Never null. It looks names up only if the settings have changed.
std::shared_ptr<const Membership> membership();
/// Also looks them up if that was long ago, since groups change. The caller holds no lock.
void refresh_membership();

}  // namespace dovetail::host
