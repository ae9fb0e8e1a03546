// The promises of doc/classes.md, on random work.
#include <cstdlib>
#include <ctime>
#include <map>
#include <random>
#include <set>
#include <string>

#include "classes/goal_outlook.hpp"
#include "unit/class_builder.hpp"
#include "unit/table.hpp"

namespace {

using namespace dovetail;
using namespace dovetail::test;
using Unit = ServiceClass::Unit;

/// A cluster that runs what its plans say.
class RunningCluster {
 protected:
  RunningCluster(const std::string& nodes, unsigned seed) : random_(seed), cluster_(nodes) {}

  int draw(int low, int high) { return std::uniform_int_distribution(low, high)(random_); }
  Snapshot& now() { return cluster_.snapshot; }

  void advance_to(int tick) {
    now().now = minute(tick);
    std::erase_if(now().running, [&](const RunningJob& job) { return job.end <= now().now; });
  }

  Snapshot under_classes() {
    order_queue(now());
    enrol(now(), classes_, {}, {}, cluster_.catalog);
    Snapshot planned = now();
    apply_classes(planned);
    return planned;
  }

  void start(const Component& job, const Booking& booking) {
    dequeue_if(now(), [&](const Component& each) { return each.id == job.id; });
    now().running.push_back({.id = job.id,
                             .owner = job.owner,
                             .start = now().now,
                             .end = booking.time.end,
                             .layout = booking.layout,
                             .requeueable = job.requeueable});
  }

  std::mt19937 random_;
  Cluster cluster_;
  std::vector<ServiceClass> classes_;
};

enum class Owned : std::uint8_t { nodes, named_nodes, cores, gpus, gpus_on_three_nodes };

/// Jobs of three classes and of none, on 12 nodes, cores or GPUs. It counts what each class holds
/// by itself, without derive_holdings. Some classes have goals, which must break no promise.
class OwnersTrial : RunningCluster {
 public:
  OwnersTrial(Owned what, unsigned seed) : RunningCluster(nodes_for(what), seed), what_(what) {
    for (int first = 0; first < kUnits; first += 4) {
      ServiceClass& added =
          classes_.emplace_back(ServiceClass{.own = draw(0, 4), .shares = draw(1, 3)});
      added.unit = what == Owned::cores ? Unit::core : what >= Owned::gpus ? Unit::gpu : Unit::node;
      for (int node = first; what == Owned::named_nodes && node < first + added.own; ++node)
        added.nodes.push_back(std::to_string(node));
      if (draw(0, 2) == 0) added.goals = {{Goal::Kind::velocity, draw(1, 4)}};
    }
  }

  void run() {
    for (int tick = 0; tick < 40 || !now().queue.empty() || !now().running.empty(); ++tick) {
      ck_assert_msg(tick < 1000, "some job never ran");
      advance_to(tick);
      if (tick < 40) submit();
      // As in slurmctld, starts bring on another cycle.
      for (int cycles = 0; cycle(); ++cycles)
        ck_assert_msg(cycles < 10, "jobs are requeued in a loop");
      check_owners_are_served();
      check_ownership_can_be_honoured();
    }
  }

  int requeues = 0;

 private:
  static constexpr int kUnits = 12;

  static std::string nodes_for(Owned what) {
    constexpr std::array kNodes{"12x24", "12x24", "1x12", "1x48,gpus=12", "3x16,gpus=4"};
    return kNodes.at(static_cast<std::size_t>(what));
  }

  [[nodiscard]] int owned(std::uint32_t user) const {
    return user == 0 ? 0 : classes_[user - 1].own;
  }

  /// Of named nodes, only a class's own count.
  [[nodiscard]] int part_of(const RunningJob& job, std::uint32_t user) const {
    if (what_ != Owned::named_nodes) return sizes_.at(job.id);
    return static_cast<int>(std::ranges::count_if(job.layout, [&](const Share& share) {
      return share.node / 4 + 1 == user && static_cast<int>(share.node % 4) < owned(user);
    }));
  }

  int held(std::uint32_t user, bool only_firm = false) {
    int units = 0;
    for (const RunningJob& job : now().running) {
      if (job.owner.user == user && !(only_firm && job.requeueable)) units += part_of(job, user);
    }
    return units;
  }

