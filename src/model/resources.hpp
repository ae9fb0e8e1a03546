#pragma once

#include <algorithm>
#include <array>
#include <bit>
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
    combine(other, [](std::int32_t own, std::int32_t more) { return own + more; });
    return *this;
  }

  /// Stops at zero: preemption and oversubscription book more than a node has.
  void take(const Resources& other) {
    combine(other, [](std::int32_t own, std::int32_t taken) { return std::max(0, own - taken); });
  }

  /// Keeps the smaller amount of each resource.
  void limit_to(const Resources& other) {
    combine(other, [](std::int32_t own, std::int32_t most) { return std::min(own, most); });
  }

  /// Keeps the larger amount of each resource.
  void raise_to(const Resources& other) {
    combine(other, [](std::int32_t own, std::int32_t least) { return std::max(own, least); });
  }

  [[nodiscard]] bool covers(const Resources& need) const {
    const auto own = std::bit_cast<Amounts>(*this);
    const auto needed = std::bit_cast<Amounts>(need);
    std::int32_t lacking = 0;
    for (std::size_t i = 0; i < own.size(); ++i) lacking |= own[i] < needed[i] ? -1 : 0;
    return lacking == 0;
  }

  auto operator<=>(const Resources&) const = default;

 private:
  /// The planner's inner loops are here, and over one array they become vector instructions.
  using Amounts = std::array<std::int32_t, 2 + kDeviceSlots>;

  void combine(const Resources& other, auto operation) {
    auto own = std::bit_cast<Amounts>(*this);
    const auto others = std::bit_cast<Amounts>(other);
    for (std::size_t i = 0; i < own.size(); ++i) own[i] = operation(own[i], others[i]);
    *this = std::bit_cast<Resources>(own);
  }
};

}  // namespace dovetail
