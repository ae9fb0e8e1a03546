// The chooser and the planner against slow and simple counterparts.
#include <algorithm>
#include <functional>
#include <map>
#include <numeric>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "classes/apply_classes.hpp"
#include "placement/chooser.hpp"
#include "plan/planner.hpp"
#include "plan/promises.hpp"
#include "unit/cluster_builder.hpp"
#include "unit/plan_checker.hpp"
#include "unit/property.hpp"

using namespace dovetail;
using namespace dovetail::test;

namespace {

/// Turns RapidCheck's one number into many choices. Cases are small, and a failure prints its own.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : random_(seed) {}

  int roll(int least, int most) { return least + static_cast<int>(random_() % (most - least + 1)); }
  bool one_in(int many) { return roll(1, many) == 1; }
  /// The option with a number behind it, one time in `many`.
  std::string maybe(int many, const std::string& option, int least, int most, int unit = 1) {
    return one_in(many) ? option + std::to_string(roll(least, most) * unit) : "";
  }
  std::string maybe(int many, const std::string& option) { return one_in(many) ? option : ""; }

 private:
  std::mt19937_64 random_;
};

/// `trial` returns what went wrong, or nothing.
void check_trials(int cases, const std::function<std::string(Dice&)>& trial) {
  check_property(
      [&] {
        Dice dice(*rc::gen::noShrink(rc::gen::resize(100, rc::gen::arbitrary<std::uint64_t>())));
        const std::string fault = trial(dice);
        if (!fault.empty()) RC_FAIL(fault);
      },
      cases);
}

Shape random_shape(Dice& dice) {
  Shape shape;
  shape.block_tasks = dice.roll(1, 4);
  shape.blocks = dice.roll(1, 6);
  if (dice.one_in(2)) shape.remainder_tasks = dice.roll(0, shape.block_tasks - 1);
  shape.remainder_alone = dice.one_in(4);
  if (shape.remainder_alone || dice.one_in(4)) {
    shape.max_blocks_per_node = shape.remainder_alone ? 1 : dice.roll(1, 3);
  }
  if (dice.one_in(3)) shape.min_nodes = dice.roll(1, 4);
  if (dice.one_in(3)) shape.max_nodes = shape.min_nodes + dice.roll(0, 2);
  shape.most_nodes = dice.one_in(8);
  return shape;
}

std::string broken_rule(const Shape& shape, const std::vector<Offer>& offers,
                        const Layout& layout) {
  unsigned subset = 0;
  int tasks = 0;
  int remainders = 0;
  for (const Share& share : layout) {
    const int spare = share.tasks % shape.block_tasks;
    if (share.tasks < 1 || share.tasks > offers.at(share.node).tasks) return "a share does not fit";
    if (spare != 0 && spare != shape.remainder_tasks) return "a block is broken";
    if (share.tasks / shape.block_tasks > shape.max_blocks_per_node) return "too many blocks";
    if (spare != 0 && shape.remainder_alone && share.tasks != spare) return "remainder not alone";
    remainders += spare != 0 ? 1 : 0;
    tasks += share.tasks;
    subset |= 1U << share.node;
  }
  if (tasks != shape.tasks() || remainders > 1) return "the shares do not add up";
  return subset_holds(shape, offers, subset) ? "" : "the nodes will not do";
}

std::string chooser_trial(Dice& dice) {
  const Shape shape = random_shape(dice);
  const int leaves = dice.one_in(2) ? 1 : 4;
  const int weights = dice.one_in(2) ? 1 : 3;
  std::vector<Node> nodes(dice.roll(1, 7));
  std::vector<Offer> offers;
  for (Node& node : nodes) {
    node.capacity.cores = 12;
    node.leaf_switch = dice.roll(1, leaves);
    node.weight = dice.roll(1, weights);
    const Resources free{dice.roll(0, 12)};
    offers.push_back({static_cast<NodeIndex>(offers.size()), capacity_for(shape, node, free), free,
                      node_cost(node), dice.roll(0, 2), dice.one_in(12)});
  }
  std::optional<LayoutCost> best;
  for (unsigned subset = 1; subset < 1U << nodes.size(); ++subset) {
    if (!subset_holds(shape, offers, subset)) continue;
    Layout layout;
    for (NodeIndex node = 0; node < nodes.size(); ++node) {
      if ((subset >> node & 1U) != 0) layout.push_back({node});
    }
    const LayoutCost cost = cost_of(layout, shape, nodes);
    if (!best || cost < *best) best = cost;
  }

  const auto layout = choose_layout(shape, nodes, offers, {.least_loaded = dice.one_in(4)});
  if (layout.has_value() != best.has_value()) return best ? "missed a layout" : "made one up";
  if (!layout) return "";
  const LayoutCost cost = cost_of(*layout, shape, nodes);
  // Leaves are taken by their room, which a node count or a remainder can make the wrong order.
  const bool room_decides =
      shape.min_nodes == 1 && shape.max_nodes == kUnlimited && shape.remainder_tasks == 0;
  if (room_decides && cost.switches != best->switches) return "more switches than needed";
  if (leaves == 1 && cost.highest_node_cost != best->highest_node_cost) return "too high a weight";
  if (leaves == 1 && weights == 1 && cost.nodes != best->nodes) return "not the best node count";
  return broken_rule(shape, offers, *layout);
}

