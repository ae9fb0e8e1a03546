#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <tuple>
#include <unordered_set>
#include <vector>

#include "model/snapshot.hpp"
#include "plan/backfill_counters.hpp"
#include "plan/booking_budget.hpp"
#include "plan/fallbacks.hpp"
#include "plan/kept_plan.hpp"
#include "plan/plan.hpp"
#include "plan/policy.hpp"
#include "plan/slot_finder.hpp"
#include "plan/starter.hpp"

namespace dovetail {

/// Gives each job of the queue, in order, the earliest slot that delays no job ahead of it.
/// Without a starter, every start is taken to succeed.
Plan make_plan(const Snapshot& snapshot, const BackfillPolicy& policy,
               const Previous& previous = {}, Starter* starter = nullptr);

/// make_plan in steps, for those who want to look at the calendar as one job sees it.
class Planner {
 public:
  Planner(const Snapshot& snapshot, const BackfillPolicy& policy, const Previous& previous = {},
          Starter* starter = nullptr);
  Planner(const Planner&) = delete;
  Planner& operator=(const Planner&) = delete;

  /// Plans the queue up to, but not including, this entry.
  void plan_until(std::size_t entry);
  /// The same, but only for as long as has_room() holds, which is asked now and then. Returns
  /// whether it holds at the end. Bookings never give room back, so a job that has none will not
  /// find any further on.
  bool plan_while(std::size_t entry, const std::function<bool()>& has_room);
  /// For a job that is not in the queue: books the fallbacks that one of this rank must respect.
  void keep_promises_from(const Rank& rank) { fallbacks_.book_for(rank); }
  /// Plans only as much as it takes to make every start, but the first `in_order` entries in any
  /// case. The rest of the plan starts nothing, and has no use for the starter.
  void plan_starts(std::size_t in_order = kAlwaysInOrder);
  /// Plans a few more jobs. Returns false once finish() has little left to do.
  bool advance();
  /// Plans the rest, adds the estimates, and gives the plan away.
  Plan finish();

  [[nodiscard]] const Plan& plan() const& { return plan_; }
  [[nodiscard]] Plan plan() && { return std::move(plan_); }
  SlotFinder& finder() { return finder_; }

 private:
  /// To ask whether these could start would take about as long as to plan them.
  static constexpr std::size_t kAlwaysInOrder = 500;

  /// Neighbouring entries of the queue: alternatives of one job, of which the earliest wins.
  struct Entries {
    std::uint32_t first = 0;
    std::uint32_t count = 1;
  };
  /// What has been done for a job so far, under any of its entries.
  struct Progress {
    std::uint32_t started = 0;
    std::uint32_t planned = 0;
    /// How many of its tasks have counted towards bf_max_job_user and its kin.
    std::uint32_t counted = 0;
    /// In the plan, of the last that was planned; of its first component.
    std::size_t booking = 0;
    /// Those of the previous plan that the next ones are compared with, one for each component.
    std::span<const Booking> previous;

    [[nodiscard]] std::uint32_t served() const { return started + planned; }
  };
  /// Under `starts`, a job starts now or gets nothing.
  enum class Pass : std::uint8_t { bookings, starts, estimates };
  enum class Step : std::uint8_t { none, taken, refused };
  using Slots = std::vector<Slot>;
  struct Contenders;

  [[nodiscard]] Entries entries_at(std::size_t entry) const;
  void load_ahead();
  /// Lets the starter give up its locks, or end the plan.
  bool carry_on();
  void plan_job(Entries entries, Pass pass);
  Step plan_task(Entries entries, Pass pass, Progress& progress);
  /// Whether holds(entry, its first component) is true for any of the entries.
  [[nodiscard]] bool any_lead(Entries entries, const auto& holds) const {
    for (std::uint32_t entry = entries.first; entry < entries.first + entries.count; ++entry) {
      if (holds(entry, snapshot_.component_at(entry))) return true;
    }
    return false;
  }
  Step try_sooner(Entries entries, Pass pass, Progress& progress);
  [[nodiscard]] bool has_room_now(Entries entries, Seconds length);
  [[nodiscard]] std::vector<std::uint32_t> bookings_of_preemptors(const Component& job) const;
  void start_due_jobs(std::size_t from);
  [[nodiscard]] Contenders unplanned_jobs() const;
  void start_beside_burst(std::uint32_t entry);
  void sift(Contenders& contenders, std::optional<std::uint32_t> held_up_nodes = {});
  [[nodiscard]] bool could_start_by(Entries entries, Seconds time, Contenders& contenders);
  [[nodiscard]] bool is_contested(Entries entries, Contenders& contenders);
  void restore_order();
  [[nodiscard]] bool is_for_the_host(std::uint32_t entry);
  void show_fallbacks(Entries entries, Progress& progress);
  Step try_task(Entries entries, Pass pass, Progress& progress);
  void leave_without_slot(Entries entries, Pass pass, const Progress& progress);
  [[nodiscard]] bool may_wait(std::uint32_t entry, Pass pass, const Progress& progress) const;
  Slots find_slots(Entries entries, Pass pass, const Progress& progress);
  Slots find_for_entry(std::uint32_t entry, Pass pass, const Progress& progress, Seconds until);
  bool start_anywhere(Entries entries, Progress& progress);
  bool ends_plan(const Outcome& outcome, std::uint32_t entry);
  Step start(Slots& slots, Progress& progress);
  void record(Slots slots, Progress& progress);
  void omit(Entries entries, Omission::Cause cause);

  const Snapshot& snapshot_;
  BackfillPolicy policy_;
  Starter* starter_;
  SlotFinder finder_;
  FallbackBookings fallbacks_;
  BackfillCounters counters_;
  BookingBudget budget_;
  KeptPlan kept_;
  Plan plan_;
  std::size_t next_entry_ = 0;
  std::size_t loaded_until_ = 0;
  /// In to_estimate_, once all bookings are made.
  std::optional<std::size_t> next_estimate_;
  /// The entry at which the starter has had enough.
  std::optional<std::uint32_t> burst_;
  bool has_blocked_job_ = false;
  bool has_started_out_of_turn_ = false;
  bool starts_are_over_ = false;
  /// Beside Snapshot::waiting.
  std::vector<Progress> progress_;
  std::vector<Entries> to_estimate_;
  /// By Component::preemptor: where its bookings are in the calendar's log.
  std::map<std::int32_t, std::vector<std::uint32_t>> preemptors_;
  /// The entries that the starter has refused: in their slots, and outside the plan.
  std::unordered_set<std::uint32_t> refused_;
  std::unordered_set<std::uint32_t> refused_anywhere_;
  /// By request, reservation and owner: the shortest limit for which the starter found no room.
  std::map<std::tuple<std::uint32_t, std::int32_t, Owner>, Seconds> unplaceable_;
};

}  // namespace dovetail
