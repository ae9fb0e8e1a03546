#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

namespace dovetail {

struct FreeCore {
  std::int32_t index = 0;
  /// Its socket, or its NUMA or L3 domain.
  std::int32_t domain = 0;
};

/// Picks cores of one node so that each block lies within a domain where the free cores allow it,
/// and so that whole domains stay free. Returns their indices, ascending.
std::optional<std::vector<std::int32_t>> pick_cores(std::span<const FreeCore> free,
                                                    std::int32_t count, std::int32_t block_cores);

/// The same for a job with GPUs: it starts with the fewest domains that have them free, gives each
/// a core, and leaves those domains only when they run out.
std::optional<std::vector<std::int32_t>> pick_cores_near_gpus(
    std::span<const FreeCore> free, std::int32_t count,
    const std::map<std::int32_t, std::int32_t>& free_gpus_by_domain, std::int32_t gpus);

/// Whole free sockets, those with the most free GPUs first.
std::optional<std::vector<std::int32_t>> pick_sockets_near_gpus(
    std::span<const FreeCore> free, std::int32_t count, std::int32_t cores_per_socket,
    const std::map<std::int32_t, std::int32_t>& free_gpus_by_socket);

/// Deals the cores out over the domains, the roomiest first, `turn_cores` at a time.
std::optional<std::vector<std::int32_t>> deal_cores(std::span<const FreeCore> free,
                                                    std::int32_t count, std::int32_t turn_cores);

}  // namespace dovetail
