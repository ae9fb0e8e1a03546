// dovetail check --live: a trial on a private slurmctld that has the site's nodes and plugins.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "cli/check.hpp"
#include "config/slurm_conf.hpp"

namespace dovetail::cli {

/// Where the trial's controller looks for every slurmd.
inline constexpr std::uint16_t kTrialNodePort = 6818;

/// The slurm.conf of a controller that keeps its files in `folder`. It takes from the site only
/// what bears on scheduling, so it names none of the site's hosts, scripts, folders or databases.
/// `switch_lines` replace the site's lines of the same keys.
std::string trial_slurm_conf(const SlurmConf& site, const std::vector<std::string>& switch_lines,
                             const std::string& folder, const std::string& user);

struct TrialNode {
  std::string name;
  std::string partition;
};

/// One node of each shape that is in a partition, up to 32.
std::vector<TrialNode> trial_nodes(const SlurmConf& site);

/// Call it after review_plugins, whose lines for the switch it tries.
void review_live(const SlurmConf& conf, CheckReport& report);

}  // namespace dovetail::cli
