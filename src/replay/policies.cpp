#include "replay/policies.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>
#include <string>

#include "text/words.hpp"

namespace dovetail::replay {
namespace {

using enum Policy::Scheduler;

Gang gang_from(const SlurmConf& slurm) {
  Gang result;
  result.slice = std::max<Seconds>(1, slurm.options.number("SchedulerTimeSlice", result.slice));
  for (const SlurmPartition& partition : slurm.partitions) {
    for (const char* key : {"OverSubscribe", "Shared"}) {
      const std::vector<std::string_view> parts = text::split(partition.options.text(key), ":");
      const std::int64_t depth = parts.size() == 2 ? text::whole_number(parts[1]).value_or(0) : 0;
      if (depth > 0 && depth < kUnlimited) result.depth = static_cast<std::int32_t>(depth);
    }
  }
  return result;
}

Policy dovetails_own(std::string_view name, const Settings& settings,
                     const Priorities& priorities) {
  Policy policy{.order = Policy::Order::priority,
                .backfill = {.reservation_depth = settings.reservation_depth},
                .slack = settings.promise_slack,
                .promises = name == "promise" || (name != "responsive" &&
                                                  settings.policy == Settings::Ordering::promise),
                .has_classes = true};
  if (name == "responsive" || name == "promise" || settings.orders_responsively()) {
    if (!settings.depth_is_given) policy.backfill.reservation_depth = priority::kResponsiveDepth;
    policy.responsive_weight = settings.responsive_weight.value_or(
        priority::default_responsive_weight(priorities.settings.weights));
  }
  return policy;
}

}  // namespace

Policy policy_named(std::string_view name, const Settings& settings, const Priorities& priorities,
                    const SlurmConf& slurm) {
  if (name == "fcfs") return {.backfill = {.first_come_first_served = true}};
  if (name == "easy") return {.backfill = {.reservation_depth = 1}};
  if (name == "conservative") return {};
  if (name == "default" || name == "responsive" || name == "promise" || name == "gs-backfill") {
    return dovetails_own(name, settings, priorities);
  }
  if (name == "smart") {
    return {.order = Policy::Order::shelves,
            .backfill = {.reservation_depth =
                             settings.depth_is_given ? settings.reservation_depth : 1}};
  }
  if (name == "logged") return {.scheduler = logged};
  if (name == "stock") {
    return {
        .scheduler = stock, .order = Policy::Order::priority, .stock = stock_from(slurm.options)};
  }
  if (name == "gang") return {.scheduler = gang, .gang = gang_from(slurm)};
  if (const auto* found = std::ranges::find(kQueuePolicies, name); found != kQueuePolicies.end()) {
    return {.scheduler = queues, .queues = static_cast<Queues>(found - kQueuePolicies.begin())};
  }
  std::vector<std::string_view> names(kPlannerPolicies.begin(), kPlannerPolicies.end());
  names.insert(names.end(), {"promise", "logged", "stock", "smart", "gang"});
  names.insert(names.end(), kQueuePolicies.begin(), kQueuePolicies.end());
  throw std::invalid_argument(
      fmt::format("{} is no policy: use {}", text::quote(name), text::one_of(names)));
}

}  // namespace dovetail::replay
