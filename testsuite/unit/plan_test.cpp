// When jobs start. "1@0 2@60 3~90": job 1 now, 2 booked in an hour, 3 estimated. Jobs last an hour
// unless they say otherwise.
#include <map>
#include <string>
#include <vector>

#include "plan/planner.hpp"
#include "unit/plan_checker.hpp"
#include "unit/table.hpp"

using namespace dovetail;
using namespace dovetail::test;

namespace {

std::string starts(const Snapshot& snapshot, const BackfillPolicy& policy) {
  const Plan plan = make_plan(snapshot, policy);
  return describe_starts(plan) + find_overbooking(snapshot, plan);
}

void check_starts(std::initializer_list<Case> cases, const BackfillPolicy& policy = {}) {
  check_cases(cases, [&](const Snapshot& snapshot) { return starts(snapshot, policy); });
}

/// Compares "START-END" of the last booking.
void check_times(std::initializer_list<Case> cases) {
  check_cases(cases, [](const Snapshot& snapshot) {
    const Plan plan = make_plan(snapshot, {});
    const Interval time = plan.bookings.at(plan.bookings.size() - 1).time;
    return std::to_string((time.start - kNow) / kMinute) + "-" +
           std::to_string((time.end - kNow) / kMinute) + find_overbooking(snapshot, plan);
  });
}

/// Answers for each job as it is told to, and starts the others where they were proposed.
class MockStarter : public Starter {
 public:
  explicit MockStarter(const Snapshot& snapshot) : snapshot_(snapshot) {}

  std::map<JobId, Outcome> answers;
  std::vector<Proposal> proposed;
  int jobs_left = 1000;

  Outcome start(std::span<const Proposal> proposals) override {
    proposed.insert(proposed.end(), proposals.begin(), proposals.end());
    const auto answer = answers.find(snapshot_.component_of(proposals.front()).id);
    if (answer != answers.end()) return answer->second;
    Outcome outcome{Outcome::Kind::started};
    for (const Proposal& proposal : proposals) {
      if (proposal.layout.empty()) return {Outcome::Kind::pending};
      outcome.layouts.push_back(proposal.layout);
      outcome.ends.push_back(kNow + proposal.time_limit);
    }
    return outcome;
  }
  bool carry_on() override { return jobs_left-- > 0; }

 private:
  const Snapshot& snapshot_;
};

struct Cycle {
  Cluster cluster;
  MockStarter starter{cluster.snapshot};
  Plan plan;

  Cycle(const char* nodes, const char* script, std::map<JobId, Outcome> answers = {})
      : cluster(nodes) {
    starter.answers = std::move(answers);
    plan = make_plan(cluster.load(script).snapshot, {}, {}, {&starter});
  }
};

}  // namespace

TEST(a_job_that_names_or_excludes_nodes_holds_up_no_job_of_its_size) {
  const char* nodes = "1x24,busy=24 9x24";
  check_starts({
      {"it names a busy node", nodes, "-N2 -n48 -w0; -N2 -n48", "1@60 2@0"},
      {"it excludes the idle ones", "2x24,busy=24 2x24", "-N2 -n48 -x2,3; -N2 -n48", "1@60 2@0"},
      {"they exclude different ones", "1x24,busy=24 1x24", "-n24 -x1; -n24 -x0", "1@60 2@0"},
  });
}

TEST(backfill_delays_nobody_and_wastes_nothing) {
  check_starts({
      {"short jobs pass a wide one", "100x20", "-n1000 -t480; -n2000; -n20 -t481; -n20 -t480",
       "1@0 2@480 3@540 4@0"},
      {"a wide job days away", "1x24,busy=24,for=4320 1x24", "-N2 --exclusive; -t5000; -t4000",
       "1@4320 2@4380 3@0"},
      {"beside a planned part of a node", "1x36,busy=24", "-n24; -n12 -t600", "1@60 2@0"},
      {"not beside a planned whole node", "1x36,busy=24", "-n36; -n12 -t600", "1@60 2@120"},
      {"waiting jobs share a node", "1x36,busy=36", "-n12; -n12; -n12; -n12",
       "1@60 2@60 3@60 4@120"},
      {"memory", "1x24,mem=100", "--mem=60; --mem=100; --mem=40 -t61; --mem=40",
       "1@0 2@60 3@120 4@0"},
      {"GPUs", "1x24,gpus=4", "--gpus=2; --gpus=4; --gpus=1 -t61; -t61", "1@0 2@60 3@120 4@0"},
  });
}

