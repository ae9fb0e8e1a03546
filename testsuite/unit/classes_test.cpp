#include <map>
#include <random>
#include <set>
#include <string>

#include "classes/apply_classes.hpp"
#include "classes/holdings.hpp"
#include "classes/membership.hpp"
#include "plan/planner.hpp"
#include "unit/table.hpp"

namespace {

using namespace dovetail;
using namespace dovetail::test;
using Unit = ServiceClass::Unit;

/// User 1 is in the first class, user 2 in the second, and so on. User 0 is in none.
void enrol(Snapshot& snapshot, std::vector<ServiceClass> classes,
           std::vector<SoftLimit> limits = {}, const std::vector<std::string>& features = {}) {
  for (std::size_t i = 0; i < classes.size(); ++i) classes[i].users = {std::to_string(i + 1)};
  const Membership membership(std::move(classes), std::move(limits), system_directory());
  membership.describe(snapshot, features);
  for_each_component(snapshot, [&](Component& job) { membership.admit(job.owner, 0, {}); });
  for (RunningJob& job : snapshot.running) membership.admit(job.owner, 0, {});
}

/// All jobs may be requeued, but for those listed.
Snapshot site(const std::string& nodes, const std::string& script,
              const std::set<JobId>& firm = {}) {
  Snapshot snapshot = Cluster(nodes).load(script).snapshot;
  for_each_component(snapshot, [&](Component& job) { job.requeueable = !firm.contains(job.id); });
  for (RunningJob& job : snapshot.running) job.requeueable = !firm.contains(job.id);
  return snapshot;
}

/// "1 on 2:24 for 1003; 2 on 3:24": what starts now, and who leaves for it.
std::string starts(Snapshot snapshot) {
  apply_classes(snapshot);
  std::string text;
  for (const Booking& booking : make_plan(snapshot, {}).bookings) {
    if (!booking.started) continue;
    text += (text.empty() ? "" : "; ") + std::to_string(booking.job) + " on " +
            describe(booking.layout);
    std::set<JobId> victims;
    for (const auto victim : booking.victims) victims.insert(snapshot.running[victim].id);
    for (const JobId victim : victims) text += " for " + std::to_string(victim);
  }
  return text;
}

constexpr const char* kSecondHasAll =
    "run on=0 cores=24 user=2; run on=1 cores=24 user=2;"
    "run on=2 cores=24 user=2; run on=3 cores=24 user=2;";

TEST(an_owner_takes_back_only_what_it_needs_from_the_youngest_borrower) {
  Snapshot snapshot = site("4x24", kSecondHasAll + std::string("-n24 --user=1"));
  enrol(snapshot, {{.own = 2}, {.own = 2}});
  check_text(starts(snapshot), "1 on 3:24 for 1004");
}

TEST(an_owner_takes_back_no_more_than_it_owns) {
  Snapshot snapshot = site("4x24", kSecondHasAll + std::string("-n24 --user=1 --array=3"));
  enrol(snapshot, {{.own = 2}, {}});
  check_text(starts(snapshot), "1 on 3:24 for 1004; 1 on 2:24 for 1003");
}

TEST(a_borrower_that_ends_in_time_is_left_alone) {
  Snapshot snapshot = site("4x24", kSecondHasAll + std::string("-n24 --user=1"));
  enrol(snapshot, {{.own = 2, .reclaim_within = kHour}, {.own = 2}});
  check_text(starts(snapshot), "");
}

TEST(ownership_moves_to_the_nodes_that_a_job_names) {
  Snapshot snapshot = site("4x24", "-n24 -w3 --user=1", {1});
  enrol(snapshot, {{.own = 2}, {.own = 2}});
  check_text(starts(snapshot), "1 on 3:24");
}

TEST(an_idle_class_leaves_the_nodes_that_a_firm_job_needs) {
  for (const bool lends : {true, false}) {
    for (const char* script :
         {"-n24 -w0", "-n24 -w1", "-n24 --on=0", "-n24 --on=1", "-n24 --mem=500"}) {
      Snapshot snapshot = site("1x24,mem=100 1x24,mem=900", script + std::string(" --user=2"), {1});
      enrol(snapshot, {{.own = 1, .lends = lends}, {}});
      ck_assert_msg(starts(snapshot).starts_with("1 on "), "%s", script);
    }
  }
}

TEST(a_heterogeneous_job_stays_whole_under_classes) {
  for (const Unit unit : {Unit::node, Unit::core}) {
    const std::int32_t own = unit == Unit::node ? 1 : 24;
    Snapshot snapshot = site(
        "2x24", "run on=1 cores=24; -n24 --het=1 --user=1; -n24 --het=1 --user=2", {1, 2, 1001});
    enrol(snapshot, {{.own = own, .unit = unit}, {}});
    check_text(starts(snapshot), "");
    snapshot.running.clear();
    ck_assert_uint_eq(split(starts(snapshot), ';').size(), 2);
  }
}

TEST(a_job_of_a_class_counts_once_against_bf_max_job_user) {
  Snapshot snapshot =
      site("3x24", "run on=0 cores=24 user=1; -n72 --user=1; -n72 --user=1; -n24 -t600");
  enrol(snapshot, {{.own = 2}});
  apply_classes(snapshot);
  const std::string planned = describe_starts(make_plan(snapshot, {.max_jobs_per_user = 2}));
  ck_assert_msg(planned.starts_with("1@60 3@120 2@720"), "%s", planned.c_str());
}

TEST(a_borrower_that_joins_a_reservation_elsewhere_still_gives_back) {
  Snapshot snapshot =
      site("2x24", "reserve on=1; run on=0 cores=24 reservation=0; -n24 --on=0 --user=1");
  enrol(snapshot, {{.own = 1}});
  check_text(starts(snapshot), "1 on 0:24 for 1001");
}

TEST(lend_and_borrow_can_be_switched_off) {
  const Snapshot three_jobs = site("3x24", "-n24 --user=2 --array=3");
  const auto started = [&](ServiceClass owner, ServiceClass other) {
    Snapshot snapshot = three_jobs;
    enrol(snapshot, {std::move(owner), std::move(other)});
    return split(starts(snapshot), ';').size();
  };
  ck_assert_uint_eq(started({.own = 1}, {}), 3);
  ck_assert_uint_eq(started({.own = 1, .lends = false}, {}), 2);
  ck_assert_uint_eq(started({.own = 1}, {.borrows = false}), 2);
}

TEST(the_class_with_less_choice_keeps_its_nodes) {
  Snapshot snapshot = site("4x24", "run on=3 cores=24 user=2; -n24 --user=1");
  enrol(snapshot, {{.own = 1, .constraint = "big"}, {.own = 1}}, {}, {"", "", "", "fast,big"});
  ck_assert_int_eq(derive_holdings(snapshot).node_owner[3], 0);
}

TEST(a_node_serves_one_class_unless_they_count_cores) {
  for (const Unit unit : {Unit::node, Unit::core}) {
    Snapshot snapshot = site("2x24", "-n1 --user=1; -n1 --user=2");
    enrol(snapshot, {{.unit = unit}, {.unit = unit}});
    check_text(starts(snapshot), unit == Unit::node ? "1 on 0:1; 2 on 1:1" : "1 on 0:1; 2 on 0:1");
  }
}

TEST(an_array_takes_turns_with_another_class_by_shares) {
  Snapshot snapshot = site("8x24", "-n24 --user=2 --array=50; -n24 --user=1 --array=50");
  enrol(snapshot, {{.shares = 3}, {}});
  apply_classes(snapshot);
  std::map<JobId, int> started;
  const Plan plan = make_plan(snapshot, {});
  for (const Booking& booking : plan.bookings) started[booking.job] += booking.started ? 1 : 0;
  ck_assert(started == (std::map<JobId, int>{{1, 2}, {2, 6}}));
  ck_assert_uint_eq(plan.bookings.size(), 100);
}

TEST(a_job_past_a_soft_limit_queues_behind_the_others) {
  Snapshot snapshot =
      site("3x24", "run on=0 cores=24 user=1; -n24 --user=1 --array=2; -n24 --user=2");
  enrol(snapshot, {}, {{.max_cores = 24}});
  check_text(starts(snapshot), "2 on 1:24; 1 on 2:24");
}

TEST(ownership_past_the_cluster_is_refused_with_the_numbers) {
  Snapshot snapshot = site("4x24", "");
  enrol(snapshot, {{.name = "a", .own = 2, .constraint = "big"}}, {}, {"big"});
  check_text(ownership_refusal(snapshot).value_or(""),
             "Own of a comes to 2 nodes, but only 1 meet the Constraint");
  enrol(snapshot, {{.own = 3}, {.own = 24, .unit = Unit::core}});
  ck_assert(!ownership_refusal(snapshot));
  enrol(snapshot, {{.own = 3}, {.own = 25, .unit = Unit::core}});
  ck_assert(ownership_refusal(snapshot));
}

/// Random jobs of three classes and of none, on 12 nodes or on the 12 cores of one. It counts what
/// each class holds by itself, without derive_holdings.
class Trial {
 public:
  Trial(Unit unit, unsigned seed)
      : unit_(unit), random_(seed), cluster_(unit == Unit::node ? "12x24" : "1x12") {
    for (int user = 1; user <= 3; ++user)
      classes_.push_back({.own = draw(0, 4), .unit = unit, .shares = draw(1, 3)});
  }

