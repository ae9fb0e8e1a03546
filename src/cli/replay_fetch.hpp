// `dovetail replay --from-sacct`: the log and the settings of the cluster that this machine is in.
#pragma once

#include "cli/replay_options.hpp"

namespace dovetail::cli {

/// Asks sacct and sacctmgr for each input that the options do not name, and calls `replay` with
/// options that name them all. Throws if one of them fails.
int with_fetched_inputs(ReplayOptions options, int (*replay)(const ReplayOptions&));

}  // namespace dovetail::cli
