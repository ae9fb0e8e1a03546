// The one place where dovetail.conf is read, checked against the cluster, put in force and saved.
// A file that is broken or refused is logged, and the previous settings stay.
//
// Files are read and names looked up without Slurm's locks, by whoever comes first: a thread of
// our own, or a caller that must not go on with the old settings.
#pragma once

#include <memory>

#include "classes/membership.hpp"

namespace dovetail::host {

/// Has the file read again soon. While slurmctld starts, the first reading happens at once. Needs
/// the read locks on nodes and partitions.
void request_settings_reload();

/// Returns once each reading that was asked for is done. The caller holds no lock.
void await_settings();

/// Reads the file now. The caller holds no lock.
void reload_settings();

/// The classes of the settings in force. Never null.
std::shared_ptr<const Membership> membership();

}  // namespace dovetail::host
