// Settings that are well-formed, but that this cluster cannot honour.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "config/settings.hpp"

namespace dovetail {

struct ClusterOutline {
  /// All the lists lie beside each other. A gap in the node table has no cores.
  std::vector<std::int32_t> usable_cores;
  /// Separated by commas.
  std::vector<std::string> features;
  bool has_accounting = false;
  std::vector<std::string> names = {};
  /// As Gres= in slurm.conf.
  std::vector<std::string> gres = {};
};

/// Why both the controller and `dovetail check` refuse the settings, if they do.
std::optional<std::string> refusal_of(const Settings& settings, const ClusterOutline& cluster);

}  // namespace dovetail
