#pragma once

#include <cstdint>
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

}  // namespace dovetail
