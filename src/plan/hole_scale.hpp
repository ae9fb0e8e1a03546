#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "model/node.hpp"
#include "model/request.hpp"
#include "plan/hole.hpp"
#include "plan/level.hpp"
#include "plan/queue_needs.hpp"
#include "plan/timeline.hpp"

namespace dovetail {

/// The counters of a node that an index goes by, besides cores and memory. Room that a job lacks in
/// one that the index does not know would stay for good, and be met by every search.
struct Counters {
  /// See Footprint::cpu_quota_slot.
  std::int32_t cpu_quota_slot = -1;
  std::size_t device_slot = kGpuSlot;

  static Counters for_job(const Footprint& footprint);
  bool operator==(const Counters&) const = default;
};

/// What the positions in Lengths stand for, in an index of like nodes.
class HoleScale {
 public:
  /// The needs must outlive the scale.
  HoleScale(std::span<const Node> nodes, std::span<const NodeIndex> members, Counters counters,
            const QueueNeeds& needs);

  [[nodiscard]] const Counters& counters() const { return counters_; }
  [[nodiscard]] Tenant tenant_of(const Tenancy& tenancy) const { return needs_.tenant_of(tenancy); }
  /// Those that the index's jobs could take.
  [[nodiscard]] std::int32_t cores_in(const Room& room) const {
    if (counters_.cpu_quota_slot < 0) return room.free.cores;
    const std::int32_t cpus = room.free.devices[static_cast<std::size_t>(counters_.cpu_quota_slot)];
    return std::min(room.free.cores, cpus / least_.threads_per_core);
  }
  /// For each amount, all bits set if it is free, and otherwise none.
  [[nodiscard]] Lengths free_in(const Room& room) const;
  /// The lengths, with what is free at their start.
  [[nodiscard]] Lengths starting_with(const Room& room, Lengths lengths) const {
    lengths[kFreeCores] = in_16_bits(cores_in(room));
    lengths[kFreeMemory] = in_16_bits(room.free.memory_mb >> memory_shift_);
    return lengths;
  }
  /// No more of the hole's cores than these last for as long as the test asks.
  [[nodiscard]] std::int32_t most_cores(const Hole& hole, const HoleTest& test) const;
  /// Nothing if no member is large enough.
  [[nodiscard]] std::optional<HoleTest> test_for(const Level& level, const Footprint& footprint,
                                                 const Tenancy& guest) const;

 private:
  static std::int16_t in_16_bits(std::int32_t amount) {
    return static_cast<std::int16_t>(std::min<std::int32_t>(amount, kMostTicks));
  }

  void choose_cores();
  void choose_memory();
  void choose_devices();

  const QueueNeeds& needs_;
  Counters counters_;
  /// A member, but with the least memory of any.
  Node least_;
  /// Of any member.
  Resources most_;
  /// The unit of kFreeMemory is two to this power, in megabytes.
  int memory_shift_ = 0;
  using Amounts = std::array<std::int32_t, Lengths().size()>;
  Amounts amounts_{};
};

}  // namespace dovetail
