#pragma once

#include "model/snapshot.hpp"

namespace dovetail {

/// Turns service classes and soft limits into what the planner knows already. Call it once, after
/// order_queue. Without either it does nothing.
///
/// A job that its class's share may hold gets an alternative at the head of the queue, confined to
/// that share, which may reclaim it from borrowers. Every job gets one in the order of
/// order_by_class, confined to what it may use or borrow, and one more, first in its tier, if a
/// goal needs it. Those that it was submitted with stay in the job, but leave the queue.
void apply_classes(Snapshot& snapshot);

}  // namespace dovetail
