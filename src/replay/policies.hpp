// The policies that a log can be replayed under.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "config/settings.hpp"
#include "plan/policy.hpp"
#include "replay/gang.hpp"
#include "replay/queues.hpp"
#include "replay/ranking.hpp"
#include "replay/stock.hpp"

namespace dovetail::replay {

/// What "all" stands for.
inline constexpr std::array<std::string_view, 5> kPlannerPolicies = {"fcfs", "easy", "conservative",
                                                                     "default", "responsive"};
/// What "queues" stands for. The first nine are in the order of Queues.
inline constexpr std::array<std::string_view, 10> kQueuePolicies = {
    "gs", "ls-or", "ls-rd", "ls-ro", "ls-do", "gp", "lp-lf", "lp-gf", "lp-rd", "gs-backfill"};

struct Policy {
  enum class Scheduler : std::uint8_t { planner, stock, logged, queues, gang };
  enum class Order : std::uint8_t { arrival, priority, shelves };

  Scheduler scheduler = Scheduler::planner;
  Order order = Order::arrival;
  BackfillPolicy backfill = {};
  std::uint32_t responsive_weight = 0;
  /// PromiseSlack. With `promises`, each job has a fallback so far away; without, a job that is
  /// pushed back so far is overdue.
  Seconds slack = kNever;
  bool promises = false;
  /// Whether dovetail.conf's service classes and soft limits apply.
  bool has_classes = false;

  // Each for its own scheduler.
  Stock stock = {};
  Gang gang = {};
  Queues queues = Queues::gs;
  std::uint32_t seed = 1;
};

/// Throws std::invalid_argument if there is no such policy.
Policy policy_named(std::string_view name, const Settings& settings, const Priorities& priorities,
                    const SlurmConf& slurm = {});

}  // namespace dovetail::replay
