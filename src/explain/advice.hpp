#pragma once

#include "explain/why.hpp"

namespace dovetail::explain {

/// Tries changes to a waiting job.
Advice advise(PlannedCluster& cluster, const JobFacts& job);

}  // namespace dovetail::explain
