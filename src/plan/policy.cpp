#include "plan/policy.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "text/words.hpp"

namespace dovetail {
namespace {

struct CountOption {
  std::string_view name;
  std::uint32_t BackfillPolicy::*field;
};

constexpr std::array<CountOption, 9> kCounts{{
    {"bf_max_job_user", &BackfillPolicy::max_jobs_per_user},
    {"bf_max_job_part", &BackfillPolicy::max_jobs_per_partition},
    {"bf_max_job_assoc", &BackfillPolicy::max_jobs_per_association},
    {"bf_max_job_user_part", &BackfillPolicy::max_jobs_per_user_and_partition},
    {"bf_job_part_count_reserve", &BackfillPolicy::max_booked_per_partition},
    {"bf_min_prio_reserve", &BackfillPolicy::min_priority_to_book},
    {"bf_max_job_start", &BackfillPolicy::max_starts},
    {"max_rpc_cnt", &BackfillPolicy::max_pending_rpcs},
    {"max_rpc_count", &BackfillPolicy::max_pending_rpcs},
}};

void read_option(std::string_view written, SchedulerParameters& result) {
  const std::size_t equals = std::min(written.find('='), written.size());
  const std::string name = text::lower(text::trim(written.substr(0, equals)));
  const std::string_view value = text::trim(written.substr(std::min(equals + 1, written.size())));
  const auto* counted = std::ranges::find(kCounts, name, &CountOption::name);
  const std::int64_t count = text::whole_number(value).value_or(-1);

  if ((counted != kCounts.end() || name == "bf_min_age_reserve") &&
      !std::in_range<std::uint32_t>(count)) {
    result.invalid.emplace_back(written);
  } else if (counted != kCounts.end()) {
    result.policy.*counted->field = static_cast<std::uint32_t>(count);
  } else if (name == "bf_min_age_reserve") {
    result.policy.min_age_to_book = count;
  } else if (name == "bf_busy_nodes") {
    result.policy.prefer_busy_nodes = true;
  } else if (name == "pack_serial_at_end") {
    result.policy.pack_serial_at_end = true;
  } else if (name == "bf_interval" && value == "-1") {
    result.policy.enabled = false;
  }
}

}  // namespace

SchedulerParameters parse_scheduler_parameters(std::string_view options) {
  SchedulerParameters result;
  for (const std::string_view option : text::split(options, ",")) read_option(option, result);
  return result;
}

}  // namespace dovetail