/// Drops the jobs that the host would place, of which the checker knows nothing.
Snapshot native_jobs_of(Snapshot snapshot) {
  dequeue_if(snapshot, [&](const Component& job) {
    const Request& request = snapshot.requests[job.request];
    const Inventory all(snapshot.nodes, snapshot.node_sets[request.node_set],
                        Inventory::Counting::all_nodes);
    return request.left_to_ledger ||
           shapes_for(request, snapshot.partitions[request.partition].rules, all).empty();
  });
  return snapshot;
}

/// A steady scenario lacks what moves a start as time passes: booting, patience, --switches, mere
/// estimates, and the order of classes.
enum class Variety : std::uint8_t { steady, everything };
/// Small clusters meet the odd corners. Large ones reach the hole indexes, their pages, and the
/// limit on the nodes that are compared.
enum class Size : std::uint8_t { small, large };

/// A cluster and its queue, as text for Cluster.
class Scenario {
 public:
  Scenario(Dice& dice, Variety variety, Size size, int jobs)
      : dice_(dice), everything_(variety == Variety::everything) {
    const bool large = size == Size::large;
    boots_ = everything_ && dice.one_in(4);
    classes_ = dice.one_in(2) ? 2 : 0;
    for (int kinds = large ? 3 : dice.roll(1, 5); kinds > 0; --kinds) {
      add_nodes(large ? dice.roll(7, kinds == 1 ? 45 : 12) : 1);
    }
    reservations_ = dice.roll(0, 2);
    for (int reservation = 0; reservation < reservations_; ++reservation) {
      add_reservation(large ? dice.roll(1, 8) : 1);
    }
    for (int job = 1; job <= jobs; ++job) {
      add_job();
      maybe(script_, 5, " --preempts");
      if (everything_) add_unsteady_options();
      if (dice.one_in(8)) add_component();
    }
  }

  [[nodiscard]] Snapshot snapshot() const {
    Snapshot snapshot = Cluster(nodes_).load(script_).snapshot;
    snapshot.partitions[0].rules = {true, 4, 6, 1000, 4, 16, {3, 2}, 4};
    snapshot.partitions[1].rules.enabled = false;
    snapshot = native_jobs_of(std::move(snapshot));
    if (classes_ > 0) add_classes(snapshot);
    if (everything_) apply_classes(snapshot);
    return snapshot;
  }

  [[nodiscard]] std::string with(const std::string& fault) const {
    return fault.empty() ? ""
                         : fault + ", with " + std::to_string(classes_) + " classes\n" + nodes_ +
                               "\n" + script_;
  }

 private:
  // One choice to a statement, so that a seed means the same to every compiler.
  template <typename... Arguments>
  void maybe(std::string& text, Arguments... arguments) {
    text += dice_.maybe(arguments...);
  }

  /// Users 1 and 2 have a class each, which counts in nodes.
  void add_classes(Snapshot& snapshot) const {
    for (int number = 0; number < classes_; ++number) {
      ClassNodes& added = snapshot.classes.emplace_back();
      added.settings.own = nodes_count_ / 3;
      for (int node = 0; node < nodes_count_; ++node) added.nodes.push_back(node);
    }
    const auto enrol = [](auto& job) {
      job.owner.service_class = static_cast<std::int32_t>(job.owner.user) - 1;
      job.owner.excludes_other_classes = job.owner.user > 0;
      job.requeueable = job.id % 4 != 0;
    };
    for_each_component(snapshot, enrol);
    std::ranges::for_each(snapshot.running, enrol);
  }

  void add_nodes(int count) {
    nodes_ += " " + std::to_string(count);
    maybe(nodes_, 1, "x", 2, 4, 2);
    maybe(nodes_, 1, ",mem=", 6, 16, 100);
    maybe(nodes_, 2, ",gpus=", 1, 4);
    maybe(nodes_, 10, ",threads=2");
    maybe(nodes_, 3, ",sockets=2");
    maybe(nodes_, 4, ",weight=", 1, 3);
    maybe(nodes_, 3, ",leaf=", 0, 2);
    maybe(nodes_, 20, ",fabric=1");
    maybe(nodes_, 20, ",down");
    maybe(nodes_, 10, ",ready=", 1, 20);
    if (boots_) maybe(nodes_, 2, ",boot=", 1, 9);
    for (; count > 0; --count) add_running(nodes_count_++);
  }