TEST(a_flood_is_planned_to_its_end) {
  Cluster cluster("1x24,busy=24,for=10");
  for (int job = 0; job < 600; ++job) cluster.submit("-n24 -t2");
  ck_assert_int_eq(make_plan(cluster.snapshot, {}).bookings.at(599).time.start, minute(1208));
}

TEST(licences_and_limits_have_a_future) {
  check_starts({
      {"the top job keeps its licences", "1x24",
       "pool l 4; run on=0 for=10 -Ll:2; -Ll:4 -t10; -Ll:1 -t11; -Ll:1 -t10", "1@10 2@20 3@0"},
      {"a held job books no cores early", "1x24", "pool j 1; -Lj:1; -n24 -Lj:1; -n23",
       "1@0 2@60 3@0"},
      {"two pools must agree", "1x24", "pool a 1; pool b 1; -La:1; -Lb:1 --begin=90; -La:1,b:1",
       "1@0 2@90 3@150"},
      {"CPUs are read off the layout", "2x24", "pool c 30; --exclusive -Lc:cpus; -n7 -Lc:cpus",
       "1@0 2@60"},
      {"an account's GPUs", "2x24,gpus=4",
       "pool g 4; --gpus=1 -Lg:gpus; --gpus=4 -Lg:gpus; --gpus=1 -t61 -Lg:gpus", "1@0 2@60 3@120"},
      {"an overridden limit only counts", "1x24", "pool j 1; -Lj:1; -Lj:1:free -t90; -Lj:1",
       "1@0 2@0 3@90"},
      {"more than the pool has", "1x24", "pool l 1; -Ll:2; -Ll:1", "2@0 1:no_slot"},
      {"a throttled array", "4x24", "pool t 2; --array=5 -n24 -Lt:1; -n48 -t999",
       "1@0 1@0 1@60 1@60 1@120 2@0"},
  });
}

TEST(a_booking_says_what_it_waits_for) {
  Cluster cluster("2x24");
  cluster.load(
      "pool a 1; pool b 1; reserve on=1 from=500; -Lb:1; -La:1,b:1; --begin=5; --reservation=0;"
      "-n24 --on=0");
  const Plan plan = make_plan(cluster.snapshot, {});
  std::vector<Wait> waits;
  for (const Booking& booking : plan.bookings) waits.push_back(booking.wait);
  ck_assert(waits == (std::vector{Wait::nothing, Wait::pool, Wait::begin_time, Wait::reservation,
                                  Wait::nodes}));
  ck_assert_int_eq(plan.bookings[1].pool, 1);
}

TEST(reservations_of_every_kind_are_kept) {
  check_starts({
      {"maintenance", "1x24", "reserve on=0 from=60 to=120 maint; -t61; -t60", "1@120 2@0"},
      {"daily", "1x24", "reserve on=0 from=60 to=120 every=1440; -t1380; -t1381", "1@120 2@3000"},
      {"its jobs wait for it", "1x24", "reserve on=0 from=60 to=120; --reservation=0", "1@60"},
      {"or for its next turn", "1x24",
       "reserve on=0 from=60 to=120 every=1440; -n24 --reservation=0 --array=4",
       "1@60 1@1500 1@2940"},
      {"one that is over", "1x24", "reserve on=0 from=-9 to=-1; --reservation=0", "1:no_slot"},
      {"cores", "1x24",
       "reserve on=0 cores=4 to=600; -n4 --reservation=0; --reservation=0;"
       "-n20; -n21",
       "1@0 2@60 3@0 4@600"},
      {"licences", "1x24",
       "pool l 3; reserve -Ll:2 from=30 to=90 any-nodes; -Ll:2 --reservation=0 --begin=80 -t5;"
       "-Ll:2; -Ll:1",
       "1@80 2@90 3@0"},
      {"flex starts outside", "1x24", "reserve on=0 from=30 flex; --reservation=0", "1@0"},
      {"overlap", "1x24", "reserve on=0 to=99; reserve on=0 overlap; --reservation=1", "1@0"},
      {"overlap yields to maintenance", "1x24",
       "reserve on=0 to=99 maint; reserve on=0 overlap; --reservation=1; --reservation=0",
       "1@99 2@0"},
      {"MaxStartDelay", "1x24",
       "reserve on=0 from=9 to=99 max-start-delay=5; --leaves-within=6; --leaves-within=5",
       "1@99 2@0"},
      {"magnetic", "2x24",
       "reserve on=0; -n24 --id=1 --array=3 --reservation=0 --on=0 --now-only;"
       "-n24 --id=1 --array=3",
       "1@0 1@0 1@60"},
  });
}

