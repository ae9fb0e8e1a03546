#include "cli/slurm/cluster.hpp"
#include "cli/slurm/reading.hpp"

// libslurm exports it, and its headers leave it out.
extern "C" void slurm_free_stats_response_msg(stats_info_response_msg_t* answer);

namespace dovetail::cli::slurm {

explain::Cycles read_cycles() {
  constexpr double kMicroseconds = 1e6;
  stats_info_request_msg_t request{.command_id = STAT_COMMAND_GET};
  const auto stats = ask("the statistics", slurm_free_stats_response_msg,
                         [&](auto** to) { return slurm_get_statistics(to, &request); });
  return {.last_at = stats->bf_when_last_cycle,
          .count = stats->bf_cycle_counter,
          .last_seconds = stats->bf_cycle_last / kMicroseconds,
          .longest_seconds = stats->bf_cycle_max / kMicroseconds,
          .total_seconds = static_cast<double>(stats->bf_cycle_sum) / kMicroseconds,
          .jobs_started = stats->jobs_started,
          .jobs_backfilled = stats->bf_last_backfilled_jobs};
}

}  // namespace dovetail::cli::slurm
