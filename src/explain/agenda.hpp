// A plan in the form in which it is shown: what lies on the nodes, and when.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "explain/labels.hpp"
#include "explain/planned_cluster.hpp"

namespace dovetail::explain {

/// It points into the cluster that it was made from.
struct Item {
  enum class Kind : std::uint8_t { running, starts_now, planned, estimated };

  /// Null for what PrivateData hides.
  const JobFacts* job = nullptr;
  Kind kind = Kind::running;
  std::string partition;
  Interval time;
  std::span<const Share> layout;
  /// For a job that waits: what decides its start.
  std::string waits_for;
  /// Which of an array's waiting tasks it is, if that is known.
  std::optional<std::uint32_t> task = {};

  [[nodiscard]] bool is_first_task() const { return !task || *task == job->array_task; }
  [[nodiscard]] std::string label() const { return label_of(*job, task); }
  [[nodiscard]] std::int64_t cores() const;
};

/// When a waiting job will probably start.
struct LikelyStart {
  Seconds start = 0;
  /// The real start lies between these four times in five.
  Seconds earliest = 0;
  Seconds latest = 0;
  /// False if there is none, and the planned start stands in for all three.
  bool is_forecast = false;
};

/// Only an array's first waiting task has a forecast.
LikelyStart likely_start(const JobFacts& job, bool is_first_task, Seconds planned, Seconds now);

struct Unplanned {
  const JobFacts* job = nullptr;
  std::string cause;
};

struct Agenda {
  std::vector<Item> running;
  /// By their start.
  std::vector<Item> waiting;
  std::vector<Unplanned> unplanned;
  /// The running and waiting jobs that the filter leaves out. They still take their nodes.
  std::vector<Item> others;
};

/// Each is a list between commas, as for squeue. An empty one lets all jobs pass.
struct JobFilter {
  std::string users = {};
  std::string partitions = {};
  std::string accounts = {};
};

Agenda agenda_of(PlannedCluster& cluster, const JobFilter& filter = {});

/// "nodes", "licence matlab", "its begin time".
std::string waits_for(const Snapshot& snapshot, const Booking& booking);
std::string describe(const Pool& pool);
std::string describe(Omission::Cause cause);
/// Why a waiting job is not in the queue.
std::string describe_hold(const PlannedCluster& cluster, const JobFacts& job);
/// "a[1-4]".
std::string node_list(const Snapshot& snapshot, std::span<const Share> layout);

/// What the reader must know to judge an answer: what is hidden, missing or only a trial.
Names caveats_of(const Facts& facts);

}  // namespace dovetail::explain