TEST(a_flex_job_prefers_its_reservation) {
  Cluster cluster("1x24 1x24,weight=9");
  cluster.load("reserve on=1 flex; --reservation=0");
  check_text(describe(make_plan(cluster.snapshot, {}).bookings.at(0).layout), "1:1");
}

TEST(begin_and_deadline_bound_the_start) {
  check_starts({
      {"begin", "1x24", "-n24 --begin=60; -t61; -t60", "1@60 2@120 3@0"},
      {"a deadline just met", "1x24,busy=24", "--deadline=120", "1@60"},
      {"a deadline missed", "1x24,busy=24", "--deadline=119", "1:no_slot"},
      {"a deadline that is past", "1x24", "--deadline=-5", "1:no_slot"},
  });
}

TEST(a_job_lasts_as_long_as_it_may) {
  check_times({
      {"time-min grows into its hole", "1x24", "-n24 --begin=45; --time-min=10", "0-45"},
      {"up to its limit", "1x24", "-n24 --begin=99; --time-min=10", "0-60"},
      {"up to its deadline", "1x24", "--time-min=10 --deadline=30", "0-30"},
      {"up to a licence", "1x24", "pool l 1; -Ll:1 --begin=20; -Ll:1 --time-min=10", "0-20"},
      {"too small a hole", "1x24", "-n24 --begin=9; --time-min=10", "69-129"},
      {"a reservation ends it", "1x24", "reserve on=0 to=30; --reservation=0", "0-30"},
      {"after ResvOverRun", "1x24", "reserve on=0 to=30 overrun=5; --reservation=0", "0-35"},
      {"booting comes on top", "1x24,boot=5", "-n1", "0-65"},
      {"the slowest boot counts", "1x24,boot=5 1x24,boot=9,weight=2", "-n24 -w0 --begin=62; -n1",
       "0-69"},
      {"no boot on a node that is up", "1x24,boot=5 1x24,busy=24,for=10",
       "-n24 -w0 --begin=62; -n24 -w1 --begin=70; -n1", "10-70"},
      {"booting counts against a deadline", "1x24,boot=5 1x24,busy=24,for=1", "--deadline=62",
       "1-61"},
  });
}

TEST(nodes_that_are_not_ready_are_waited_for) {
  check_starts({
      {"completing", "1x24,ready=2 1x24", "-n48; -t3; -t2", "1@2 2@62 3@0"},
      {"down", "1x24,down 1x24", "-n48; -n24", "2@0 1:nodes_unusable"},
      {"a named node is down", "1x24,down 1x24", "-w0", "1:nodes_unusable"},
      {"a node that boots faster fits it", "1x24,boot=9 1x24,boot=2,weight=2",
       "-n48 -N2 --begin=62; -n1", "1@62 2@0"},
      {"booting must fit the hole", "1x24,boot=5", "-n24 --begin=62; -n1", "1@62 2@127"},
  });
}

TEST(an_exclusive_user_shares_with_nobody_else) {
  check_starts({
      {"keeps others off", "1x24", "--user=1 --exclusive-user; --user=2; --user=1", "1@0 2@60 3@0"},
      {"waits for others", "1x24", "run on=0 user=2; --user=1 --exclusive-user; --user=2 -t61",
       "1@60 2@120"},
      {"is no bar once it has left", "1x24", "--user=1 --exclusive-user; --user=2; --user=1 -t120",
       "1@0 2@60 3@0"},
  });
}

