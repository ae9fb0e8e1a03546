// The planner against slow and simple counterparts.
#include <algorithm>
#include <functional>
#include <numeric>
#include <string>
#include <vector>

#include "plan/planner.hpp"
#include "plan/promises.hpp"
#include "unit/cluster_builder.hpp"
#include "unit/plan_checker.hpp"
#include "unit/scenario.hpp"

using namespace dovetail;
using namespace dovetail::test;

namespace {

/// The planner under test.
using Planning = std::function<Plan(const Snapshot&, const BackfillPolicy&, const Plan*)>;

Plan real_plan(const Snapshot& snapshot, const BackfillPolicy& policy, const Plan* previous) {
  return make_plan(snapshot, policy, {previous});
}

std::string earliest_start_trial(Dice& dice, Size size, const Planning& planning) {
  const Scenario scenario(dice, Variety::everything, size, size == Size::large ? 25 : 12);
  const Snapshot snapshot = scenario.snapshot();
  const BackfillPolicy policy{.spare_nodes = 1, .first_bookings = dice.one_in(2) ? 0U : 500U};
  const Plan plan = planning(snapshot, policy, nullptr);
  return scenario.with(find_forgotten_job(snapshot, plan) + find_needless_wait(snapshot, plan));
}

std::string safety_trial(Dice& dice, Size size, const Planning& planning) {
  const Scenario scenario(dice, Variety::everything, size, size == Size::large ? 40 : 12);
  const Snapshot snapshot = scenario.snapshot();
  const BackfillPolicy policy{.reservation_depth = dice.one_in(4) ? 2U : 0U};
  const auto plan_of = [&](const Snapshot& state) { return planning(state, policy, nullptr); };
  const Plan plan = plan_of(snapshot);
  const std::size_t head = dice.roll(0, static_cast<int>(snapshot.queue.size()));
  return scenario.with(find_forgotten_job(snapshot, plan) + find_overbooking(snapshot, plan) +
                       find_delay_by_lesser_job(snapshot, plan, head, plan_of));
}

std::string describe(const Booking& booking) {
  return test::describe(booking.layout) + " at " +
         std::to_string((booking.time.start - kNow) / kMinute);
}

/// Runs a queue of fixed ranks, whose jobs arrive one by one at its tail. The jobs that run at the
/// beginning can be preempted.
class Churn {
 public:
  Churn(Dice& dice, const Snapshot& snapshot, bool ends_early)
      : dice_(dice), state_(snapshot), ends_early_(ends_early), arrivals_(snapshot.waiting) {
    // Slurm wants room for a job's whole limit, but only the part before the cut is booked.
    for (Reservation& reservation : state_.reservations) reservation.overrun = kYear;
    // What a reservation's job uses of it counts twice for all other jobs. So its jobs rank first,
    // as in Slurm's queue, and two reservations share nothing.
    std::ranges::stable_partition(arrivals_, [](const WaitingJob& job) {
      return std::ranges::any_of(components_of(job),
                                 [](const Component& each) { return each.reservation >= 0; });
    });
    for (Reservation& reservation : state_.reservations) {
      if (state_.reservations.size() == 1) break;
      reservation.licences.clear();
      reservation.maintenance = reservation.may_overlap = false;
    }
    std::ranges::reverse(arrivals_);
    state_.queue.clear();
    state_.waiting.clear();
  }

  std::string run(const Planning& planning) {
    Plan previous;
    for (int cycle = 0; cycle < 25; ++cycle) {
      for (int count = dice_.roll(0, 3); count > 0 && !arrivals_.empty(); --count) {
        for (const Component& each : components_of(arrivals_.back()))
          enqueue(state_, each, 1, arrivals_.back().id);
        arrivals_.pop_back();
      }
      Plan plan = planning(state_, {}, &previous);
      const std::string fault = find_forgotten_job(state_, plan) + find_slip(previous, plan);
      if (!fault.empty()) {
        return fault + " at minute " + std::to_string((state_.now - kNow) / kMinute);
      }
      advance(plan);
      previous = std::move(plan);
    }
    return "";
  }

 private:
  static const Booking* booking_of(const Plan& plan, JobId job) {
    const auto found = std::ranges::find(plan.bookings, job, &Booking::job);
    return found == plan.bookings.end() ? nullptr : &*found;
  }

  static const std::vector<Component>& components_of(const WaitingJob& job) {
    return job.alternatives.front().components;
  }

