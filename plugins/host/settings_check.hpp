#pragma once

namespace dovetail::host {

/// Reads dovetail.conf again, and keeps the previous settings if the cluster cannot honour the
/// new ones. Needs the read locks on nodes and partitions.
void reload_checked_settings();

}  // namespace dovetail::host