TEST(a_job_takes_the_earliest_of_its_alternatives) {
  const char* two = "1x24,busy=24 1x24,busy=24,for=30";
  check_starts({
      {"two partitions", two, "--id=1 --on=0; --id=1 --on=1 -p1", "1@30"},
      {"a tie books once", "2x24", "--id=1 --on=0; --id=1 --on=1 -p1", "1@0"},
      {"a lower tier is earlier", two, "--id=1 --on=0; --id=2 --on=1 -n24 -t10; --id=1 --on=1",
       "1@60 2@30 1@40"},
      {"a lower tier is later", two, "--id=1 --on=1; --id=2; --id=1 --on=0", "1@30 2@30"},
      {"a started job is done", "2x24", "--id=1 --on=0; --id=2; --id=1 --on=1", "1@0 2@0"},
      {"no wait for a preference", two, "--id=1 --on=1 --now-only; --id=1 --on=0", "1@60"},
      {"a preference that is free", "1x24,busy=24 1x24", "--id=1 --on=1 --now-only; --id=1 --on=0",
       "1@0"},
      {"NoReserve", "1x24,busy=12", "-n24 --no-reserve; -t90", "2@0 1~90"},
  });
}

TEST(a_job_does_not_wait_for_its_own_later_slot) {
  Cluster cluster("1x24,busy=24,for=30 1x24");
  cluster.load("pool j 1; --id=1 --on=0 -Lj:1; --id=2; --id=1 --on=1 -Lj:1");
  check_text(describe_starts(make_plan(cluster.snapshot, {})), "1@30 2@0 1@0");
}

TEST(heterogeneous_jobs_start_together) {
  check_starts({
      {"now", "2x24", "--het=1; --het=1", "1@0 2@0"},
      {"on separate nodes", "1x24 1x24,busy=24", "--het=1; --het=1; -n24", "1@60 2@60 3@0"},
      {"the choosy one first", "1x24 1x36", "--het=1; --het=1 --on=0", "1@0 2@0"},
      {"too few nodes", "1x24", "--het=1; --het=1", "1:no_slot 2:no_slot"},
      {"licences for both", "2x24", "pool l 2; -Ll:1; --het=2 -Ll:1; --het=2 -Ll:1",
       "1@0 2@60 3@60"},
      {"licences for one only", "2x24", "pool l 1; --het=1 -Ll:1; --het=1 -Ll:1",
       "1:no_slot 2:no_slot"},
      {"a short one gives back its licence", "3x24",
       "pool l 2; -Ll:1 --begin=30; --het=2 -Ll:1 -t10; --het=2 -Ll:1", "1@30 2@0 3@0"},
      {"the first takes a reserved licence, which then counts twice", "3x24",
       "pool l 4; run on=2 for=30 -Ll:1; reserve from=0 to=200 on=0, -Ll:1;"
       "--het=1 -Ll:1 --reservation=0 --on=0; --het=1 -Ll:2",
       "1@30 2@30"},
  });
}

TEST(a_preemptor_with_a_least_time_grows_only_beside_those_that_it_spares) {
  check_times({
      {"a booking ahead counts on the same cores", "1x24",
       "run on=0 cores=12 for=90; run on=0 cores=8 for=90; reserve from=20 to=99 on=0, cores=4;"
       "-n16 -t60 --time-min=10 --preempts",
       "0-20"},
      {"one that it spares is in its grace time", "1x24",
       "run on=0 cores=12 for=90 leaving; run on=0 cores=8 for=90 leaving;"
       "reserve from=20 to=99 on=0, cores=8; -n12 -t60 --time-min=10 --preempts",
       "0-20"},
      {"nothing is ahead", "1x24",
       "run on=0 cores=12 for=90; run on=0 cores=8 for=90; -n16 -t60 --time-min=10 --preempts",
       "0-60"},
  });
  Cluster cluster("1x24");
  cluster.load(
      "pool l 3; run on=0 for=90 -Ll:1; run on=0 for=90 -Ll:1;"
      "reserve from=20 to=99 on=0, cores=1 -Ll:1; -Ll:2 -t60 --time-min=10 --preempts");
  cluster.snapshot.pools[0].reclaimable = true;
  const Booking booking = make_plan(cluster.snapshot, {}).bookings.at(0);
  ck_assert_uint_eq(booking.victims.size(), 1);
  ck_assert_int_eq(booking.time.end, kNow + 20 * kMinute);
}

