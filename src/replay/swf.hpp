// The Standard Workload Format of the Parallel Workloads Archive.
#pragma once

#include <span>
#include <string_view>

#include "replay/log.hpp"

namespace dovetail::replay {

/// Whether a row of numbers comes before any heading of a table, in the start of a file.
bool looks_like_swf(std::string_view text, std::span<const Column> chosen);

void read_swf(TextFile& file, Log& log);

}  // namespace dovetail::replay
