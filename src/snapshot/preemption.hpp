#pragma once

#include <span>

#include "model/snapshot.hpp"
#include "snapshot/builder.hpp"

namespace dovetail {

/// Tells each waiting job whom it may preempt, and ranks it behind those who may preempt it.
/// `sources` go by Component::tag, and `running` lies beside the snapshot's running jobs.
void add_preemption(Site& site, std::span<const Source> sources,
                    std::span<const JobFacts* const> running, Snapshot& snapshot);

}  // namespace dovetail
