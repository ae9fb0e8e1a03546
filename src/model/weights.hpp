// Cores, memory and GPUs on one scale.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

#include "model/job.hpp"
#include "model/node.hpp"
#include "model/resources.hpp"
#include "model/time.hpp"

namespace dovetail {

inline constexpr std::int64_t kPartsOfGpu = 1000;

/// Each GPU comes with an equal part of its node's cores and memory. This is how many GPUs of the
/// kind in `slot` it takes to cover what is taken, in units of which kPartsOfGpu make one.
inline std::int64_t gpu_parts(const Node& node, const Resources& taken, std::size_t slot) {
  const Resources& all = node.capacity;
  if (all.gpus() == 0) return 0;
  const std::int64_t whole = all.gpus() * kPartsOfGpu;
  std::int64_t parts =
      std::max({taken.gpus() * kPartsOfGpu, whole * taken.cores / std::max(1, all.cores),
                whole * taken.memory_mb / std::max(1, all.memory_mb)});
  if (const Cards& cards = node.cards; cards.shares_each > 0)
    parts = std::max(parts, taken.devices[cards.share_slot] * kPartsOfGpu / cards.shares_each);
  for (std::size_t other = 0; slot != kGpuSlot && other < kDeviceSlots; ++other) {
    if (other != slot && node.cards.is_type(other)) parts -= taken.devices[other] * kPartsOfGpu;
  }
  return std::max<std::int64_t>(0, parts);
}

/// The core-seconds that a requeue would lose. A GPU weighs as much as its part of the cores.
inline std::int64_t work_done(const RunningJob& job, std::span<const Node> nodes, Seconds now) {
  std::int64_t cores = 0;
  for (const Share& share : job.layout) {
    const Resources& all = nodes[share.node].capacity;
    cores += std::max<std::int64_t>(
        share.taken.cores, std::int64_t{share.taken.gpus()} * all.cores / std::max(1, all.gpus()));
  }
  return job.leaving ? 0 : cores * std::clamp<Seconds>(now - job.start + 1, 1, kYear);
}

}  // namespace dovetail
