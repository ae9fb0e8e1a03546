#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "model/time.hpp"
#include "plan/plan.hpp"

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
  /// Only a forecast sets this: where a booking ends once it is made, if before its limit.
  std::function<Seconds(const Booking&)> real_end = nullptr;
  /// A later job of several nodes is compared on so many more than it needs. The first bookings are
  /// those that will be carried out, and get many times as many. No setting changes these two.
  std::int32_t spare_nodes = 32;
  std::uint32_t first_bookings = 500;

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
  bool pack_serial_at_end = false;
  std::uint32_t max_pending_rpcs = 0;
};

struct SchedulerParameters {
  BackfillPolicy policy;
  /// Options of ours whose value cannot be read; they keep their default.
  std::vector<std::string> invalid;
};

/// Reads slurm.conf's SchedulerParameters. For the other options, see config/slurm_options.hpp.
SchedulerParameters parse_scheduler_parameters(std::string_view options);

}  // namespace dovetail