TEST(preemption_takes_few_victims) {
  check_cases(
      {
          {"none if there is room", "1x24,busy=24 1x24", "-n24 --preempts", "1@0"},
          {"one large before many small", "2x24",
           "run on=0 cores=12; run on=0 cores=12; run on=1 cores=24; -n24 --preempts", "1@0 -1003"},
          {"the lowest standing", "2x24",
           "run on=0 cores=24 standing=2; run on=1 cores=12; run on=1 cores=12; -n24 --preempts",
           "1@0 -1003 -1002"},
          {"the needless are spared", "1x24",
           "run on=0 cores=4; run on=0 cores=20; -n20 --preempts", "1@0 -1002"},
          {"one that is leaving", "2x24",
           "run on=0 cores=24; run on=1 cores=24 leaving; -n24 --preempts", "1@0 -1002"},
          {"one victim for two jobs", "2x24,busy=24", "-n12 --preempts; -n12 --preempts",
           "1@0 2@0 -1001 -1001"},
          {"the job keeps its shape", "2x24,busy=12", "-n24 --preempts", "1@0 -1001"},
          {"suspension frees no memory", "1x24,mem=100",
           "run on=0 cores=24 mem=60 suspends; --mem=50 --preempts; --mem=40 --preempts",
           "1@60 2@0 -1001"},
          {"licences do not come free", "1x24", "pool l 1; run on=0 -Ll:1; -Ll:1 --preempts",
           "1@60"},
          {"--switches", "1x24,leaf=1 2x24,leaf=2,busy=24",
           "-n48 --preempts --switches=1 --switches-until=99", "1@0 -1002 -1001"},
          {"a free node has no time to boot", "1x24,boot=2 1x24,busy=24",
           "reserve from=10 to=99 on=0,; -n24 -t10 --preempts", "1@0 -1001"},
          {"patience", "1x24,busy=24", "-n24 --preempts --patience=60", "1@60"},
          {"patience runs out", "1x24,busy=24", "-n24 --preempts --patience=59", "1@0 -1001"},
          {"another user's node", "1x24", "run on=0 user=2 exclusive-user; --preempts",
           "1@0 -1001"},
          {"another user's node, of which the victim has little", "8x24,down 1x24",
           "run on=8 user=2 exclusive-user; -n20 -N1 --preempts", "1@0 -1001"},
          {"a node to itself", "1x24", "run on=0 user=2; --preempts --exclusive-user", "1@0 -1001"},
      },
      [](const Snapshot& snapshot) {
        const Plan plan = make_plan(snapshot, {});
        std::string text = describe_starts(plan);
        for (const Booking& booking : plan.bookings) {
          for (const std::uint32_t victim : booking.victims) {
            text.append(" -").append(std::to_string(snapshot.running[victim].id));
          }
        }
        return text + find_overbooking(snapshot, plan);
      });
}

TEST(each_option_of_the_policy_has_its_effect) {
  const auto check = [](const BackfillPolicy& policy, const char* script, const char* expected) {
    check_starts({{script, "1x24,busy=12", script, expected}}, policy);
  };
  const char* blocked_then_long = "-n20; -n24; -n4 -t200";
  check({}, blocked_then_long, "1@60 2@120 3@180");
  check({.reservation_depth = 1}, blocked_then_long, "1@60 3@0 2~200");
  check({.reservation_depth = 1, .estimates = false}, blocked_then_long, "1@60 3@0");
  check({.max_booked_per_partition = 1}, "-n20; -n24; -n24 -p1", "1@60 3@120 2~180");
  check({.first_come_first_served = true}, "-n1; -n24; -t1", "1@0 2@60");
  check({.max_jobs_per_user = 1}, "-n24; -n24; -n24 --user=2", "1@60 3@120 2:policy");
  check({.max_jobs_per_user = 1}, "-n24; -n1", "1@60 2:policy");
  check({.max_jobs_per_user = 1}, "-n24; -n1 -p1", "1@60 2@0");
  check({.max_jobs_per_user = 1}, "-n24 --begin=90; -n1; -n24", "1@90 2@0 3:policy");
  check({.max_jobs_per_user = 2},
        "-n24 --id=1 --now-only; -n24 --id=2 --now-only; -n24 --id=1; -n24 --id=2; -n24",
        "1@60 2@120 3:policy");
  check({.max_jobs_per_user = 2}, "-n24 --id=1; -n24 --id=2 --user=2; -n24 --id=1 -p1; -n24",
        "1@60 2@120 3@180");
  check({.max_jobs_per_user = 1}, "-n24 --het=1; -n24 --user=2", "1@60 2@120");
  check({.max_jobs_per_partition = 1}, "-n24; -n24; -n24 -p1", "1@60 3@120 2:policy");
  check({.max_jobs_per_association = 1}, "-n24 --association=1; -n24 --association=1; -n24",
        "1@60 3@120 2:policy");
  check({.max_jobs_per_user_and_partition = 1}, "-n24; -n24; -n24 -p1; -n24 --user=2",
        "1@60 3@120 4@180 2:policy");
  check({.min_priority_to_book = 5}, "-n20 --priority=5; -n24 --priority=4", "1@60 2~120");
  check({.min_age_to_book = kHour}, "-n24 --age=59; -n24 --age=60", "2@60 1~120");
}

