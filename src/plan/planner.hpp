#pragma once

#include "model/snapshot.hpp"
#include "plan/plan.hpp"
#include "plan/policy.hpp"

namespace dovetail {

/// Gives each job of the queue, in order, the earliest slot that delays no job ahead of it.
/// A job stays on its nodes of the previous plan while they are as early as any.
Plan make_plan(const Snapshot& snapshot, const BackfillPolicy& policy,
               const Plan* previous = nullptr);

}  // namespace dovetail
