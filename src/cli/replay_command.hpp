#pragma once

#include "cli/replay_options.hpp"

namespace dovetail::cli {

int run_replay(const ReplayOptions& options);

}  // namespace dovetail::cli