TEST(starts_past_the_ration_keep_their_slots) {
  const Plan plan = make_plan(Cluster("1x2").load("-n1; -n1; -n1").snapshot, {.max_starts = 1});
  check_text(describe_starts(plan), "1@0 2@0 3@60");
  ck_assert(plan.bookings[0].started && !plan.bookings[1].started);
}

TEST(busy_nodes_come_first_on_request) {
  const Snapshot snapshot = Cluster("1x4 1x24,busy=1").load("-n4").snapshot;
  check_text(describe(make_plan(snapshot, {}).bookings.at(0).layout), "0:4");
  check_text(describe(make_plan(snapshot, {.prefer_busy_nodes = true}).bookings.at(0).layout),
             "1:4");
}

TEST(the_starter_has_the_last_word) {
  using enum Outcome::Kind;
  const char* queue = "-n24; -n24";
  check_text(describe_starts(Cycle("1x24", queue, {{1, {refused}}}).plan), "2@0 1:refused");

  const Cycle waiting("1x24", queue, {{1, {pending}}});
  check_text(describe_starts(waiting.plan), "1@0 2@60");
  ck_assert(!waiting.plan.bookings[0].started);

  const Cycle stale("2x24", queue, {{1, {outdated}}});
  ck_assert(!stale.plan.complete && stale.plan.bookings.empty());
  ck_assert_int_eq(stale.starter.proposed.size(), 1);

  const Outcome elsewhere{started, {{{1, 24, {24}}}}, {minute(30)}};
  const Cycle moved("2x24", "-n24; -n24 -w1", {{1, elsewhere}});
  check_text(describe_starts(moved.plan), "1@0 2@30");

  check_text(describe_starts(Cycle("2x24", "--het=1; --het=1", {{1, {refused}}}).plan),
             "1:refused 2:refused");
  ck_assert_int_eq(Cycle("2x24", "--array=9", {{1, {refused}}}).starter.proposed.size(), 1);
}

TEST(a_job_that_is_refused_under_one_entry_is_tried_under_the_next) {
  const Cycle cycle("2x24", "--id=1 --on=0; --id=1 --on=1", {{1, {Outcome::Kind::refused}}});
  ck_assert_int_eq(cycle.starter.proposed.size(), 2);
  ck_assert(cycle.starter.proposed.back().nodes == NodeSet{1});
}

TEST(a_failure_to_place_one_job_holds_back_only_its_like) {
  using enum Outcome::Kind;
  const auto tries = [](const char* script, Outcome::Kind first) {
    return Cycle("1x24,busy=1", script, {{1, {first}}}).starter.proposed.size();
  };
  ck_assert_int_eq(tries("--ledger; --ledger", pending), 1);
  ck_assert_int_eq(tries("--ledger; --ledger --user=2", pending), 2);
  ck_assert_int_eq(tries("--ledger; --ledger", refused), 2);
  ck_assert_int_eq(tries("--ledger --array=9", refused), 1);
}

TEST(the_starter_may_break_a_plan_off) {
  const Snapshot snapshot = Cluster("1x24").load("-n24; -n24; -n24").snapshot;
  MockStarter starter(snapshot);
  starter.jobs_left = 2;
  const Plan plan = make_plan(snapshot, {}, {}, {&starter});
  check_text(describe_starts(plan), "1@0 2@60");
  ck_assert(!plan.complete);
}

TEST(a_proposal_says_how_much_leeway_there_is) {
  const Cycle cycle("1x24,busy=4", "-n24 --begin=70; -n2");
  const Proposal& proposal = cycle.starter.proposed.at(0);
  ck_assert_int_eq(proposal.latest_start, minute(10));
  ck_assert_int_eq(proposal.room.at(0).cores, 20);
  ck_assert_int_eq(proposal.time_limit, kHour);
}

