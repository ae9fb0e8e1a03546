// The settings in force. They are read anew for each use, as scontrol can change some in place.
#pragma once

#include <cstdint>

#include "priority/factors.hpp"
#include "priority/settings.hpp"

namespace dovetail::host::prio {

struct Conf {
  priority::Settings settings;
  priority::ClusterSize cluster;
  std::uint32_t responsive_weight = 0;  // 0 unless Policy=responsive
  bool accrue_always = false;
  bool calculate_running = false;
  bool increase_only = false;
  bool limits_enforced = false;
  bool log_each_job = false;
};

// Good for as long as the caller holds the job lock.
Conf current_conf();

// Parses PriorityWeightTRES if it or the list of resources has changed. Needs the job write lock,
// and no lock of the association manager.
void refresh_tres_weights();

}  // namespace dovetail::host::prio
