// Whether the scheduler is well, and who has the cluster.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "explain/class_report.hpp"
#include "explain/idleness.hpp"

namespace dovetail::explain {

/// How the gap begins that a fault in dovetail.conf leaves in the facts.
inline constexpr std::string_view kFaultySettings =
    "The default settings are used, as there is a fault in ";

/// What the planner reports to sdiag. It counts only cycles in which a job waited.
struct Cycles {
  /// Zero if there has been none.
  Seconds last_at = 0;
  /// These count from sdiag's last reset.
  std::int64_t count = 0;
  double last_seconds = 0;
  double longest_seconds = 0;
  double total_seconds = 0;
  std::int64_t jobs_started = 0;
  std::int64_t jobs_backfilled = 0;
};

struct Holder {
  std::string user;
  CoresAndGpus held = {};
  /// What the user's waiting jobs have in the plan, in core-seconds and GPU-seconds.
  CoresAndGpus booked = {};
};

struct Status {
  /// In sentences. All is well if there is none.
  Names problems;
  /// Nothing for a saved snapshot.
  std::optional<Cycles> cycles;
  /// Jobs start only as the plan says, as far as that can be told from outside.
  bool gate_closed = false;
  CoresAndGpus total;
  Idleness idle;
  std::size_t running = 0;
  std::size_t planned = 0;
  std::size_t not_planned = 0;
  /// Of the waiting jobs: those that Slurm's own code will place.
  std::size_t left_to_ledger = 0;
  /// For how long the job has been eligible that has waited longest in the queue.
  Seconds longest_wait = 0;
  /// By the cores that they hold, and then by those that they have booked.
  std::vector<Holder> holders;
  std::vector<ClassReport> classes;
};

Status status_of(PlannedCluster& cluster, const std::optional<Cycles>& cycles);

}  // namespace dovetail::explain