TEST(the_host_places_what_the_model_cannot) {
  using enum Outcome::Kind;
  check_starts({{"booked as whole nodes", "1x24,busy=1", "--ledger; -t61", "1@60 2@120"}});

  const Outcome beside{started, {{{0, 1, {1}}}}, {minute(60)}};
  check_text(describe_starts(Cycle("1x24,busy=1", "--ledger; -n22", {{1, beside}}).plan),
             "1@0 2@0");
  check_text(describe_starts(Cycle("1x24,busy=24", "--oversubscribe", {{1, beside}}).plan), "1@0");

  const Cycle owed("2x24,busy=1", "-n24 -w0; --ledger -t61");
  ck_assert(owed.starter.proposed.at(0).nodes == NodeSet{1});

  const Cycle idle("1x24", "--ledger");
  ck_assert(idle.starter.proposed.back().has_whole_nodes && idle.plan.bookings.at(0).started);

  const Cycle stale("2x24,busy=1", "--id=1 --ledger --on=0; --id=1 --ledger --on=1",
                    {{1, {outdated}}});
  ck_assert_int_eq(stale.starter.proposed.size(), 1);
  // A start of which nothing more is known leaves the snapshot behind.
  ck_assert(!Cycle("1x24,busy=1", "--ledger; -n1", {{1, {started}}}).plan.complete);
}

TEST(odd_input_does_no_harm) {
  check_starts({
      {"no nodes", "", "-n1; --ledger; --gpus=1",
       "1:nodes_unusable 2:nodes_unusable 3:nodes_unusable"},
      {"a node without cores", "1x0 1x4", "-n4; -w0; --exclusive --cr-socket",
       "1@0 3@60 2:nodes_unusable"},
      {"a socket without cores", "1x4,sockets=8", "--cr-socket", "1@0"},
      {"a core without threads", "1x4,threads=0", "-n2; --oversubscribe", "1@0 2@0"},
      {"a named node outside the set", "2x4", "-w1 --on=0; -w7",
       "1:nodes_unusable 2:nodes_unusable"},
      {"no time at all", "1x4", "-n4 -t0; -n4 -t-5", "1@0 2@0"},
      {"a job that should have ended", "1x4,busy=4,for=-1", "-n4 -t1; -n4", "1@0 2@1"},
      {"huge counts", "2x4,gpus=1",
       "-n2000000000 -c65535; -N2000000000 --ntasks-per-node=65535; -n2000000000 --block=1",
       "1:nodes_unusable 2:nodes_unusable 3:nodes_unusable"},
      {"huge needs are left to the host", "2x4,gpus=1",
       "--gpus=2000000000 --cpus-per-gpu=65535; --mem-per-cpu=2000000000", "1@0 2@0"},
      {"an empty pool", "1x4", "pool l 0; -Ll:1 --array=4000000; -Ll:0", "2@0 1:no_slot"},
      {"an array of none", "1x4", "--array=0; -n1", "2@0"},
  });
}

TEST(a_job_without_end_is_planned) {
  Cluster cluster("1x4");
  for (int job = 0; job < 20; ++job) cluster.submit("-n4").time_limit = kNever;
  const Plan plan = make_plan(cluster.snapshot, {});
  ck_assert(plan.bookings.at(0).started);
  ck_assert_int_gt(plan.bookings.at(19).time.start, kNow + 19 * kYear);
}

TEST(a_huge_array_is_planned_in_part) {
  const Plan plan = make_plan(Cluster("1x4").load("--array=4000000").snapshot, {});
  ck_assert_int_eq(plan.bookings.size(), 4 + kMaxPlannedArrayTasks);
}

TEST(a_wide_array_is_planned_in_part_and_costs_no_other_job_its_slot) {
  const Plan plan = make_plan(Cluster("1000x1").load("-n1000 --array=9000; -n1").snapshot, {});
  ck_assert_int_eq(plan.bookings.size(), 2 + kMaxBookedShares / 2 / 1000 + 1);
  ck_assert(plan.bookings.back().job == 2 && plan.omissions.empty());
}

