// Other weights, shares and QOS priorities for today's queue.
#pragma once

#include <string>

#include "facts/facts.hpp"

namespace dovetail::cli {

/// The facts, with their waiting jobs scored under a slurm.conf and under files from sacctmgr.
/// Either may be empty. Partitions, accounts and QOS that they do not name stay as they are.
Facts scored_under(const Facts& facts, const std::string& slurm_conf, const Names& account_files);

}  // namespace dovetail::cli
