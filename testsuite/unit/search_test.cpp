// Which of several nodes the search takes when they give the same start. "3:4" is 4 cores of
// node 3.
#include <string>

#include "plan/planner.hpp"
#include "unit/cluster_builder.hpp"
#include "unit/test.hpp"

using namespace dovetail;
using namespace dovetail::test;

namespace {

void expect_last_layout(const std::string& nodes, const std::string& script,
                        const std::string& expected) {
  const Plan plan = make_plan(Cluster(nodes).load(script).snapshot, {});
  ck_assert(!plan.bookings.empty());
  const std::string layout = describe(plan.bookings.back().layout);
  ck_assert_str_eq(layout.c_str(), expected.c_str());
}

}  // namespace

TEST(a_start_now_compares_all_nodes) { expect_last_layout("99x24 1x24,busy=20", "-n4", "99:4"); }

TEST(a_later_start_compares_the_32_lowest_of_equally_early_nodes) {
  expect_last_layout("31x24,busy=24 9x4,busy=4", "-n4", "31:4");
  expect_last_layout("32x24,busy=24 9x4,busy=4", "-n4", "0:4");
}

TEST(cheap_nodes_come_first_among_equally_early_ones) {
  expect_last_layout("50x24,busy=24,weight=2 1x24,busy=24", "-n4", "50:4");
}

TEST(room_that_is_too_small_for_the_job_breaks_no_tie) {
  expect_last_layout("1x24,busy=24 50x24,busy=20", "-n5", "0:5");
}

TEST(a_job_that_waits_for_something_else_gets_the_node_that_came_free_last) {
  expect_last_layout("50x24 1x24,busy=24,for=30 1x24,busy=24,for=20", "-n4 --begin=60", "50:4");
  expect_last_layout("1x24 1x24,busy=24,for=30,weight=2", "-n4 --begin=60", "0:4");
}

TEST(a_throttled_task_follows_the_one_before_it) {
  expect_last_layout("50x24 1x4", "pool throttle 1; -n4 --array=3 -Lthrottle:1", "50:4");
}
