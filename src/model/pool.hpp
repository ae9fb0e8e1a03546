#pragma once

#include <cstdint>
#include <string>

namespace dovetail {

/// Something countable that belongs to no node: a licence, room under a limit, an array's throttle.
struct Pool {
  enum class Kind : std::uint8_t {
    licence,
    limit,
    throttle,
    /// Cores, and gpu_parts, that classes own or that none does.
    ownership,
    gpu_ownership,
    /// GrpTRESRunMins. A job takes its amount times the seconds that it still has to run.
    time_to_run,
  };

  Kind kind = Kind::licence;
  /// For people: "matlab", "GrpTRES cpu of account physics".
  std::string name;
  std::int64_t capacity = 0;
  /// A job may preempt others to get it: a licence under reclaim_licenses.
  bool reclaimable = false;

  [[nodiscard]] bool is_of_classes() const {
    return kind == Kind::ownership || kind == Kind::gpu_ownership;
  }
};

/// Slurm counts a node once, however many of a group's jobs share it. A job is therefore charged
/// its part of each node, in these units, which never holds back a job that Slurm would start.
inline constexpr std::int64_t kNodeParts = 1000;

/// What a job takes from a pool while it runs.
struct Claim {
  /// Anything but `fixed` is read off the job's layout.
  enum class Measure : std::uint8_t {
    fixed,
    cpus,
    memory_mb,
    node_parts,
    devices,
    cores,
    gpu_parts
  };

  /// In Snapshot::pools.
  std::uint32_t pool = 0;
  Measure measure = Measure::fixed;
  /// The amount if fixed; the slot for devices and gpu_parts.
  std::int64_t value = 1;
  /// False if the job counts towards the pool but need not wait for it, as under a QOS override.
  bool binding = true;

  bool operator==(const Claim&) const = default;
};

}  // namespace dovetail
