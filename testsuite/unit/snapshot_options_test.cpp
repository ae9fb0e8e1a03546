// Options of newer releases and of GPU sites, from the facts to the plan.
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "unit/example_facts.hpp"
#include "unit/test.hpp"

namespace dovetail::test {
namespace {

/// "n1 n2".
std::string nodes_of(const Planned& planned, const JobFacts& job) {
  std::string names;
  for (const Share& share : planned.booking_of(job)->layout)
    names += (names.empty() ? "" : " ") + planned.snapshot.nodes[share.node].name;
  return names;
}

void expect_slot(const Facts& site, const JobFacts& job, Seconds minutes, const char* nodes) {
  const Planned planned(site);
  ck_assert_int_eq(planned.start_of(job), minutes);
  const std::string got = nodes_of(planned, job);
  ck_assert_str_eq(got.c_str(), nodes);
}

std::set<JobId> victims_of(const Facts& site, const JobFacts& job) {
  const Planned planned(site);
  std::set<JobId> ids;
  for (const std::uint32_t victim : planned.booking_of(job)->victims)
    ids.insert(planned.snapshot.running[victim].id);
  return ids;
}

/// -N nodes --exclusive.
JobFacts& submit_nodes(ExampleFacts& site, std::int32_t nodes) {
  JobFacts& job = site.submit(nodes, 10);
  job.geometry = {.min_cpus = nodes, .min_nodes = nodes, .max_nodes = nodes, .exclusive = true};
  return job;
}

JobFacts& submit_gres(ExampleFacts& site, std::int32_t tasks, const char* name,
                      std::int64_t count) {
  JobFacts& job = site.submit(tasks, 10);
  job.geometry.max_nodes = 1;
  job.geometry.devices = {{.name = name, .per_node = count}};
  return job;
}

/// Base blocks of four nodes.
void add_blocks(ExampleFacts& site, const std::vector<std::int32_t>& larger_sizes) {
  std::vector<BlockFacts> blocks;
  for (NodeIndex first = 0; first < site.nodes.size(); first += 4)
    blocks.push_back({true, 4, {first, first + 1, first + 2, first + 3}});
  for (const std::int32_t size : larger_sizes) blocks.push_back({false, size, {}});
  number_blocks(blocks, site.partitions[0], site.nodes);
}

/// The minutes for which each of these nodes is full.
void occupy(ExampleFacts& site, const std::map<NodeIndex, Seconds>& minutes) {
  for (const auto& [node, left] : minutes) site.run(node, 8, left);
}

/// Jobs in "batch" may preempt those in "low".
void add_tiers(ExampleFacts& site) {
  site.config.preempts_by_tier = true;
  site.partitions[0].tier = 2;
  site.partition("low").preemption = PreemptMode::remove;
}

JobFacts& run_low(ExampleFacts& site, NodeIndex node, std::int32_t cores) {
  JobFacts& job = site.run(node, cores, 100);
  job.partitions = {"low"};
  return job;
}

TEST(a_list_of_node_counts_gets_the_largest_that_starts_earliest) {
  ExampleFacts site(4);
  occupy(site, {{0, 30}});
  JobFacts& job = submit_nodes(site, 1);
  job.geometry.max_nodes = 4;
  job.geometry.node_range = true;
  job.geometry.sizes = numbers_in_ranges("1-2,4");
  expect_slot(site, job, 0, "n2 n3");
  job.geometry.sizes = {4};
  expect_slot(site, job, 30, "n1 n2 n3 n4");
  job.geometry.sizes.clear();
  expect_slot(site, job, 0, "n2 n3 n4");
}

TEST(a_job_that_names_more_nodes_than_it_needs_takes_any_of_them) {
  ExampleFacts site(4);
  site.config.chooses_among_named_nodes = true;
  occupy(site, {{2, 30}, {3, 20}});
  JobFacts& job = submit_nodes(site, 1);
  job.required_nodes = {2, 3};
  expect_slot(site, job, 20, "n4");
  job.geometry.min_nodes = job.geometry.max_nodes = job.geometry.min_cpus = 2;
  expect_slot(site, job, 30, "n3 n4");
}

TEST(a_job_that_fits_a_base_block_waits_for_one) {
  ExampleFacts site(8);
  add_blocks(site, {8});
  occupy(site, {{0, 50}, {1, 40}, {4, 30}, {5, 60}});
  expect_slot(site, submit_nodes(site, 3), 30, "n5 n7 n8");
}

TEST(a_job_takes_the_fullest_block_that_holds_it) {
  ExampleFacts site(8);
  add_blocks(site, {8});
  occupy(site, {{4, 30}, {5, 60}});
  JobFacts& job = submit_nodes(site, 2);
  expect_slot(site, job, 0, "n7 n8");
  job.required_nodes = {1};
  expect_slot(site, job, 0, "n1 n2");
}

TEST(a_larger_job_lies_in_one_block_of_the_next_size_and_in_few_base_blocks) {
  ExampleFacts site(16);
  occupy(site, {{0, 90}, {1, 90}, {2, 40}, {8, 90}, {9, 90}, {12, 90}, {13, 90}});
  const JobFacts& job = submit_nodes(site, 6);
  add_blocks(site, {8, 16});
  expect_slot(site, job, 40, "n3 n4 n5 n6 n7 n8");
  // Without the middle size, any two base blocks will do.
  add_blocks(site, {16});
  expect_slot(site, job, 0, "n5 n6 n7 n8 n11 n12");
}

TEST(tasks_without_a_node_count_keep_to_the_block_that_their_number_needs) {
  ExampleFacts site(8);
  add_blocks(site, {8});
  occupy(site, {{0, 50}, {1, 40}, {4, 30}, {5, 60}});
  expect_slot(site, site.submit(24, 10), 30, "n5 n7 n8");
}

TEST(each_segment_lies_in_one_block) {
  ExampleFacts site(12);
  add_blocks(site, {8, 16});
  occupy(site, {{0, 90}, {1, 90}, {4, 90}, {5, 90}, {6, 20}, {8, 90}});
  JobFacts& job = submit_nodes(site, 4);
  job.geometry.segment_nodes = 2;
  expect_slot(site, job, 0, "n3 n4 n10 n11");
  job.geometry.min_nodes = job.geometry.max_nodes = job.geometry.min_cpus = 6;
  expect_slot(site, job, 20, "n3 n4 n7 n8 n10 n11");
  job.geometry.segment_nodes = 3;
  ck_assert_int_eq(Planned(site).start_of(job), 90);
}

TEST(max_cpus_per_socket_bounds_all_jobs_of_the_partition_together) {
  ExampleFacts site(2);
  for (NodeFacts& node : site.nodes) node.cores_per_socket = 4;
  site.partitions[0].max_cpus_per_socket = 2;
  site.partition("other");
  site.run(0, 3, 30);
  const JobFacts& job = site.submit(6, 10);
  JobFacts& other = site.submit(5, 10);
  other.partitions = {"other"};
  expect_slot(site, job, 30, "n1 n2");
  ck_assert_int_eq(Planned(site).start_of(other), 0);
}

TEST(cores_that_are_kept_for_gpus_come_only_with_them) {
  ExampleFacts site(1, 16);
  site.nodes[0].devices = {{"gpu", 4}};
  site.nodes[0].cores_kept_per_gpu = 3;
  JobFacts& running = site.run(0, 4, 30);
  const JobFacts& plain = site.submit(1, 10);
  const JobFacts& greedy = submit_gres(site, 4, "gpu", 1);
  const JobFacts& modest = submit_gres(site, 6, "gpu", 2);
  const Planned planned(site);
  ck_assert_int_eq(planned.start_of(plain), 30);
  ck_assert_int_eq(planned.start_of(greedy), 30);
  ck_assert_int_eq(planned.start_of(modest), 0);

  running.holdings[0].devices = {{"gpu", 1}};
  ck_assert_int_eq(Planned(site).start_of(plain), 0);
  running.holdings[0].open_cores = 4;
  ck_assert_int_eq(Planned(site).start_of(plain), 30);
}

TEST(gpus_for_the_whole_job_bring_their_cores_on_each_node) {
  ExampleFacts site(2, 16);
  for (NodeFacts& node : site.nodes) {
    node.devices = {{"gpu", 4}};
    node.cores_kept_per_gpu = 4;
  }
  site.run(0, 4, 30).holdings[0].devices = {{"gpu", 1}};
  JobFacts& job = site.submit(28, 10);
  job.geometry.devices = {{.name = "gpu", .per_job = 7}};
  expect_slot(site, job, 0, "n1 n2");
}

TEST(no_node_is_too_small_for_the_tasks_per_node) {
  ExampleFacts site(3);
  site.nodes[0].cores = 4;
  JobFacts& job = site.submit(10, 10);
  job.geometry.tasks_per_node = job.geometry.min_cpus_per_node = 8;
  expect_slot(site, job, 0, "n2 n3");
}

TEST(a_task_with_cores_of_its_own_takes_spare_threads_only_where_there_are_any) {
  ExampleFacts site(2);
  site.nodes[1].threads_per_core = 2;
  JobFacts& job = site.submit(2, 10);
  job.geometry.cpus_per_task = 3;
  job.geometry.tasks_per_core = 1;
  for (const auto& [node, cores] : {std::pair(0U, 6), std::pair(1U, 4)}) {
    job.required_nodes = {node};
    const Planned planned(site);
    ck_assert_int_eq(planned.booking_of(job)->layout.front().taken.cores, cores);
  }
}

TEST(overcommitted_tasks_on_one_node_have_their_gpus_there) {
  ExampleFacts site(1);
  site.nodes[0].devices = {{"gpu", 4}};
  site.run(0, 1, 30).holdings[0].devices = {{"gpu", 1}};
  JobFacts& job = site.submit(2, 10);
  job.geometry.overcommit = true;
  job.geometry.max_nodes = 1;
  job.geometry.devices = {{.name = "gpu", .per_task = 2}};
  const Planned planned(site);
  ck_assert_int_eq(planned.start_of(job), 30);
  ck_assert(!planned.snapshot.requests.front().beyond_model);
}

TEST(mps_is_planned_on_one_card_of_a_node) {
  ExampleFacts site(1);
  site.nodes[0].devices = {{"gpu", 2}, {"mps", 200}};
  Holding& holding = site.run(0, 1, 30).holdings[0];
  holding.devices = {{"mps", 60}};
  holding.shared_cards = {0};
  const JobFacts& large = submit_gres(site, 1, "mps", 50);
  const JobFacts& small = submit_gres(site, 1, "mps", 40);
  const JobFacts& card = submit_gres(site, 1, "gpu", 1);
  const Planned planned(site);
  ck_assert_int_eq(planned.start_of(large), 30);
  ck_assert_int_eq(planned.start_of(small), 0);
  ck_assert_int_eq(planned.start_of(card), 0);
}

TEST(under_reclaim_licenses_a_job_preempts_just_enough_holders) {
  ExampleFacts site(2);
  add_tiers(site);
  site.licences = {{"matlab", 4}, {"other", 1}};
  run_low(site, 0, 1).licences = {{"other", 1}};
  JobFacts& first = run_low(site, 0, 1);
  JobFacts& second = run_low(site, 0, 1);
  site.run(0, 1, 200).licences = first.licences = second.licences = {{"matlab", 1}};
  JobFacts& job = site.submit(1, 10);
  job.licences = {{"matlab", 2}};
  ck_assert_int_eq(Planned(site).start_of(job), 100);

  site.config.preempt_parameters = "reclaim_licenses";
  ck_assert_int_eq(Planned(site).start_of(job), 0);
  ck_assert(victims_of(site, job) == std::set{first.id});
  first.preemptable_time = site.now + 20 * kMinute;
  ck_assert(victims_of(site, job) == std::set{second.id});
  job.licences = {{"matlab", 3}};
  ck_assert_int_eq(Planned(site).start_of(job), 20);
  first.preemptable_time = 0;
  ck_assert((victims_of(site, job) == std::set{first.id, second.id}));
  job.licences = {{"matlab", 4}};
  ck_assert_int_eq(Planned(site).start_of(job), 200);
}

TEST(a_job_fills_the_nodes_that_drain_for_one_that_could_end_it_at_once) {
  ExampleFacts site(2);
  add_tiers(site);
  site.run(0, 8, 60);
  const JobFacts& wide = submit_nodes(site, 2);
  JobFacts& standby = site.submit(8, 600);
  standby.partitions = {"low"};
  expect_slot(site, standby, 0, "n2");
  ck_assert_int_eq(Planned(site).start_of(wide), 60);

  site.config.preempt_exempt_time = 2 * kHour;
  ck_assert_int_eq(Planned(site).start_of(standby), 70);
  site.config.preempt_exempt_time = 0;
  site.config.preempt_flags.by_priority = true;
  ck_assert_int_eq(Planned(site).start_of(standby), 70);
  site.config.preempt_flags.by_priority = false;
  site.partitions[1].preemption = PreemptMode::suspend;
  ck_assert_int_eq(Planned(site).start_of(standby), 70);
}

TEST(a_higher_reorder_count_finds_fewer_victims) {
  ExampleFacts site(3);
  add_tiers(site);
  // In the given order both small jobs on n1 go, and the last on n2 and n3 too.
  JobFacts& first = run_low(site, 0, 4);
  JobFacts& second = run_low(site, 0, 4);
  JobFacts& wide = run_low(site, 1, 8);
  wide.holdings.push_back({2, 8});
  const JobFacts& job = submit_nodes(site, 2);
  site.config.preempt_parameters = "strict_order";
  ck_assert((victims_of(site, job) == std::set{first.id, second.id, wide.id}));
  site.config.preempt_parameters = "strict_order,reorder_count=2";
  ck_assert(victims_of(site, job) == std::set{wide.id});
  site.config.preempt_parameters = "";
  site.config.scheduler_parameters = "preempt_strict_order,preempt_reorder_count=2";
  ck_assert(victims_of(site, job) == std::set{wide.id});
}

TEST(under_a_soft_limit_a_running_job_is_expected_to_end_at_its_time_min) {
  ExampleFacts site(1);
  JobFacts& running = site.run(0, 8, 100);
  running.min_time = 30 * kMinute;
  const JobFacts& job = site.submit(1, 10);
  ck_assert_int_eq(Planned(site).start_of(job), 100);
  site.config.scheduler_parameters = "time_min_as_soft_limit";
  ck_assert_int_eq(Planned(site).start_of(job), 30);
  running.start_time -= 40 * kMinute;
  ck_assert_int_eq(Planned(site).start_of(job), 50);
}

TEST(a_limit_on_nodes_counts_the_jobs_that_are_planned) {
  ExampleFacts site(4);
  site.limits_of(ExampleFacts::kPhysics).group = {{"node", 2}};
  JobFacts& first = site.submit(2, 30);
  first.geometry.min_nodes = first.geometry.max_nodes = 2;
  JobFacts& elsewhere = site.submit(1, 10);
  elsewhere.required_nodes = {3};
  const JobFacts& beside = site.submit(7, 10);
  expect_slot(site, elsewhere, 30, "n4");
  expect_slot(site, beside, 0, "n1");
}

TEST(a_lesser_job_adds_no_node_that_a_booked_one_needs_of_their_limit) {
  ExampleFacts site(4);
  site.limits_of(ExampleFacts::kPhysics).group = {{"node", 2}};
  site.run(0, 8, 30).association = 0;
  JobFacts& pair = site.submit(2, 30);
  pair.geometry.min_nodes = pair.geometry.max_nodes = 2;
  pair.required_nodes = {0, 1};
  JobFacts& lesser = site.submit(1, 60);
  lesser.required_nodes = {3};
  expect_slot(site, lesser, 60, "n4");
  lesser.time_limit = 30 * kMinute;
  expect_slot(site, lesser, 0, "n4");
}

TEST(a_job_finds_the_room_beside_a_later_one_however_often_their_limit_changes_hands_before) {
  ExampleFacts site(4);
  site.limits_of(ExampleFacts::kPhysics).group = {{"node", 1}};
  for (NodeIndex turn = 0; turn < 12; ++turn) site.submit(5, 5).required_nodes = {turn % 2};
  JobFacts& later = site.submit(5, 120);
  later.required_nodes = {3};
  JobFacts& beside = site.submit(1, 90);
  beside.excluded_nodes = {0, 1};
  expect_slot(site, later, 60, "n4");
  expect_slot(site, beside, 60, "n4");
}

TEST(a_long_queue_keeps_within_its_limit_on_nodes) {
  ExampleFacts site(8);
  site.limits_of(ExampleFacts::kPhysics).group = {{"node", 3}};
  for (Seconds number = 0; number < 90; ++number) {
    JobFacts& job = site.submit(10, 10 + number % 7);
    job.geometry.tasks_per_node = 5;
  }
  const Planned planned(site);
  ck_assert_uint_eq(planned.plan.bookings.size(), 90);
  for (const Booking& each : planned.plan.bookings) {
    std::set<NodeIndex> nodes;
    for (const Booking& other : planned.plan.bookings) {
      if (!other.time.overlaps({each.time.start, each.time.start + 1})) continue;
      for (const Share& share : other.layout) nodes.insert(share.node);
    }
    ck_assert_uint_le(nodes.size(), 3);
  }
}

}  // namespace
}  // namespace dovetail::test
