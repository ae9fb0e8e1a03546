#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/node.hpp"
#include "model/pool.hpp"
#include "model/time.hpp"

namespace dovetail {

inline constexpr std::int32_t kNoReservation = -1;

/// One of Slurm's advance reservations.
struct Reservation {
  std::string name;
  /// Ascending; several if it recurs.
  std::vector<Interval> windows;
  NodeSet nodes;
  /// Beside nodes, for a reservation of cores; empty for whole nodes.
  std::vector<std::int32_t> cores;
  std::vector<Claim> licences;
  bool maintenance = false;
  bool may_overlap = false;
  /// Its jobs may also run outside its nodes and windows.
  bool flex = false;
  /// Its jobs may use any node: it reserves only licences.
  bool any_nodes = false;
  /// How long its jobs may run past its end.
  Seconds overrun = 0;
  /// MaxStartDelay: jobs that leave within this time may borrow it.
  Seconds max_start_delay = 0;

  /// Whether its jobs have only the cores that it lists.
  [[nodiscard]] bool confines_to_cores() const { return !cores.empty() && !flex; }
  bool operator==(const Reservation&) const = default;
};

}  // namespace dovetail
