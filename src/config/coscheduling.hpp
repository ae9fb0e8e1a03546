// What Coschedule=yes puts into a job's environment; doc/coscheduling.md explains each.
#pragma once

#include <array>
#include <string_view>

namespace dovetail {

/// Each has a library give up its core while it waits. They are the libraries' most general
/// switches, so a finer one of the user's, such as GOMP_SPINCOUNT, still has the last word.
inline constexpr auto kYieldSwitches = std::to_array<std::string_view>({
    "OMPI_MCA_mpi_yield_when_idle=1",
    "MPIR_CVAR_POLLS_BEFORE_YIELD=10",
    "MPIR_CVAR_CH4_PROGRESS_THROTTLE=1",
    "I_MPI_WAIT_MODE=1",
    "OMP_WAIT_POLICY=PASSIVE",
});

/// Of NAME=VALUE.
constexpr std::string_view variable_name(std::string_view assignment) {
  return assignment.substr(0, assignment.find('='));
}

/// In a job's SPANK environment: those of the switches that salloc's user has set, between commas.
inline constexpr std::string_view kOwnSwitchesVariable = "SPANK_DOVETAIL_OWN_SWITCHES";

}  // namespace dovetail
