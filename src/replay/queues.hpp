// The queue policies for several clusters, after Bucur and Epema. Each queue is first come, first
// served, with no backfill.
#pragma once

#include <cstdint>

#include "replay/cluster.hpp"
#include "replay/log.hpp"
#include "replay/schedule.hpp"

namespace dovetail::replay {

enum class Queues : std::uint8_t { gs, ls_or, ls_rd, ls_ro, ls_do, gp, lp_lf, lp_gf, lp_rd };

/// Each node stands for a cluster, and each job must fit on them when they are idle.
Schedule run_queues(const Log& log, const Cluster& cluster, Queues policy, std::uint32_t seed);

}  // namespace dovetail::replay