TEST(many_arrays_share_the_room_for_their_tasks_equally) {
  Cluster cluster("1x4,busy=4");
  for (int array = 0; array < 20; ++array) cluster.submit("-n4 --array=10000");
  cluster.load("-n4 --array=11; -n4");
  std::map<JobId, std::size_t> planned;
  for (const Booking& booking : make_plan(cluster.snapshot, {}).bookings) ++planned[booking.job];
  ck_assert_int_eq(planned[1], 1 + (kMaxLaterTasks - 10) / 20);
  ck_assert(planned[20] == planned[1] && planned[21] == 11 && planned[22] == 1);
}

TEST(a_flood_of_wide_jobs_loses_only_its_own_tail) {
  Cluster cluster("1000x1,busy=1");
  for (int job = 0; job < 600; ++job) cluster.submit("-n1000 --user=1");
  cluster.submit("-n1000 --user=2");
  const Plan plan = make_plan(cluster.snapshot, {});
  ck_assert_int_eq(plan.bookings.size(), kMaxBookedShares / 4 / 1000 + 1);
  ck_assert(plan.bookings.back().job == 601 &&
            plan.omissions.at(0).cause == Omission::Cause::policy);
}

TEST(a_previous_plan_of_another_cluster_is_harmless) {
  const Plan other = make_plan(Cluster("9x36,busy=36").load("-n200; -w8; --array=3").snapshot, {});
  const Snapshot snapshot = Cluster("2x4,busy=4").load("-n8; -n4; -n4").snapshot;
  const Plan plan = make_plan(snapshot, {}, {&other});
  check_text(describe_starts(plan) + find_overbooking(snapshot, plan), "1@60 2@120 3@120");
}

TEST(a_job_stays_on_its_nodes_while_they_are_as_good) {
  const auto replanned = [](const char* before, const char* after) {
    const Plan previous = make_plan(Cluster("3x24,busy=24").load(before).snapshot, {});
    const Plan plan = make_plan(Cluster("3x24,busy=24").load(after).snapshot, {}, {&previous});
    return describe(plan.bookings.back().layout);
  };
  check_text(replanned("-w2", "-n1"), "2:1");
  check_text(replanned("--het=1; --het=1 -w2", "--het=1; --het=1"), "2:1");
}

TEST(a_component_that_could_spread_leaves_the_other_its_node) {
  const char* job = "--het=1 -N1-2; --het=1 -N1-2";
  Plan previous;
  for (const NodeIndex node : {0U, 1U})
    previous.bookings.push_back(
        {.job = node + 1, .time = {kNow, kNow}, .layout = {{node, 1, {1}}}});
  const Plan plan = make_plan(Cluster("2x24").load(job).snapshot, {}, {&previous});
  check_text(describe_starts(plan), "1@0 2@0");
}

TEST(a_preemptor_takes_no_layout_that_passes_its_limit) {
  check_starts({{"its first victim is on too large a node", "1x16,busy=1,weight=2 1x8,busy=8",
                 "pool c 8; -n8 --exclusive --preempts -Lc:cpus", "1@0"}});
}

TEST(a_lesser_job_beside_the_last_of_several_sizes_delays_nothing) {
  const char* nodes = "4x36,busy=36 2x24,busy=24 1x24";
  const Plan previous = make_plan(Cluster(nodes).load("-n200 -w6").snapshot, {});
  Cluster cluster(nodes);
  cluster.load("-n200 -w6");
  const Layout& layout = previous.bookings.at(0).layout;
  const auto part = std::ranges::min(layout, {}, &Share::tasks);
  cluster.run("for=600 on=" + std::to_string(part.node));
  check_text(describe_starts(make_plan(cluster.snapshot, {}, {&previous})), "1@60");
}

TEST(the_checker_finds_faults) {
  const Snapshot snapshot = Cluster("1x4").load("pool l 1; -n4 -Ll:1; -n4; -Ll:1").snapshot;
  const auto moved = [&](std::size_t booking, Seconds minutes) {
    Plan plan = make_plan(snapshot, {});
    plan.bookings[booking].time = {minute(minutes), minute(minutes + 60)};
    return find_overbooking(snapshot, plan) + find_needless_wait(snapshot, plan);
  };
  check_text(moved(2, 120), "");
  check_text(moved(2, 119), "job 3 overbooks node 0");
  check_text(moved(2, 0), "job 3 drains a pool");
  check_text(moved(2, 121), "job 3 could start 60 s earlier");
}