  [[nodiscard]] std::string find_slip(const Plan& before, const Plan& after) const {
    std::vector<Interval> moved_ahead;
    for (const WaitingJob& waiting : state_.waiting) {
      const bool displaced = std::ranges::any_of(components_of(waiting), [&](const Component& job) {
        const Booking* old = booking_of(before, job.id);
        return old != nullptr && std::ranges::any_of(moved_ahead, [&](const Interval& time) {
                 return time.overlaps(old->time);
               });
      });
      const bool may_move = has_gained_room_ || !moved_ahead.empty();
      for (const Component& job : components_of(waiting)) {
        const Booking* old = booking_of(before, job.id);
        const Booking* fresh = booking_of(after, job.id);
        const bool slips =
            old != nullptr && (fresh == nullptr || fresh->time.start > old->time.start);
        if (slips && !displaced) return fault_of(*old, "slips");
        if (fresh == nullptr) continue;
        if (old != nullptr && old->time == fresh->time && old->layout == fresh->layout) continue;
        // The search for a heterogeneous job does not try every slot, so it may find one later on.
        const bool is_excused =
            old == nullptr || may_move ||
            (fresh->started && fresh->time.start == old->time.start) ||
            (components_of(waiting).size() > 1 && fresh->time.start < old->time.start);
        if (!is_excused)
          return fault_of(*old, "moves from " + describe(*old) + " to " + describe(*fresh));
        moved_ahead.push_back({fresh->time.start, fresh->time.end + job.time_limit});
      }
    }
    return "";
  }

  void advance(const Plan& plan) {
    Seconds next = state_.now + dice_.roll(1, 30) * kMinute;
    // A victim ends early in any case.
    has_gained_room_ = ends_early_;
    for (const Booking& booking : plan.bookings) {
      for (const std::uint32_t victim : booking.victims) state_.running[victim].end = state_.now;
      has_gained_room_ |= !booking.victims.empty();
      const Component& job = state_.component_of(booking);
      if (!booking.started) next = std::min(next, booking.time.start);
      if (!booking.started) continue;
      state_.running.push_back({job.id, job.owner, state_.now, booking.time.end, booking.layout,
                                job.claims, job.reservation});
    }
    dequeue_if(state_, [&](const Component& job) {
      const Booking* booking = booking_of(plan, job.id);
      return booking == nullptr || booking->started || (ends_early_ && dice_.one_in(30));
    });
    std::erase_if(state_.running, [&](const RunningJob& job) {
      return job.end <= next || (ends_early_ && dice_.one_in(5));
    });
    for (std::vector<std::uint32_t>& victims : state_.victim_sets) {
      victims.resize(std::ranges::count(state_.running, kNow - kHour, &RunningJob::start));
      std::iota(victims.begin(), victims.end(), 0);
    }
    state_.now = next;
  }

  Dice& dice_;
  Snapshot state_;
  bool ends_early_;
  bool has_gained_room_ = false;
  std::vector<WaitingJob> arrivals_;
};

template <bool kEndsEarly>
std::string churn_trial(Dice& dice, Size size, const Planning& planning) {
  const Scenario scenario(dice, Variety::steady, size, 25);
  return scenario.with(Churn(dice, scenario.snapshot(), kEndsEarly).run(planning));
}

/// Jobs arrive at random ranks and end early at random. A job that misses its time shows
/// as a broken promise in the next cycle.
std::string promise_trial(Dice& dice, Size size, const Planning& planning) {
  const Scenario scenario(dice, Variety::steady, size, 20);
  Snapshot state = scenario.snapshot();
  // What a reservation's job uses counts twice for others, and a preemptor is of a higher tier.
  dequeue_if(state, [](const Component& job) { return job.reservation >= 0; });
  for_each_component(state, [](Component& job) { job.victim_set = -1; });
  std::vector<WaitingJob> arrivals = std::exchange(state.waiting, {});
  const Seconds slack = dice.roll(0, 3) * 40 * kMinute;
  Promises promises;
  for (int cycle = 0; cycle < 60; ++cycle) {
    if (!arrivals.empty() && dice.one_in(2)) {
      state.waiting.push_back(std::move(arrivals.back()));
      arrivals.pop_back();
    }
    for_each_component(state, [&](Component& job) { job.rank.priority = dice.roll(1, 9); });
    order_queue(state);
    const std::vector<BrokenPromise> broken = keep_promises(state, slack, promises);
    if (!broken.empty())
      return scenario.with("the promise to job " + std::to_string(broken[0].job) +
                           " is broken at minute " + std::to_string((state.now - kNow) / kMinute) +
                           ", for " + std::to_string((broken[0].promised - kNow) / kMinute));
    const Plan plan = planning(state, {.reservation_depth = 1}, nullptr);
    promises.note_starts(plan);
    for (const Booking& booking : plan.bookings) {
      if (!booking.started) continue;
      const Component& job = state.component_of(booking);
      state.running.push_back(
          {job.id, job.owner, state.now, booking.time.end, booking.layout, job.claims});
      if (booking.component == 0) --state.waiting[state.queue[booking.entry].job].copies;
    }
    std::erase_if(state.waiting, [](const WaitingJob& job) { return job.copies == 0; });
    Seconds next = state.now + dice.roll(1, 30) * kMinute;
    for (const WaitingJob& job : state.waiting) {
      for (const Fallback& fallback : job.fallbacks) {
        if (fallback.start > state.now) next = std::min(next, fallback.start);
      }
    }
    std::erase_if(state.running,
                  [&](const RunningJob& job) { return job.end <= next || dice.one_in(8); });
    state.now = next;
  }
  return "";
}

using Trial = std::string (*)(Dice&, Size, const Planning&);

void check_planner(Trial trial, int small, int large) {
  check_trials(small, [&](Dice& dice) { return trial(dice, Size::small, real_plan); });
  check_trials(large, [&](Dice& dice) { return trial(dice, Size::large, real_plan); });
}

/// Expects some scenario to show the fault, which has this in its message.
void expect_caught(Trial trial, const Planning& broken, const std::string& words) {
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    Dice dice(seed);
    if (trial(dice, Size::small, broken).find(words) != std::string::npos) return;
  }
  ck_abort_msg("no trial says \"%s\"", words.c_str());
}

