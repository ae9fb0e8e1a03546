#pragma once

#include <vector>

#include "model/service_class.hpp"
#include "model/snapshot.hpp"
#include "replay/accounts.hpp"
#include "replay/cluster.hpp"
#include "replay/log.hpp"

namespace dovetail::replay {

/// dovetail.conf's service classes and soft limits, for the users and accounts of one log.
struct Classes {
  std::vector<ClassNodes> classes;
  std::vector<SoftLimit> soft_limits;
  /// Beside the log's jobs. Empty if there are neither classes nor limits.
  std::vector<Owner> owners;
};

/// Throws std::runtime_error if the cluster cannot honour what the classes own.
Classes classes_for(std::vector<ServiceClass> classes, std::vector<SoftLimit> limits,
                    const Log& log, const Accounts& accounts, const Cluster& cluster);

}  // namespace dovetail::replay
