// Placement for a job that slurmctld or the stock backfill asks about by itself: the same engine,
// on a snapshot whose queue is that one job.
#pragma once

#include "host/release/release.hpp"
#include "host/select/placing.hpp"
#include "host/shared/status.hpp"

namespace dovetail::host {

/// RUN_NOW, among the nodes offered. With a plan, it leaves alone what that has booked of licences
/// and limits.
Placed place_unplanned_job(const JobTest& test, const PlanSummary* plan);

/// WILL_RUN: sets the job's start time and nodes, going by the running jobs alone.
/// With a plan, the job waits behind those that rank above it.
int predict_unplanned_job(const JobTest& test, const WholePlan* plan);

/// TEST_ONLY: whether the nodes offered could ever hold the span that the job asks for, if any.
bool span_is_possible(const JobTest& test);

}  // namespace dovetail::host
