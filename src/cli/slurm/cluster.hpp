#pragma once

#include <optional>
#include <string>

#include "explain/status.hpp"
#include "facts/facts.hpp"

namespace dovetail::cli::slurm {

/// Asks slurmctld for all that a plan needs. Without settings, it reads the
/// dovetail.conf beside slurm.conf. Throws if not even jobs, nodes and partitions can be had.
/// `cluster` names another that slurmdbd knows, or is empty.
Facts read_cluster(const std::optional<Settings>& settings, const std::string& cluster);

/// Of the cluster that was read last.
explain::Cycles read_cycles();

}  // namespace dovetail::cli::slurm
