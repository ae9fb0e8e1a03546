#include "plan/policy.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <optional>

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

/// These ration the stock scheduler's time, or switch on what the plan always does.
constexpr std::array<std::string_view, 19> kIgnored{"bf_allow_magnetic_slot",
                                                    "bf_continue",
                                                    "bf_hetjob_immediate",
                                                    "bf_interval",
                                                    "bf_licenses",
                                                    "bf_max_job_array_resv",
                                                    "bf_max_job_test",
                                                    "bf_max_time",
                                                    "bf_node_space_size",
                                                    "bf_one_resv_per_job",
                                                    "bf_resolution",
                                                    "bf_running_job_reserve",
                                                    "bf_topopt_iterations",
                                                    "bf_window",
                                                    "bf_window_linear",
                                                    "bf_yield_interval",
                                                    "bf_yield_rpc_cnt",
                                                    "bf_yield_sleep",
                                                    "max_job_bf"};

constexpr std::array<std::string_view, 5> kUnsupported{"assoc_limit_stop", "bf_hetjob_prio",
                                                       "bf_topopt_enable", "pack_serial_at_end",
                                                       "preempt_strict_order"};

std::string normalised(std::string_view text) {
  std::string result;
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    if (std::isspace(byte) == 0) result.push_back(static_cast<char>(std::tolower(byte)));
  }
  return result;
}

std::optional<std::uint32_t> count_in(std::string_view text) {
  std::uint32_t count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return count;
}

void read_option(std::string_view written, SchedulerParameters& result) {
  const std::string option = normalised(written);
  const std::size_t equals = std::min(option.find('='), option.size());
  const std::string_view name = std::string_view(option).substr(0, equals);
  const std::string_view value =
      std::string_view(option).substr(std::min(equals + 1, option.size()));
  const auto listed = [&](const auto& names) {
    return std::find(names.begin(), names.end(), name) != names.end();
  };
  const auto* counted = std::find_if(kCounts.begin(), kCounts.end(),
                                     [&](const CountOption& each) { return each.name == name; });
  const std::optional<std::uint32_t> count = count_in(value);

  if ((counted != kCounts.end() || name == "bf_min_age_reserve") && !count) {
    result.invalid.emplace_back(written);
  } else if (counted != kCounts.end()) {
    result.policy.*counted->field = *count;
  } else if (name == "bf_min_age_reserve") {
    result.policy.min_age_to_book = *count;
  } else if (name == "bf_busy_nodes") {
    result.policy.prefer_busy_nodes = true;
  } else if (option == "bf_interval=-1") {
    result.policy.enabled = false;
  } else if (listed(kIgnored)) {
    result.ignored.emplace_back(written);
  } else if (listed(kUnsupported)) {
    result.unsupported.emplace_back(written);
  }
}

}  // namespace

SchedulerParameters parse_scheduler_parameters(std::string_view text) {
  SchedulerParameters result;
  while (!text.empty()) {
    const std::size_t comma = std::min(text.find(','), text.size());
    read_option(text.substr(0, comma), result);
    text.remove_prefix(std::min(comma + 1, text.size()));
  }
  return result;
}

}  // namespace dovetail
