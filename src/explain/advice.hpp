#pragma once

#include "explain/why.hpp"

namespace dovetail::explain {

/// Tries changes to a waiting job, whose slot and obstacles are known.
Advice advise(PlannedCluster& cluster, const Why& why);

}  // namespace dovetail::explain
