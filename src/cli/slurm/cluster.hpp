#pragma once

#include <optional>

#include "facts/facts.hpp"

namespace dovetail::cli::slurm {

/// Asks slurmctld for all that a plan needs. Without settings, it reads the
/// dovetail.conf beside slurm.conf. Throws if not even jobs, nodes and partitions can be had.
Facts read_cluster(const std::optional<Settings>& settings);

}  // namespace dovetail::cli::slurm
