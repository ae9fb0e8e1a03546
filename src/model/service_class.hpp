#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/time.hpp"

namespace dovetail {

/// The same hours on some days of the week, in local time.
struct WeeklyWindow {
  static constexpr std::uint32_t kEveryDay = 0x7f;

  /// The days on which it opens: a bit for each, from Monday.
  std::uint32_t days = kEveryDay;
  /// After midnight. If it does not close later than it opens, it closes on the next day.
  Seconds opens = 0;
  Seconds closes = kDay;

  bool operator==(const WeeklyWindow&) const = default;
};

/// What a class is to get done. It goes first with as few jobs as that takes.
struct Goal {
  enum class Kind : std::uint8_t { velocity, throughput, deadline };

  Kind kind = Kind::velocity;
  /// Running jobs, jobs an hour, or seconds after midnight.
  std::int32_t value = 0;
  WeeklyWindow window = {};

  bool operator==(const Goal&) const = default;
};

/// A group that owns capacity, or has a share of what nobody owns.
struct ServiceClass {
  enum class Unit : std::uint8_t { node, core, gpu };

  std::string name;
  /// Any one of these admits a job. An account admits the accounts below it too.
  std::vector<std::string> accounts;
  std::vector<std::string> users;
  std::vector<std::string> groups;
  std::vector<std::string> qos;
  std::vector<std::string> partitions;
  /// How many nodes, cores or GPUs it owns, among the named nodes that meet the constraint.
  std::int32_t own = 0;
  Unit unit = Unit::node;
  /// Empty: GPUs of any type.
  std::string gpu_type;
  /// Empty: any node.
  std::vector<std::string> nodes;
  /// It owns those nodes whole. In a snapshot, `own` is what that comes to.
  bool owns_all = false;
  /// Node features joined by & and |. Empty: any node.
  std::string constraint;
  std::int32_t shares = 1;
  /// How long its jobs wait for a borrower to end by itself.
  Seconds reclaim_within = 0;
  /// How long a borrower has between its warning and its requeue.
  Seconds reclaim_grace = 0;
  bool lends = true;
  bool borrows = true;
  std::vector<Goal> goals;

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
  std::int32_t max_gpus = 0;
  std::int64_t max_memory_mb = 0;
  /// Waiting jobs past this many keep their place, but hold no booking.
  std::int32_t max_queued = 0;

  bool operator==(const SoftLimit&) const = default;
};

}  // namespace dovetail
