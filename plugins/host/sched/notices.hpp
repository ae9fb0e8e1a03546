// What each waiting job is to show in squeue and scontrol.
#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>

#include "host/sched/forecaster.hpp"
#include "host/shared/status.hpp"

namespace dovetail::host {

struct Notice {
  Seconds planned = 0;
  Seconds promised = 0;
  bool overdue = false;
  Seconds submitted = 0;
  std::string nodes = {};
  /// One of Slurm's. Zero leaves the job's own.
  std::uint32_t reason = 0;

  // Set by add_times.
  Seconds start = 0;
  Outlook outlook = {};
};
using Notices = std::unordered_map<JobId, Notice>;

Notices notices_of(const WholePlan& whole);

/// Chooses the time that squeue shows, and puts the others into the outlook. Under
/// StartTimes=likely, a new job shows none for the few seconds that its forecast may take. Returns
/// when the first of those waits is over, or kNever.
Seconds add_times(Notices& notices, const Forecasts& forecasts, Settings::StartTimes shown);

std::string node_names(const Layout& layout, const Snapshot& snapshot);

}  // namespace dovetail::host
