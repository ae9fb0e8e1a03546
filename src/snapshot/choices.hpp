// Whether and where a job may wait. slurmctld answers that itself; these rules serve the other
// readers.
#pragma once

#include <vector>

#include "snapshot/site.hpp"

namespace dovetail {

/// Whether the partition takes the job, under these terms.
bool may_wait_under(const Terms& terms, const JobFacts& job, const ConfigFacts& config);

/// None for a job that is held, or kept back by a limit that the plan does not know.
std::vector<Choice> choices_of(const JobFacts& job, Site& site);

}  // namespace dovetail
