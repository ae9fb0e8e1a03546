// Hands a layout to the ledger, and checks what it made of it.
#pragma once

#include <cstdint>

#include "plan/starter.hpp"

// Last: Slurm's macros have everyday names.
#include "host/release/release.hpp"
#include "host/shared/planned_start.hpp"

namespace dovetail::host {

/// Answers a RUN_NOW call with the proposal. A job that is not placed is left without resources.
Placed place(const JobTest& test, const Proposal& proposal, const LiveSnapshot& live);

/// Lets the ledger place the job on any of the test's nodes, as long as that keeps its span.
Placed place_by_ledger(const JobTest& test, const LiveSnapshot& live);

}  // namespace dovetail::host