  void run() {
    Snapshot& now = cluster_.snapshot;
    for (int tick = 0; tick < 40 || !now.queue.empty() || !now.running.empty(); ++tick) {
      ck_assert_msg(tick < 1000, "some job never ran");
      now.now = minute(tick);
      std::erase_if(now.running, [&](const RunningJob& job) { return job.end <= now.now; });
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

  int draw(int low, int high) { return std::uniform_int_distribution(low, high)(random_); }
  [[nodiscard]] int owned(std::uint32_t user) const {
    return user == 0 ? 0 : classes_[user - 1].own;
  }

  [[nodiscard]] int held(std::uint32_t user, bool only_firm = false) const {
    int units = 0;
    for (const RunningJob& job : cluster_.snapshot.running) {
      if (job.owner.user == user && !(only_firm && job.requeueable)) units += sizes_.at(job.id);
    }
    return units;
  }

  void submit() {
    const int user = draw(0, 3);
    const int size = draw(1, 4);
    Component& job =
        cluster_.submit((unit_ == Unit::node ? "--exclusive -N" : "-n") + std::to_string(size) +
                        " -t" + std::to_string(draw(1, 15)) + " --user=" + std::to_string(user));
    // A job that cannot be requeued must fit in what its class owns, or in what nobody does.
    const int unowned = kUnits - owned(1) - owned(2) - owned(3);
    job.requeueable = draw(0, 2) > 0 || size > std::max(unowned, owned(job.owner.user));
    sizes_[job.id] = size;
    submitted_[job.id] = job;
  }

  bool cycle() {
    Snapshot& now = cluster_.snapshot;
    enrol(now, classes_);
    Snapshot shared = now;
    apply_classes(shared);
    bool started = false;
    for (const Booking& booking : make_plan(shared, {}).bookings) {
      if (!booking.started) continue;
      started = true;
      const Component& job = submitted_[booking.job];
      for (const auto victim : booking.victims) requeue(shared.running[victim].id);
      dequeue_if(now, [&](const Component& each) { return each.id == job.id; });
      now.running.push_back({job.id,
                             job.owner,
                             now.now,
                             booking.time.end,
                             booking.layout,
                             {},
                             kNoReservation,
                             job.requeueable});
      ck_assert(booking.victims.empty() || held(job.owner.user) <= owned(job.owner.user));
    }
    ck_assert_int_le(held(0) + held(1) + held(2) + held(3), kUnits);
    order_queue(now);
    return started;
  }

  void requeue(JobId id) {
    Snapshot& now = cluster_.snapshot;
    const Component& job = submitted_[id];
    if (std::ranges::find(now.running, id, &RunningJob::id) == now.running.end()) return;
    ck_assert(job.requeueable);
    ck_assert_msg(held(job.owner.user) > owned(job.owner.user),
                  "a job within its share was preempted");
    std::erase_if(now.running, [&](const RunningJob& each) { return each.id == id; });
    enqueue(now, job);
    ++requeues;
  }

  void check_owners_are_served() const {
    std::set<std::uint32_t> seen;
    for (std::size_t entry = 0; entry < cluster_.snapshot.queue.size(); ++entry) {
      const Component& job = cluster_.snapshot.component_at(entry);
      if (!seen.insert(job.owner.user).second) continue;
      ck_assert_msg(held(job.owner.user) + sizes_.at(job.id) > owned(job.owner.user),
                    "job %u waits though its class's share has room", job.id);
    }
  }

  void check_ownership_can_be_honoured() const {
    int needed = 0;
    for (std::uint32_t user = 0; user <= 3; ++user)
      needed += std::max(held(user, true), owned(user));
    ck_assert_msg(needed <= kUnits, "a job that cannot be requeued runs on lent capacity");
  }

  Unit unit_;
  std::mt19937 random_;
  Cluster cluster_;
  std::vector<ServiceClass> classes_;
  std::map<JobId, int> sizes_;
  std::map<JobId, Component> submitted_;
};

void check_promises(Unit unit) {
  int requeues = 0;
  for (unsigned seed = 1; seed <= 60; ++seed) {
    Trial trial(unit, seed);
    trial.run();
    requeues += trial.requeues;
  }
  ck_assert_int_gt(requeues, 20);
}

TEST(owners_of_nodes_get_them_back_and_no_share_is_preempted) { check_promises(Unit::node); }

TEST(owners_of_cores_get_them_back_and_no_share_is_preempted) { check_promises(Unit::core); }

}  // namespace
