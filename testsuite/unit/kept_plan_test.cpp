// A plan that keeps slots of the previous one, against one that searches for them all.
#include "plan/kept_plan.hpp"

#include <algorithm>
#include <functional>
#include <numeric>
#include <string>
#include <tuple>
#include <vector>

#include "plan/planner.hpp"
#include "unit/plan_checker.hpp"
#include "unit/scenario.hpp"

using namespace dovetail;
using namespace dovetail::test;

namespace {

std::string find_difference(const Plan& kept, const Plan& fresh) {
  const auto same = [](const Booking& a, const Booking& b) {
    return std::tie(a.job, a.entry, a.time, a.layout, a.guaranteed, a.started, a.wait, a.victims) ==
           std::tie(b.job, b.entry, b.time, b.layout, b.guaranteed, b.started, b.wait, b.victims);
  };
  const auto [own, other] = std::ranges::mismatch(kept.bookings, fresh.bookings, same);
  if (own != kept.bookings.end()) return fault_of(*own, "differs");
  return other != fresh.bookings.end() ? fault_of(*other, "is missing") : "";
}

/// What happens between two cycles: mostly nothing but an arrival, as that is when slots are kept.
class Events {
 public:
  Events(Dice& dice, Snapshot& state) : dice_(dice), state_(state) {
    for_each_component(state, [&](Component& job) { job.rank.priority = dice.roll(1, 99); });
    while (state.waiting.size() > 10) {
      arrivals_.push_back(std::move(state.waiting.back()));
      state.waiting.pop_back();
    }
    order_queue(state);
  }

  void follow(const Snapshot& planned, const Plan& plan) {
    start_jobs(planned, plan);
    if (!arrivals_.empty() && !dice_.one_in(3)) {
      state_.waiting.push_back(std::move(arrivals_.back()));
      arrivals_.pop_back();
    }
    if (!state_.waiting.empty()) change_a_job();
    if (dice_.one_in(8)) {
      Node& node = state_.nodes[dice_.roll(0, static_cast<int>(state_.nodes.size()) - 1)];
      node.usable = !node.usable;
    }
    if (dice_.one_in(12)) state_.pools[dice_.roll(0, 2)].capacity += 2;
    if (dice_.one_in(20) && !state_.reservations.empty()) state_.reservations[0].nodes.clear();
    state_.now += dice_.roll(0, 4) * kMinute;
    std::erase_if(state_.running, [&](const RunningJob& job) {
      return job.end <= state_.now || dice_.one_in(8 * static_cast<int>(state_.running.size()));
    });
    for (std::vector<std::uint32_t>& victims : state_.victim_sets) {
      victims.resize(std::ranges::count(state_.running, kNow - kHour, &RunningJob::start));
      std::iota(victims.begin(), victims.end(), 0);
    }
    order_queue(state_);
  }

 private:
  void start_jobs(const Snapshot& planned, const Plan& plan) {
    for (const Booking& booking : plan.bookings) {
      if (!booking.started) continue;
      for (const std::uint32_t victim : booking.victims) state_.running[victim].end = state_.now;
      const Component& job = planned.component_of(booking);
      state_.running.push_back({job.id, job.owner, state_.now, booking.time.end, booking.layout,
                                job.claims, job.reservation, job.requeueable});
      if (booking.component == 0) --state_.waiting[planned.queue[booking.entry].job].copies;
    }
    std::erase_if(state_.waiting, [](const WaitingJob& job) { return job.copies == 0; });
  }

  void change_a_job() {
    const int position = dice_.roll(0, static_cast<int>(state_.waiting.size()) - 1);
    Component& job = state_.waiting[position].alternatives.front().components.front();
    if (dice_.one_in(10)) job.rank.priority = dice_.roll(1, 99);
    if (dice_.one_in(10)) job.time_limit = std::max(job.min_time, dice_.roll(1, 9) * 10 * kMinute);
    if (dice_.one_in(10)) job.not_before = 0;
    if (dice_.one_in(10)) state_.requests[job.request].footprint.books_memory = false;
    if (dice_.one_in(10)) state_.waiting.erase(state_.waiting.begin() + position);
  }

  Dice& dice_;
  Snapshot& state_;
  std::vector<WaitingJob> arrivals_;
};

/// mislead(old, new) may falsify what the planner is told of the previous snapshot.
using Misleading = std::function<void(Snapshot&, const Snapshot&)>;

std::string trial(Dice& dice, Size size, const Misleading& mislead = nullptr) {
  const Scenario scenario(dice, Variety::everything, size, 25);
  Snapshot state = scenario.submitted();
  Events events(dice, state);
  const BackfillPolicy policy{
      .reservation_depth = dice.one_in(4) ? 3U : 0U, .spare_nodes = 1, .first_bookings = 5};
  Snapshot before = state;
  Plan previous;
  for (int cycle = 0; cycle < 20; ++cycle) {
    Snapshot snapshot = state;
    apply_classes(snapshot);
    if (mislead) mislead(before, snapshot);
    Plan kept = make_plan(snapshot, policy, {&previous, &before});
    const std::string fault = find_difference(kept, make_plan(snapshot, policy, {&previous}));
    if (!fault.empty()) return scenario.with(fault + " in cycle " + std::to_string(cycle));
    events.follow(snapshot, kept);
    before = std::move(snapshot);
    previous = std::move(kept);
  }
  return "";
}

}  // namespace

TEST(a_kept_plan_equals_one_made_afresh) {
  check_trials(200, [](Dice& dice) { return trial(dice, Size::small); });
  check_trials(15, [](Dice& dice) { return trial(dice, Size::large); });
}

/// This also shows that slots are kept at all.
TEST(the_property_catches_a_kept_plan_that_misses_a_change) {
  const std::vector<Misleading> blindnesses{
      [](Snapshot& old, const Snapshot& now) { old.running = now.running; },
      [](Snapshot& old, const Snapshot& now) { old.nodes = now.nodes; },
      [](Snapshot& old, const Snapshot& now) { old.requests = now.requests; }};
  for (const Misleading& blindness : blindnesses) {
    std::uint64_t seed = 0;
    for (Dice dice(seed); trial(dice, Size::small, blindness).empty(); dice = Dice(++seed))
      ck_assert_uint_lt(seed, 500);
  }
}
