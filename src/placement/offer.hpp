#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "model/node.hpp"
#include "placement/shape.hpp"

namespace dovetail {

class GpuMix;

/// What one node has for a job, for as long as the job would run.
struct Offer {
  NodeIndex node = 0;
  /// See capacity_for.
  std::int32_t tasks = 0;
  Resources free;
  /// See node_cost.
  std::uint64_t cost = 0;
  /// Since when these cores are free.
  Seconds free_since = 0;
  bool required = false;
};

/// What the site and the job prefer, among layouts that start at the same time.
struct Preferences {
  bool least_loaded = false;
  bool busy_nodes_first = false;
  /// Blocks of this size are kept whole for other jobs.
  std::int32_t block_cores = 1;
  /// Zero: any number.
  std::int32_t max_switches = 0;
  /// For a serial job under pack_serial_at_end: the last node with room, however it fits.
  bool last_node_first = false;
  /// The jobs that GPUs should stay usable for. Null: any job at all.
  const GpuMix* gpu_mix = nullptr;

  bool operator==(const Preferences&) const = default;
};

/// Lower is better: nodes that are powered up, and then the lowest weight.
inline std::uint64_t node_cost(const Node& node) {
  return (node.boot_time > 0 ? std::uint64_t{1} << 32U : 0) + node.weight;
}

/// Compared in order; lower is better.
using Preference = std::array<std::int64_t, 10>;

/// How well the node suits a share of this many tasks.
Preference preference(const Shape& shape, const Node& node, const Offer& offer, std::int32_t tasks,
                      const Preferences& preferences);

}  // namespace dovetail
