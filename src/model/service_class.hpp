#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/time.hpp"

namespace dovetail {

/// A group that owns capacity, or has a share of what nobody owns.
struct ServiceClass {
  enum class Unit : std::uint8_t { node, core };

  std::string name;
  /// Any one of these admits a job. An account admits the accounts below it too.
  std::vector<std::string> accounts;
  std::vector<std::string> users;
  std::vector<std::string> groups;
  /// How many nodes or cores it owns, among the nodes that meet the constraint.
  std::int32_t own = 0;
  Unit unit = Unit::node;
  /// Node features joined by & and |. Empty: any node.
  std::string constraint;
  std::int32_t shares = 1;
  /// How long its jobs wait for a borrower to end by itself.
  Seconds reclaim_within = 0;
  bool lends = true;
  bool borrows = true;

  bool operator==(const ServiceClass&) const = default;
};

/// A job past this waits behind all that are within theirs. Zero means no limit.
struct SoftLimit {
  enum class Scope : std::uint8_t { user, account, service_class };

  Scope scope = Scope::user;
  /// Empty: each one of the scope that has no limit of its own.
  std::string name;
  std::int32_t max_jobs = 0;
  std::int32_t max_cores = 0;

  bool operator==(const SoftLimit&) const = default;
};

}  // namespace dovetail
