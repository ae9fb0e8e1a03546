#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <tuple>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "model/snapshot.hpp"
#include "plan/backfill_counters.hpp"
#include "plan/plan.hpp"
#include "plan/policy.hpp"
#include "plan/slot_finder.hpp"
#include "plan/starter.hpp"

namespace dovetail {

/// Of one array, only this many tasks that cannot start now are planned.
inline constexpr std::uint32_t kMaxPlannedArrayTasks = 10'000;
/// Past this many bookings, jobs may still start at once, but get no start time.
inline constexpr std::size_t kMaxBookings = 500'000;
/// The same for the nodes of all bookings together, on which a plan's memory depends.
inline constexpr std::size_t kMaxBookedShares = 2'000'000;

/// Gives each job of the queue, in order, the earliest slot that delays no job ahead of it.
/// A waiting job leaves its nodes of the previous plan only for an earlier start.
/// Without a starter, every start is taken to succeed.
Plan make_plan(const Snapshot& snapshot, const BackfillPolicy& policy,
               const Plan* previous = nullptr, Starter* starter = nullptr);

/// make_plan in steps, for those who want to look at the calendar as one job sees it.
class Planner {
 public:
  Planner(const Snapshot& snapshot, const BackfillPolicy& policy, const Plan* previous = nullptr,
          Starter* starter = nullptr);
  Planner(const Planner&) = delete;
  Planner& operator=(const Planner&) = delete;

  /// Plans the queue up to, but not including, this entry.
  void plan_until(std::size_t entry);
  /// Plans the rest, adds the estimates, and gives the plan away.
  Plan finish();

  [[nodiscard]] const Plan& plan() const { return plan_; }
  SlotFinder& finder() { return finder_; }

 private:
  /// Neighbouring entries of the queue: a job's alternatives, or a heterogeneous job's components.
  struct Entries {
    std::uint32_t first = 0;
    std::uint32_t count = 1;
  };
  /// What has been done for a job so far, under any of its entries.
  struct Progress {
    std::uint32_t started = 0;
    std::uint32_t planned = 0;
    /// In the plan, of the last that was planned.
    std::size_t booking = 0;
    /// In the previous plan: the booking to compare the next one with.
    const Booking* previous = nullptr;
  };
  /// Under `starts`, a job starts now or gets nothing.
  enum class Pass : std::uint8_t { bookings, starts, estimates };
  enum class Step : std::uint8_t { none, taken, refused };
  using Slots = std::vector<Slot>;

  [[nodiscard]] Entries entries_at(std::size_t entry) const;
  void plan_job(Entries entries, Pass pass);
  [[nodiscard]] bool is_next_in_line(Entries entries) const;
  [[nodiscard]] bool is_refused(Entries entries) const;
  Step plan_copy(Entries entries, Pass pass, Progress& progress);
  [[nodiscard]] bool is_full() const {
    return plan_.bookings.size() >= kMaxBookings || shares_ >= kMaxBookedShares;
  }
  [[nodiscard]] bool books(Pass pass, const Component& job) const;
  Slots find_slots(Entries entries, Pass pass, const Progress& progress);
  std::optional<Slot> find_for_entry(std::uint32_t entry, Pass pass, const Progress& progress,
                                     Seconds before);
  bool start_anywhere(Entries entries, Progress& progress);
  Step start(Slots& slots, Progress& progress);
  void record(Booking booking, Progress& progress);
  void omit(Entries entries, Omission::Cause cause);

  const Snapshot& snapshot_;
  BackfillPolicy policy_;
  const Plan* previous_;
  Starter* starter_;
  SlotFinder finder_;
  BackfillCounters counters_;
  Plan plan_;
  std::size_t next_entry_ = 0;
  std::size_t shares_ = 0;
  bool has_blocked_job_ = false;
  std::unordered_map<JobId, Progress> progress_;
  std::vector<Entries> to_estimate_;
  /// The entries that the starter has refused: in their slots, and outside the plan.
  std::unordered_set<std::uint32_t> refused_;
  std::unordered_set<std::uint32_t> refused_anywhere_;
  /// By request, reservation and owner: the shortest limit for which the starter found no room.
  std::map<std::tuple<std::uint32_t, std::int32_t, Owner>, Seconds> unplaceable_;
};

}  // namespace dovetail
