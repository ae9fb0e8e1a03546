// What the controller has learnt of its users' run times. The forecast and the responsive order
// both use it, and either plugin may run alone. All of it is thread-safe.
#pragma once

#include "forecast/forecast.hpp"

namespace dovetail::host {

/// Reads the file if another controller has written it, and saves what is new: at most once a
/// minute, unless `at_once`. Call it without Slurm's locks.
void sync_learning(bool at_once = false);

/// Learns from the jobs that have ended since the last call. It reads the job list, because
/// slurmctld reports the end of a job only while it enforces limits. Needs the job read lock.
void learn_run_times();
void learn_error(const Forecast& forecast, Seconds start);

bool has_run_times();
double expected_run(const JobTraits& job);
Learning copy_of_learning();

}  // namespace dovetail::host
