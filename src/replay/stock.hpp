// A model of Slurm's own two schedulers. It finds slots as the planner does, and books them as
// sched/backfill does.
#pragma once

#include <cstddef>
#include <vector>

#include "config/slurm_conf.hpp"
#include "facts/facts.hpp"
#include "model/snapshot.hpp"
#include "plan/plan.hpp"

namespace dovetail::replay {

/// From SchedulerParameters, with Slurm's defaults.
struct Stock {
  /// Zero if there is no backfill.
  Seconds interval = 30;
  Seconds window = kDay;
  Seconds resolution = kMinute;
  std::size_t max_job_test = 500;
  std::size_t max_job_user = 0;
  std::size_t max_job_part = 0;
  std::size_t queue_depth = 100;
};

/// Throws ConfigError.
Stock stock_from(const SlurmOptions& options);

/// The main scheduler: jobs start in their order, and the first that lacks nodes closes all nodes
/// of its partition to those behind it.
std::vector<Booking> starts_in_order(const Snapshot& snapshot,
                                     const std::vector<PartitionFacts>& partitions);

/// One cycle of backfill. With `whole_nodes`, a job that has to wait books all of each of its
/// nodes.
std::vector<Booking> starts_by_backfill(const Snapshot& snapshot, const Stock& stock,
                                        bool whole_nodes);

}  // namespace dovetail::replay
