#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "model/time.hpp"

namespace dovetail {

/// The site's choices about backfill. Zero means no limit throughout.
struct BackfillPolicy {
  /// False for bf_interval=-1.
  bool enabled = true;
  /// How many blocked jobs are protected: 1 is EASY.
  std::uint32_t reservation_depth = 0;
  /// The first blocked job stops all behind it. Only replay asks for this.
  bool first_come_first_served = false;
  /// Whether jobs that are not protected get a start time all the same.
  bool estimates = true;

  // From SchedulerParameters, with the meaning that slurm.conf(5) gives them.
  std::uint32_t max_jobs_per_user = 0;
  std::uint32_t max_jobs_per_partition = 0;
  std::uint32_t max_jobs_per_association = 0;
  std::uint32_t max_jobs_per_user_and_partition = 0;
  std::uint32_t max_booked_per_partition = 0;
  std::uint32_t min_priority_to_book = 0;
  Seconds min_age_to_book = 0;
  std::uint32_t max_starts = 0;
  bool prefer_busy_nodes = false;
  std::uint32_t max_pending_rpcs = 0;
};

struct SchedulerParameters {
  BackfillPolicy policy;
  /// Options that only ration a slow scheduler, as they were written.
  std::vector<std::string> ignored;
  /// Options of ours whose value cannot be read; they keep their default.
  std::vector<std::string> invalid;
  /// Options of the stock backfill whose effect we cannot give.
  std::vector<std::string> unsupported;
};

/// Reads slurm.conf's SchedulerParameters. Options that are not about backfill are passed over.
SchedulerParameters parse_scheduler_parameters(std::string_view text);

}  // namespace dovetail