  /// A job is as large as its GPUs, or as the GPUs that come with its cores.
  std::string options_for(int size) {
    const std::string count = std::to_string(size);
    if (what_ <= Owned::named_nodes) return "--exclusive -N" + count;
    if (what_ == Owned::cores) return "-n" + count;
    const int gpus = draw(0, size);
    return "-n1 -c" + std::to_string(gpus == size ? draw(1, 4 * size) : 4 * size) +
           " --gpus-per-node=" + std::to_string(gpus);
  }

  void submit() {
    const int user = draw(0, 3);
    const int unowned = kUnits - owned(1) - owned(2) - owned(3);
    // A number of GPUs is no promise that they are on one node.
    const int size = what_ == Owned::gpus_on_three_nodes && owned(user) > 0 ? 1 : draw(1, 4);
    Component& job = cluster_.submit(options_for(size) + " -t" + std::to_string(draw(1, 15)) +
                                     " --user=" + std::to_string(user));
    job.requeueable = draw(0, 2) > 0 || size > unowned + owned(job.owner.user);
    sizes_[job.id] = size;
    submitted_[job.id] = job;
  }

  bool cycle() {
    const Snapshot planned = under_classes();
    bool started = false;
    for (const Booking& booking : make_plan(planned, {}).bookings) {
      if (!booking.started) continue;
      started = true;
      const Component& job = submitted_[booking.job];
      const std::uint32_t user = job.owner.user;
      for (const auto victim : booking.victims) requeue(planned.running[victim], user);
      start(job, booking);
      if (booking.victims.empty()) continue;
      ck_assert_msg(!planned.component_of(booking).serves_goal, "a goal has preempted");
      ck_assert(owned(user) > 0 && (held(user) <= owned(user) || sizes_[job.id] > owned(user)));
    }
    return started;
  }

  void requeue(const RunningJob& victim, std::uint32_t owner) {
    if (std::ranges::count(now().running, victim.id, &RunningJob::id) == 0) return;
    const std::uint32_t user = victim.owner.user;
    ck_assert(victim.requeueable && user != owner);
    ck_assert_msg(
        what_ == Owned::named_nodes ? part_of(victim, owner) > 0 : held(user) > owned(user),
        "a job within its share was preempted");
    std::erase_if(now().running, [&](const RunningJob& each) { return each.id == victim.id; });
    enqueue(now(), submitted_[victim.id]);
    ++requeues;
  }

  void check_owners_are_served() {
    std::set<std::uint32_t> seen;
    for (std::size_t entry = 0; entry < now().queue.size(); ++entry) {
      const Component& job = now().component_at(entry);
      if (!seen.insert(job.owner.user).second) continue;
      ck_assert_msg(held(job.owner.user) + sizes_.at(job.id) > owned(job.owner.user),
                    "job %u waits though its class's share has room", job.id);
    }
  }

  void check_ownership_can_be_honoured() {
    int needed = 0;
    for (std::uint32_t user = 0; user <= 3; ++user) {
      needed += std::max(held(user, true), owned(user));
      for (const RunningJob& job : now().running) {
        const bool stays =
            what_ == Owned::named_nodes && !job.requeueable && job.owner.user != user;
        ck_assert_msg(!stays || part_of(job, user) == 0, "a job that cannot be requeued borrows");
      }
    }
    ck_assert_msg(needed <= kUnits, "a job that cannot be requeued runs on lent capacity");
  }