/// A planner that misreads the snapshot.
Planning misreading(void (*change)(Snapshot&)) {
  return [change](Snapshot snapshot, const BackfillPolicy& policy, const Plan* previous) {
    change(snapshot);
    return make_plan(snapshot, policy, {previous});
  };
}

}  // namespace

TEST(the_planner_agrees_with_a_naive_one) { check_planner(earliest_start_trial, 200, 6); }

TEST(no_job_overbooks_or_delays_one_ahead_of_it) { check_planner(safety_trial, 300, 8); }

TEST(no_start_moves_while_jobs_run_to_their_limits) { check_planner(churn_trial<false>, 60, 2); }

TEST(a_start_slips_only_for_a_job_ahead_of_it) { check_planner(churn_trial<true>, 60, 2); }

TEST(no_promise_is_broken_while_jobs_keep_their_limits) { check_planner(promise_trial, 60, 2); }

TEST(the_properties_catch_a_planner_that_ignores_promises) {
  const Planning forgetful = misreading([](Snapshot& snapshot) {
    for (WaitingJob& job : snapshot.waiting) job.fallbacks.clear();
  });
  expect_caught(promise_trial, forgetful, "is broken");
}

TEST(every_property_catches_an_empty_plan) {
  for (const Trial trial :
       {earliest_start_trial, safety_trial, churn_trial<false>, churn_trial<true>}) {
    expect_caught(
        trial, [](const auto&... /*input*/) { return Plan{}; }, "is forgotten");
  }
}

TEST(the_properties_catch_a_planner_that_waits_too_long) {
  const Planning cautious = misreading([](Snapshot& snapshot) {
    for (RunningJob& job : snapshot.running) job.end += kMinute;
  });
  const Planning peaceful = misreading([](Snapshot& snapshot) {
    for_each_component(snapshot, [](Component& job) { job.victim_set = -1; });
  });
  expect_caught(earliest_start_trial, cautious, "could start 60 s earlier");
  expect_caught(earliest_start_trial, peaceful, "could start");
}

TEST(the_properties_catch_a_planner_that_overbooks) {
  const Planning no_reservations = misreading([](Snapshot& snapshot) {
    for (Reservation& reservation : snapshot.reservations) reservation.nodes.clear();
  });
  const Planning no_classes = misreading([](Snapshot& snapshot) {
    for_each_component(snapshot, [](Component& job) { job.owner.excludes_other_classes = false; });
  });
  const Planning first_components = misreading([](Snapshot& snapshot) {
    for (WaitingJob& job : snapshot.waiting) job.alternatives.front().components.resize(1);
  });
  expect_caught(safety_trial, no_reservations, "overbooks node");
  expect_caught(safety_trial, no_classes, "overbooks node");
  expect_caught(safety_trial, first_components, "without its other components");
}

TEST(the_properties_catch_a_planner_that_serves_the_last_first) {
  const Planning backwards = [](Snapshot snapshot, const BackfillPolicy& policy, const Plan* old) {
    std::ranges::reverse(snapshot.queue);
    Plan plan = make_plan(snapshot, policy, {old});
    for (Booking& booking : plan.bookings)
      booking.entry = snapshot.queue.size() - 1 - booking.entry;
    return plan;
  };
  expect_caught(safety_trial, backwards, "depends on the jobs behind it");
  expect_caught(churn_trial<false>, backwards, "slips");
  expect_caught(churn_trial<true>, backwards, "slips");
}

TEST(the_churn_catches_a_planner_that_forgets_where_jobs_were) {
  const Planning forgetful = [](const Snapshot& snapshot, const BackfillPolicy& policy,
                                const Plan* /*previous*/) { return make_plan(snapshot, policy); };
  expect_caught(churn_trial<false>, forgetful, "moves from");
}

TEST(the_churn_catches_a_planner_that_gives_up_preempting_or_splits_a_job) {
  const Planning tiring = misreading([](Snapshot& snapshot) {
    if (snapshot.now < minute(20)) return;
    for_each_component(snapshot, [](Component& job) { job.victim_set = -1; });
  });
  const Planning first_components = misreading([](Snapshot& snapshot) {
    for (WaitingJob& job : snapshot.waiting) job.alternatives.front().components.resize(1);
  });
  for (const Trial trial : {churn_trial<false>, churn_trial<true>}) {
    expect_caught(trial, tiring, "slips");
    expect_caught(trial, first_components, "without its other components");
  }
}
