#pragma once

#include <vector>

#include "facts/facts.hpp"
#include "model/job.hpp"

namespace dovetail::cli::slurm {

/// The runs that slurmdbd has on record for the period, on the nodes and in the classes of the
/// facts. It does not keep a job's part of each node, so each has an equal one. Throws if slurmdbd
/// does not answer.
std::vector<RunningJob> read_past_runs(const Facts& facts, Interval period);

}  // namespace dovetail::cli::slurm