  Owned what_;
  std::map<JobId, int> sizes_;
  std::map<JobId, Component> submitted_;
};

void check_promises(Owned what) {
  int requeues = 0;
  for (unsigned seed = 1; seed <= 25; ++seed) {
    OwnersTrial trial(what, seed);
    trial.run();
    requeues += trial.requeues;
  }
  ck_assert_int_gt(requeues, 10);
}

TEST(owners_of_nodes_get_them_back_and_no_share_is_preempted) { check_promises(Owned::nodes); }

TEST(owners_of_named_nodes_get_them_back) { check_promises(Owned::named_nodes); }

TEST(owners_of_cores_get_them_back) { check_promises(Owned::cores); }

TEST(owners_of_gpus_get_them_back_with_their_cores) { check_promises(Owned::gpus); }

TEST(owners_of_gpus_on_several_nodes_get_one_back) { check_promises(Owned::gpus_on_three_nodes); }

/// A class with a goal gets its work at minute 10, while a favoured class keeps 8 nodes busy.
class GoalTrial : RunningCluster {
 public:
  GoalTrial(Goal::Kind kind, unsigned seed) : RunningCluster("8x24", seed) {
    const Seconds value = kind == Goal::Kind::deadline   ? (minute(draw(30, 70)) + 40) % kDay
                          : kind == Goal::Kind::velocity ? draw(1, 4)
                                                         : draw(4, 20);
    classes_ = {{.goals = {{kind, static_cast<std::int32_t>(value)}}}, {.shares = 1000}};
  }

  /// Returns whether the plan ever called the goal on time while jobs waited.
  bool run() {
    const bool is_deadline = classes_[0].goals[0].kind == Goal::Kind::deadline;
    const int limit = draw(3, 12);
    Seconds promised = kNever;
    for (int tick = 0; tick <= 10 || jobs_waiting() + jobs_running() > 0; ++tick) {
      advance_to(tick);
      while (std::ssize(now().waiting) - jobs_waiting() < 3) submit(2, draw(1, 3), draw(2, 25));
      for (int jobs = tick == 10 ? draw(4, 16) : 0; jobs > 0; --jobs)
        submit(1, is_deadline ? draw(1, 2) : 1, is_deadline ? draw(2, 12) : limit);
      const GoalOutlook outlook = cycle();
      if (promised == kNever && outlook.state == GoalOutlook::State::on_time && jobs_waiting() > 0)
        promised = is_deadline ? outlook.due : now().now + kHour;
      if (is_deadline) {
        ck_assert_msg(now().now <= promised || jobs_waiting() == 0, "jobs wait past the deadline");
        for (const RunningJob& job : now().running)
          ck_assert_msg(job.owner.user != 1 || job.end <= promised, "a job ends past the deadline");
      } else if (promised != kNever && now().now < promised && jobs_waiting() > 0) {
        const Goal& goal = classes_[0].goals[0];
        ck_assert_int_ge(jobs_running() * (goal.kind == Goal::Kind::velocity ? limit : 60),
                         std::int64_t{goal.value} * limit);
      }
    }
    return promised != kNever;
  }

 private:
  void submit(int user, int nodes, int minutes) {
    cluster_.submit("--exclusive -N" + std::to_string(nodes) + " -t" + std::to_string(minutes) +
                    " --user=" + std::to_string(user));
  }

  std::int64_t jobs_waiting() {
    return std::ranges::count(now().waiting, 1U, [](const WaitingJob& job) {
      return job.alternatives.front().lead().owner.user;
    });
  }
  std::int64_t jobs_running() {
    return std::ranges::count(now().running, 1U,
                              [](const RunningJob& job) { return job.owner.user; });
  }

  /// Returns what the last plan says of the goal.
  GoalOutlook cycle() {
    while (true) {
      const Snapshot planned = under_classes();
      const Plan plan = make_plan(planned, {});
      if (std::ranges::none_of(plan.bookings, &Booking::started))
        return goal_outlooks(now(), planned, plan)[0][0];
      for (const Booking& booking : plan.bookings) {
        if (booking.started) start(planned.component_of(booking), booking);
      }
    }
  }
};

void check_goal(Goal::Kind kind) {
  int promises = 0;
  for (unsigned seed = 1; seed <= 25; ++seed) promises += GoalTrial(kind, seed).run() ? 1 : 0;
  ck_assert_int_gt(promises, 10);
}

TEST(a_deadline_that_the_plan_called_on_time_is_met) { check_goal(Goal::Kind::deadline); }

TEST(a_velocity_that_the_plan_called_on_time_is_kept) { check_goal(Goal::Kind::velocity); }

TEST(a_throughput_that_the_plan_called_on_time_is_kept) { check_goal(Goal::Kind::throughput); }

}  // namespace
