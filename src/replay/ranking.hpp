// The priority plugin's part of a replay.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "config/slurm_conf.hpp"
#include "model/job.hpp"
#include "priority/responsive.hpp"
#include "replay/accounts.hpp"
#include "replay/cluster.hpp"
#include "replay/workload.hpp"

namespace dovetail::replay {

/// The Priority* keys of slurm.conf, and the account tree.
struct Priorities {
  /// Without the weights of TRES, which are kept below.
  priority::Settings settings;
  /// Empty, or in the order of kTresNames.
  std::vector<double> tres_weights;
  Seconds calc_period = 5 * kMinute;
  Accounts accounts;
  /// The keys that are set, but need more than a log can tell.
  std::vector<std::string> ignored;
};

/// Throws ConfigError.
Priorities priorities_from(const SlurmConf& conf);

/// Ranks jobs, given by their position in the workload. As in slurmctld, usage and run times come
/// to count only at a recalculation.
class Ranking {
 public:
  Ranking(const Workload& workload, const Cluster& cluster, const Priorities& priorities,
          std::uint32_t responsive_weight);

  /// Whether a recalculation can change the order of the queue.
  [[nodiscard]] bool changes_with_time() const;

  void job_started(std::size_t job, Seconds now);
  void job_left(std::size_t job, Seconds now, bool finished);
  void recalculate(Seconds now);

  [[nodiscard]] Rank rank_of(std::size_t job, Seconds now);

 private:
  /// What an association has used since the last recalculation.
  struct Use {
    std::int64_t cpus = 0;
    Seconds since = 0;
    double cpu_seconds = 0;

    void advance_to(Seconds now);
  };

  void charge_usage(Seconds now);
  double fairshare_of(std::size_t job);

  const Workload* workload_;
  const Cluster* cluster_;
  priority::Settings settings_;
  std::uint32_t responsive_weight_;

  std::vector<std::uint32_t> associations_;
  priority::AccountTree tree_;
  std::vector<Use> uses_;
  /// Empty while they are out of date.
  std::vector<priority::Standing> standings_;
  Seconds charged_until_ = 0;

  priority::RunHistory history_;
  std::vector<std::size_t> finished_;
};

}  // namespace dovetail::replay