  void add_running(int node) {
    for (int running = dice_.roll(0, 2); running > 0; --running) {
      script_ += "; run cores=2 on=" + std::to_string(node);
      maybe(script_, 1, " for=", 1, 9, 10);
      maybe(script_, 2, " mem=", 1, 3, 100);
      maybe(script_, 2, " user=1");
      maybe(script_, 6, " -La:1");
      maybe(script_, 6, " suspends");
    }
  }

  void add_reservation(int nodes) {
    const int from = dice_.roll(0, 10) * 10;
    script_ += "; reserve from=" + std::to_string(from);
    maybe(script_, 1, " to=", from + 10, from + 90);
    std::string on = "on=";
    for (int node = dice_.roll(0, nodes_count_ - nodes); nodes > 0; --nodes) {
      on += std::to_string(node++) + ",";
    }
    script_ += " " + on;
    maybe(script_, 3, " every=200");
    maybe(script_, 5, " -Lb:1");
    const std::array kinds{"", " cores=2", " maint", " overlap", " flex", " max-start-delay=5"};
    const std::string kind = kinds.at(dice_.roll(0, 5));
    script_ += kind;
    in_reservation_.push_back(" --reservation=" + std::to_string(in_reservation_.size()) +
                              (kind == " flex" ? "" : " --" + on));
  }

  void add_job() {
    script_ += ";";
    ++last_id_;
    maybe(script_, 1, " -t", 1, 9, 10);
    const int nodes = dice_.roll(1, nodes_count_ > 5 && dice_.one_in(2) ? 2 : nodes_count_);
    maybe(script_, dice_.one_in(4) ? 2 : 1, " -n", 1, 4 * nodes);
    maybe(script_, 8, " -c", 2, 3);
    if (dice_.one_in(5)) {
      script_ += " -N" + std::to_string(nodes);
      maybe(script_, 3, "-", nodes, nodes + 2);
    }
    maybe(script_, 10, " --ntasks-per-node=", 1, 4);
    maybe(script_, 3, " --mem-per-cpu=", 50, 250);
    maybe(script_, 8, " --mem=", 0, 6, 100);
    maybe(script_, 5,
          std::array{" --gpus=", " --gpus-per-node=", " --gpus-per-task="}.at(nodes % 3), 1, 2);
    maybe(script_, 10, dice_.one_in(2) ? " --ptile=" : " --block=", 1, 4);
    maybe(script_, 10, " -w", 0, nodes_count_ - 1);
    maybe(script_, 8, " --begin=", 1, 100);
    maybe(script_, 15, " --deadline=", 50, 300);
    maybe(script_, 4, dice_.one_in(2) ? " -La:" : " -La:1,b:", 1, 3);
    maybe(script_, 2, " --user=", 0, 2);
    maybe(script_, 10, " --array=", 2, 4);
    if (reservations_ > 0 && dice_.one_in(6)) {
      script_ += in_reservation_.at(dice_.roll(0, reservations_ - 1));
    }
    for (const char* flag : {" --exclusive", " --exclusive-user", " --cr-socket", " --spread-job",
                             " --fullnode", " --time-min=10", " --leaves-within=5", " -p1"}) {
      maybe(script_, 15, flag);
    }
  }

  void add_unsteady_options() {
    maybe(script_, 10, " --patience=", 1, 50);
    maybe(script_, 10, " --switches=1 --switches-until=", 1, 200);
    maybe(script_, 10, " --no-reserve");
    maybe(script_, 15, " -Lc:cpus");
  }

  void add_component() {
    const std::string component = " --array=1 --het=" + std::to_string(last_id_);
    script_ += component;
    add_job();
    script_ += component;
  }

  Dice& dice_;
  bool everything_;
  bool boots_ = false;
  int classes_ = 0;
  int last_id_ = 0;
  int nodes_count_ = 0;
  int reservations_ = 0;
  std::vector<std::string> in_reservation_;
  std::string nodes_;
  std::string script_ = "pool a 3; pool b 3; pool c 12";
};

/// The planner under test.
using Planning = std::function<Plan(const Snapshot&, const BackfillPolicy&, const Plan*)>;

Plan real_plan(const Snapshot& snapshot, const BackfillPolicy& policy, const Plan* previous) {
  return make_plan(snapshot, policy, previous);
}

std::string earliest_start_trial(Dice& dice, Size size, const Planning& planning) {
  const Scenario scenario(dice, Variety::everything, size, size == Size::large ? 25 : 12);
  const Snapshot snapshot = scenario.snapshot();
  const Plan plan = planning(snapshot, {}, nullptr);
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
    return make_plan(snapshot, policy, previous);
  };
}

}  // namespace

TEST(the_chooser_agrees_with_brute_force) { check_trials(5000, chooser_trial); }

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
    Plan plan = make_plan(snapshot, policy, old);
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
