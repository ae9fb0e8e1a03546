#pragma once

#include <algorithm>
#include <array>
#include <compare>
#include <cstddef>
#include <cstdint>

namespace dovetail {

/// Counters of a node besides cores and memory. DeviceCatalog says which holds what.
inline constexpr std::size_t kDeviceSlots = 6;
/// GPUs of any type.
inline constexpr std::size_t kGpuSlot = 0;
using Devices = std::array<std::int32_t, kDeviceSlots>;

/// An amount of one node. Cores are physical cores.
struct Resources {
  std::int32_t cores = 0;
  std::int32_t memory_mb = 0;
  Devices devices{};

  [[nodiscard]] std::int32_t gpus() const { return devices[kGpuSlot]; }

  Resources& operator+=(const Resources& other) {
    cores += other.cores;
    memory_mb += other.memory_mb;
    for (std::size_t slot = 0; slot < kDeviceSlots; ++slot) devices[slot] += other.devices[slot];
    return *this;
  }

  /// Stops at zero: preemption and oversubscription book more than a node has.
  void take(const Resources& other) {
    cores = std::max(0, cores - other.cores);
    memory_mb = std::max(0, memory_mb - other.memory_mb);
    for (std::size_t slot = 0; slot < kDeviceSlots; ++slot) {
      devices[slot] = std::max(0, devices[slot] - other.devices[slot]);
    }
  }

  /// Keeps the smaller amount of each resource.
  void limit_to(const Resources& other) {
    cores = std::min(cores, other.cores);
    memory_mb = std::min(memory_mb, other.memory_mb);
    for (std::size_t slot = 0; slot < kDeviceSlots; ++slot) {
      devices[slot] = std::min(devices[slot], other.devices[slot]);
    }
  }

  [[nodiscard]] bool covers(const Resources& need) const {
    if (cores < need.cores || memory_mb < need.memory_mb) return false;
    for (std::size_t slot = 0; slot < kDeviceSlots; ++slot) {
      if (devices[slot] < need.devices[slot]) return false;
    }
    return true;
  }

  auto operator<=>(const Resources&) const = default;
};

}  // namespace dovetail
