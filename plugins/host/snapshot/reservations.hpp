#pragma once

#include "host/snapshot/capture.hpp"
#include "host/snapshot/claims.hpp"

namespace dovetail::host {

void read_reservations(Capture& capture, ClaimReader& claims);

/// The reservation's position in the snapshot; kNoReservation for null.
std::int32_t position_of(const slurmctld_resv_t* reservation, const Snapshot& snapshot);

}  // namespace dovetail::host
