#include "plan/hole_scale.hpp"

#include <algorithm>

#include "placement/footprint.hpp"

namespace dovetail {

Counters Counters::for_job(const Footprint& footprint) {
  for (std::size_t slot = 0; slot < kDeviceSlots; ++slot) {
    if (footprint.devices_per_node[slot] > 0 || footprint.devices_per_task[slot] > 0)
      return {footprint.cpu_quota_slot, slot};
  }
  return {footprint.cpu_quota_slot};
}

/// A job is tested against the largest amount that it reaches, so these are what jobs often ask
/// for.
HoleScale::HoleScale(std::span<const Node> nodes, std::span<const NodeIndex> members,
                     Counters counters, const QueueNeeds& needs)
    : needs_(needs), counters_(counters), least_(nodes[members.front()]) {
  least_.threads_per_core = std::max(1, least_.threads_per_core);
  for (const NodeIndex node : members) {
    most_.raise_to(nodes[node].capacity);
    least_.capacity.limit_to(nodes[node].capacity);
  }
  choose_cores();
  choose_memory();
  choose_devices();
  std::fill(amounts_.begin() + kAlone, amounts_.end(), 1);
  while (most_.memory_mb >> memory_shift_ > kMostTicks) ++memory_shift_;
}

void HoleScale::choose_cores() {
  constexpr std::array kCommonestFirst{1,  2,  4, 8, 16, 32, 64, 128, 12, 24, 3,  6,
                                       48, 96, 5, 7, 10, 20, 36, 14,  18, 9,  11, 13};
  std::fill_n(amounts_.begin(), kFirstMemory, most_.cores);
  std::size_t count = 0;
  for (const std::int32_t common : kCommonestFirst) {
    if (common < most_.cores && count + 1 < kFirstMemory) amounts_[count++] = common;
  }
  std::sort(amounts_.begin(), amounts_.begin() + kFirstMemory);
}

/// Crumbs of memory just below a common need stay for good, and every search would meet them.
void HoleScale::choose_memory() {
  constexpr std::array kIn256ths{8, 30, 92, 16, 56, 160, 4, 42, 124, 22, 2};
  std::size_t count = kFirstMemory;
  if (needs_.any_takes_all_memory()) amounts_[count++] = least_.capacity.memory_mb;
  for (const std::int32_t common : needs_.common_memory_mb()) {
    if (common <= most_.memory_mb) amounts_[count++] = common;
  }
  for (std::size_t i = 0; count < kFirstDevices; ++i)
    amounts_[count++] = most_.memory_mb / 256 * kIn256ths.at(i);
  std::sort(amounts_.begin() + kFirstMemory, amounts_.begin() + kFirstDevices);
}

/// 1, 2, 4 and 8 of few devices. Of many: one, an eighth, a quarter and a half.
void HoleScale::choose_devices() {
  const std::int32_t unit = std::max(1, most_.devices[counters_.device_slot] / 16);
  amounts_[kFirstDevices] = 1;
  for (std::size_t i = kFirstDevices + 1; i < kAlone; ++i)
    amounts_[i] = unit << (i - kFirstDevices);
}

Lengths HoleScale::free_in(const Room& room) const {
  Amounts free{};
  std::fill(free.begin(), free.begin() + kFirstMemory, cores_in(room));
  std::fill(free.begin() + kFirstMemory, free.begin() + kFirstDevices, room.free.memory_mb);
  std::fill(free.begin() + kFirstDevices, free.begin() + kAlone,
            room.free.devices[counters_.device_slot]);
  const Tenant tenant = tenant_of(room.tenancy);
  free[kAlone] = tenant.id == Tenant::kNobody || needs_.wants_to_be_alone(tenant) ? 1 : 0;
  Lengths is_free{};
  for (std::size_t i = 0; i < free.size(); ++i) is_free[i] = free[i] >= amounts_[i] ? -1 : 0;
  return is_free;
}

std::int32_t HoleScale::most_cores(const Hole& hole, const HoleTest& test) const {
  const Ticks ticks = test.ticks_from(hole.start);
  std::size_t lasting = 0;
  for (std::size_t i = 0; i < kFirstMemory; ++i) lasting += (*hole.lengths)[i] >= ticks ? 1U : 0U;
  const std::int32_t free = hole.cores < kMostTicks ? hole.cores : most_.cores;
  return lasting == kFirstMemory ? free : std::min(free, amounts_[lasting] - 1);
}

std::optional<HoleTest> HoleScale::test_for(const Level& level, const Footprint& footprint,
                                            const Tenancy& guest) const {
  // Sockets, threads and --mem=0 come to more on some kinds of node than on others.
  Resources need = level.tasks > 0 ? cores_and_memory(footprint, least_, level.tasks) : Resources{};
  need.raise_to(level.need);
  if (need.cores > most_.cores || need.memory_mb > most_.memory_mb) return std::nullopt;
  if (level.whole_node) need.cores = most_.cores;
  HoleTest test{.cores = in_16_bits(need.cores),
                .memory = in_16_bits(need.memory_mb >> memory_shift_)};
  const auto reached = [&](std::size_t first, std::size_t end, std::int32_t amount) {
    std::size_t past = first;
    while (past < end && amounts_[past] <= amount) ++past;
    return static_cast<std::uint8_t>(past > first ? past - 1 : 0);
  };
  test.amounts = {reached(0, kFirstMemory, need.cores),
                  reached(kFirstMemory, kFirstDevices, need.memory_mb),
                  reached(kFirstDevices, kAlone, need.devices[counters_.device_slot])};
  const Tenant tenant = tenant_of(guest);
  if (tenant.exclusive != 0 && needs_.wants_to_be_alone(tenant)) test.amounts[3] = kAlone;
  return test;
}

}  // namespace dovetail
