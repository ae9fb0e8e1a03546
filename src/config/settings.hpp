// dovetail.conf; doc/dovetail.conf.5 describes it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "config/error.hpp"
#include "config/file.hpp"
#include "model/rules.hpp"
#include "model/service_class.hpp"
#include "model/time.hpp"

namespace dovetail {

struct Settings {
  enum class Ordering : std::uint8_t { standard, responsive, promise };
  enum class StartTimes : std::uint8_t { planned, likely };

  PlacementRules rules;
  /// Complete: what a partition's lines leave out comes from `rules`.
  std::map<std::string, PlacementRules, std::less<>> partition_rules;
  /// How many blocked jobs are protected. Zero: all.
  std::uint32_t reservation_depth = 0;
  /// False if reservation_depth is the policy's own.
  bool depth_is_given = false;
  Ordering policy = Ordering::standard;
  /// If it is not given, it follows from Slurm's weights.
  std::optional<std::uint32_t> responsive_weight;
  /// How far away a new promise lies, and how far later arrivals may push a booked start back.
  Seconds promise_slack = 2 * kDay;
  /// What squeue --start shows.
  StartTimes start_times = StartTimes::planned;
  /// The partitions with Coschedule=yes.
  std::set<std::string, std::less<>> coscheduled;
  /// In the file's order. Account names are in lower case, as Slurm keeps them.
  std::vector<ServiceClass> classes;
  std::vector<SoftLimit> soft_limits;
  /// See core_domains.
  std::vector<std::vector<int>> topologies;
  /// Positions in topologies, by node name.
  std::map<std::string, std::size_t, std::less<>> node_topologies;

  /// Whether small and short jobs go first.
  [[nodiscard]] bool orders_responsively() const { return policy != Ordering::standard; }
  [[nodiscard]] const PlacementRules& rules_for(std::string_view partition) const;

  /// A domain number from 0 for each core in Slurm's order, or null if no topology is given. The
  /// file may describe another kind of node: compare the size with the node's cores.
  [[nodiscard]] const std::vector<int>* core_domains(std::string_view node_name) const;

  bool operator==(const Settings&) const = default;
};

/// `file` names the text in errors, and relative paths start beside it. Throws ConfigError.
Settings parse_settings(std::string_view contents, const std::string& file = "dovetail.conf",
                        const FileSource& files = from_disk);

/// No file means the defaults. Throws ConfigError.
Settings load_settings(const std::string& path, const FileSource& files = from_disk);

}  // namespace dovetail
