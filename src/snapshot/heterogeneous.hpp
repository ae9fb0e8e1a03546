#pragma once

#include <string_view>
#include <vector>

#include "model/snapshot.hpp"

namespace dovetail {

/// Makes one job of the waiting components of a heterogeneous job, each of which comes as a job of
/// its own. It has no alternatives if one of them has none.
WaitingJob join_components(std::vector<WaitingJob> components);

/// Gives the components of each alternative one rank and one protection: those of the least
/// favoured, unless bf_hetjob_prio among the SchedulerParameters says otherwise.
void rank_components_together(std::string_view scheduler_parameters, Snapshot& snapshot);

}  // namespace dovetail
