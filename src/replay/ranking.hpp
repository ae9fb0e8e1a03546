// The priority plugin's part of a replay.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "config/slurm_conf.hpp"
#include "forecast/run_history.hpp"
#include "model/job.hpp"
#include "priority/factors.hpp"
#include "priority/fair_share.hpp"
#include "priority/responsive.hpp"
#include "replay/cluster.hpp"
#include "replay/workload.hpp"

namespace dovetail::replay {

inline JobTraits traits_of(const LoggedJob& job) {
  return {job.user, job.limit, static_cast<std::uint32_t>(job.cpus)};
}

/// The Priority* keys of slurm.conf.
struct Priorities {
  /// Without the weights of TRES, which are kept below.
  priority::Settings settings;
  std::vector<double> tres_weights;
  /// Beside the weights.
  std::vector<std::string> tres_names;
  Seconds calc_period = 5 * kMinute;
  /// Each partition's PriorityJobFactor, by its name.
  std::map<std::string, priority::Level> partition_levels;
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

  /// Whether a job can rank above an older one.
  [[nodiscard]] bool can_overtake() const;

  void job_started(std::size_t job, Seconds now);
  void job_left(std::size_t job, Seconds now, bool finished);
  void recalculate(Seconds now);

  [[nodiscard]] Rank rank_of(std::size_t job, Seconds now);

 private:
  /// What an association has used since the last recalculation.
  struct Use {
    std::size_t jobs = 0;
    /// What its running jobs cost for each second.
    double rate = 0;
    Seconds since = 0;
    double cost = 0;

    void advance_to(Seconds now);
  };

  Use& use_of(std::size_t job, Seconds now);
  void charge_usage(Seconds now);
  double expected_run(const JobTraits& job);
  double fairshare_of(std::size_t job);

  const Workload* workload_;
  const Cluster* cluster_;
  priority::Settings settings_;
  std::uint32_t responsive_weight_;

  /// Beside the workload's kinds: all that is the same for a kind's jobs, and what that points to.
  std::vector<priority::JobFacts> facts_;
  std::vector<std::vector<std::uint64_t>> job_tres_;
  std::vector<std::vector<std::uint64_t>> partition_tres_;
  priority::AccountTree tree_;
  std::vector<Use> uses_;
  /// Empty while they are out of date.
  std::vector<priority::Standing> standings_;
  Seconds charged_until_ = 0;

  RunHistory history_;
  /// For the waiting jobs, until their users' next runs are learnt.
  std::map<JobTraits, double> expected_runs_;
  std::vector<std::size_t> finished_;
};

}  // namespace dovetail::replay
