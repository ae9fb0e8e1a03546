#include <map>
#include <string>

#include "classes/holdings.hpp"
#include "classes/loans.hpp"
#include "unit/class_builder.hpp"
#include "unit/table.hpp"

namespace {

using namespace dovetail;
using namespace dovetail::test;
using Unit = ServiceClass::Unit;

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

TEST(the_next_task_of_an_overdue_array_goes_before_other_classes) {
  Snapshot snapshot =
      site("2x24", "run on=0 cores=24 user=1 for=600; -n24 --user=2; -n24 --user=1 --array=2");
  snapshot.waiting[1].overdue = true;
  order_queue(snapshot);
  enrol(snapshot, {{}, {}});
  check_text(planned_starts(snapshot), "2@0 1@60 2@120");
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

constexpr const char* kFourGuests =
    "run on=0 gpus=1 for=10; run on=0 gpus=1 for=20; run on=0 gpus=1 for=30; run on=0 gpus=1 "
    "for=40;";

ServiceClass gpus(std::int32_t own, const std::string& type = "") {
  return {.own = own, .unit = Unit::gpu, .gpu_type = type};
}

ServiceClass named(std::vector<std::string> nodes, const std::string& user = "1") {
  return {.users = {user}, .nodes = std::move(nodes), .owns_all = true};
}

TEST(one_gpu_comes_back_from_one_borrower) {
  const std::string script = kFourGuests + std::string("--gpus=1 --user=1");
  check_text(starts(condominium("1x36,gpus=4", script, {gpus(2)})), "1 on 0:1 for 1004");
  check_text(starts(condominium("1x36,gpus=4", script, {named({"0"})})), "1 on 0:1 for 1004");
  // The borrowers are in a class that owns nothing.
  check_text(starts(condominium("1x36,gpus=4", script, {gpus(2), {.users = {"0"}}})),
             "1 on 0:1 for 1004");
}

TEST(a_gpu_comes_with_its_part_of_the_cores_and_memory) {
  const auto with = [](const std::string& script, const std::set<JobId>& firm = {}) {
    return starts(condominium("1x36,gpus=4,mem=400", script, {gpus(2)}, firm));
  };
  check_text(with("run on=0 cores=36; --gpus=1 -c9 --user=1"), "1 on 0:9 for 1001");
  check_text(with("run on=0 mem=400; --gpus=1 --mem=100 --user=1"), "1 on 0:1 for 1001");
  check_text(with("-n18; -n1", {1, 2}), "1 on 0:18");
  check_text(with("--mem=200; -n1", {1, 2}), "1 on 0:1");
  check_text(with("-n36"), "1 on 0:36");
}

TEST(shards_count_as_parts_of_gpus) {
  check_text(
      starts(condominium("1x36,gpus=2,shards=8", "--shards=4; --shards=1", {gpus(1)}, {1, 2})),
      "1 on 0:1");
}

TEST(a_class_owns_gpus_of_its_type_only) {
  const auto with = [](const std::string& script, const std::set<JobId>& firm = {}) {
    return starts(condominium("1x8,gpus=2,type=a 1x8,gpus=2,type=v", script, {gpus(2, "v")}, firm));
  };
  const std::string full = "run on=0 gpus=2; run on=1 gpus=2;";
  check_text(with(full + "--gpus=1 --user=1"), "1 on 1:1 for 1002");
  check_text(with(full + "--gpus=1 --gpu-type=a --user=1"), "");
  check_text(with("--gpus=2; --gpus=1", {1, 2}), "1 on 0:1");
}

TEST(a_firm_job_finds_the_unowned_gpus_of_either_of_two_owners) {
  check_text(starts(condominium("1x8,gpus=2,type=a 1x8,gpus=2,type=v", "--gpus=1 --array=3",
                                {gpus(1, "a"), gpus(1, "v")}, {1})),
             "1 on 0:1; 1 on 1:1");
}

TEST(a_class_of_nodes_neither_takes_nor_closes_the_nodes_of_owned_gpus) {
  const std::string nodes = "1x8,gpus=2 1x8";
  check_text(
      starts(condominium(nodes, "run on=0 user=2; --gpus=1 --user=1", {gpus(1), {.own = 1}})),
      "1 on 0:1 for 1001");
  check_text(starts(condominium(nodes, "--gpus=1 --user=2", {gpus(1), {.own = 1}}, {1})), "");
}

TEST(an_owner_gets_the_nodes_that_it_names_and_no_others) {
  const std::string all = kSecondHasAll;
  check_text(starts(condominium("4x24", all + "-n48 --user=1", {named({"0", "2"})})),
             "1 on 0:24 2:24 for 1001 for 1003");
  check_text(starts(condominium("4x24", all + "-n24 -w1 --user=1", {named({"0", "2"})})), "");
  check_text(starts(condominium("4x24", all + "-n24 --user=1 --array=2",
                                {{.own = 1, .nodes = {"0", "1"}}})),
             "1 on 1:24 for 1002");
}

TEST(a_job_belongs_to_the_first_class_that_could_run_it) {
  const auto with = [](const std::string& script, const std::set<JobId>& firm = {}) {
    return starts(
        condominium("1x24,mem=100 1x36,mem=900", script, {named({"0"}), named({"1"})}, firm));
  };
  const std::string full = "run on=0 cores=24; run on=1 cores=36;";
  check_text(with(full + "-n24 --user=1 --array=2"), "1 on 0:24 for 1001");
  check_text(with(full + "-n36 --user=1"), "1 on 1:36 for 1002");
  check_text(with(full + "--mem=500 --user=1"), "1 on 1:1 for 1002");
  // What is idle of the group's other class needs no loan.
  check_text(with("-n24 --user=1 --array=2", {1}), "1 on 0:24; 1 on 1:24");
}

TEST(a_first_class_that_owns_nothing_keeps_its_jobs) {
  check_text(starts(condominium("1x24", "run on=0 cores=24; -n24 --user=1", {{}, named({"0"})})),
             "");
}

TEST(reclaiming_loses_the_least_work) {
  for (const Unit unit : {Unit::node, Unit::core}) {
    const auto with = [&](Seconds age_of_the_wide_job) {
      Snapshot snapshot =
          condominium("4x24", "run on=0 cores=24; run on=1,2,3 cores=24; -n24 --user=1",
                      {{.own = unit == Unit::node ? 1 : 24, .unit = unit}});
      snapshot.running[1].start = kNow - age_of_the_wide_job;
      const std::string started = starts(snapshot);
      return started.substr(started.find("for"));
    };
    check_text(with(30 * kMinute), "for 1001");
    check_text(with(10 * kMinute), "for 1002");
  }
}

TEST(a_borrower_that_is_leaving_is_waited_for_and_no_other_is_warned) {
  ServiceClass owner = gpus(2);
  owner.reclaim_grace = 10 * kMinute;
  Snapshot snapshot =
      condominium("1x36,gpus=4", kFourGuests + std::string("--gpus=1 --user=1"), {owner});
  snapshot.running[0].leaving = true;
  check_text(planned_starts(snapshot), "1@10");
}

TEST(a_wide_job_reclaims_its_share_and_waits_for_the_rest) {
  const std::string three = "-n72 --user=1";
  const std::string guests = "run on=0 cores=24 for=600; run on=1 cores=24 for=600;";
  for (const ServiceClass& owner : {named({"0", "1"}), {.own = 2}, {.own = 48, .unit = Unit::core}})
    check_text(starts(condominium("3x24", guests + three, {owner})),
               "1 on 0-2:24 for 1001 for 1002");
  check_text(planned_starts(condominium("3x24", guests + "run on=2 cores=24 for=30;" + three,
                                        {named({"0", "1"})})),
             "1@30");
  check_text(planned_starts(condominium("1x36,gpus=4",
                                        kFourGuests + std::string("--gpus=3 --user=1"), {gpus(2)})),
             "1@10");
}

TEST(soft_limits_count_gpus_and_memory) {
  for (const SoftLimit& limit : {SoftLimit{.max_gpus = 1}, SoftLimit{.max_memory_mb = 150}}) {
    Snapshot snapshot = site(
        "1x24,gpus=2",
        "run on=0 gpus=1 mem=100 user=1; --gpus=1 --mem=100 --user=1; --gpus=1 --mem=100 --user=2");
    enrol(snapshot, {}, {limit});
    check_text(starts(snapshot), "2 on 0:1");
  }
}

TEST(only_so_many_of_a_users_jobs_hold_bookings) {
  Snapshot snapshot =
      site("1x24", "run on=0 cores=24; -n24 --user=1 --array=3; -n24 --user=1; -n24 --user=2");
  enrol(snapshot, {}, {{.max_queued = 2}});
  check_text(planned_starts(snapshot), "1@60 1@120 3@180 1~240 2~300");
}

TEST(gpus_and_named_nodes_that_are_not_there_are_refused) {
  const auto refusal = [](std::vector<ServiceClass> classes) {
    for (ServiceClass& each : classes) each.name = &each == classes.data() ? "x" : "y";
    return ownership_refusal(condominium("2x8,gpus=2,type=a 1x8", "", classes)).value_or("");
  };
  check_text(refusal({gpus(3, "a"), gpus(1)}), "");
  check_text(refusal({gpus(3, "a"), gpus(2)}),
             "Own of x, y comes to 5 GPUs, but their nodes have only 4");
  check_text(refusal({named({"0"}), gpus(3)}),
             "Own of y comes to 3 GPUs, but their nodes have only 2");
  check_text(refusal({gpus(1, "v")}),
             "x owns GPUs of type v, but no node that it could own has any");
  ck_assert(refusal({named({"0", "1"}), named({"1"})}).starts_with("x and y both own all of 1;"));
}

TEST(loans_add_up_over_time) {
  Snapshot snapshot =
      condominium("1x36,gpus=4", "run on=0 gpus=3 user=2; run on=0 gpus=1", {gpus(2), gpus(1)});
  snapshot.running[0].end = kNow + kHour;
  snapshot.running[1].end = kNow - kHour / 2;
  const std::vector<Loans> loans = loans_over({kNow - kDay, kNow}, snapshot.running, snapshot);
  ck_assert_double_eq(loans[0].lent, 1.5);
  ck_assert_double_eq(loans[1].borrowed, 2);
  ck_assert_double_eq(loans[0].borrowed + loans[1].lent, 0);
}

}  // namespace
