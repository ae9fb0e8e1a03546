#pragma once

#include <cstddef>
#include <optional>

#include "explain/why.hpp"

namespace dovetail::explain {

/// Tries changes to a waiting job. `entry` is its place in the queue, if it has one.
Advice advise(PlannedCluster& cluster, const JobFacts& job, std::optional<std::size_t> entry);

}  // namespace dovetail::explain
