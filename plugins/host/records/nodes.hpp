#pragma once

#include "host/records/live_snapshot.hpp"

namespace dovetail::host {

/// Starts a capture with the time, the settings, the nodes and the partitions.
LiveSnapshot capture_nodes();

/// Fills the snapshot's service classes and soft limits.
void describe_classes(const Membership& membership, Snapshot& snapshot);

/// The partition's position in the snapshot.
std::uint32_t position_of(const part_record_t& partition, const Snapshot& snapshot);

/// SelectTypeParameters, as they hold in this partition.
std::uint16_t select_parameters(const part_record_t& partition);

}  // namespace dovetail::host
