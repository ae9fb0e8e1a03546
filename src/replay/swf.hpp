// The Standard Workload Format of the Parallel Workloads Archive.
#pragma once

#include <string_view>

#include "replay/log.hpp"

namespace dovetail::replay {

/// Whether a row of numbers comes before any heading of an accounting log.
bool looks_like_swf(std::string_view text);

Log parse_swf(std::string_view text);

}  // namespace dovetail::replay
