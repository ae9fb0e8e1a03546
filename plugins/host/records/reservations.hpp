#pragma once

#include "host/records/claims.hpp"
#include "host/records/live_snapshot.hpp"

namespace dovetail::host {

void read_reservations(LiveSnapshot& live, ClaimReader& claims);

/// The reservation's position in the snapshot; kNoReservation for null.
std::int32_t position_of(const slurmctld_resv_t* reservation, const Snapshot& snapshot);

}  // namespace dovetail::host
